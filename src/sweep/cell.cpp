#include "sweep/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/json.hpp"
#include "core/text.hpp"
#include "evidence/models.hpp"
#include "io/sha256.hpp"
#include "study/plan_flags.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestSlug = 60;
constexpr std::size_t kDigestDigits = 10;

/// For people: "qwen2-0.5b-nf4-int8-b8". Safe in a shell, and never hidden or taken for a flag.
std::string slug_of(const Plan& plan) {
  std::string words = plan.model.empty() ? plan.engine : model_base_name(plan.model).substr(0, 40);
  for (std::size_t arm = 1; arm < plan.arms.size(); ++arm) words += "-" + plan.arms[arm].label;
  if (plan.batch_size != 1) words += fmt::format("-b{}", plan.batch_size);
  std::string slug;
  for (const unsigned char c : lower(words)) {
    const bool plain = std::isalnum(c) != 0 || (!slug.empty() && (c == '.' || c == '_'));
    if (plain) slug += static_cast<char>(c);
    if (!plain && !slug.empty() && slug.back() != '-') slug += '-';
  }
  slug.resize(std::min(slug.size(), kLongestSlug));
  return slug.empty() || slug.back() == '-' ? slug : slug + '-';
}

std::string digest_of(Settings settings) {
  settings.erase("timeout");  // patience changes no figure
  return sha256(to_line(settings)).substr(0, kDigestDigits);
}

}  // namespace

Cell make_cell(Settings settings) {
  Plan plan = plan_from(arguments_of(settings));
  return {.name = slug_of(plan) + digest_of(settings),
          .settings = std::move(settings),
          .plan = std::move(plan)};
}

Cell in_session(Cell first, int session) {
  first.name += fmt::format("-s{}", session);
  first.session = session;
  return first;
}

Arguments arguments_of(const Settings& settings) {
  Arguments arguments;
  for (const Flag& flag : plan_flags()) {
    const auto found = settings.find(flag.name);
    if (found == settings.end()) continue;
    for (const std::string& value : found->second) arguments.add(flag, value);
  }
  return arguments;
}

std::string key_of(const std::string& flag_name) { return replace_all(flag_name, "-", "_"); }

}  // namespace ecocompute
