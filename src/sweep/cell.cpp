#include "sweep/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"
#include "formats/redaction.hpp"
#include "measure/planning.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestSlug = 60;
constexpr std::size_t kDigestDigits = 10;

/// The readable start of a cell's name: "qwen2-0.5b-nf4-int8-b8-". It is safe in a shell, and never
/// begins like a hidden file or a flag.
std::string cell_slug(const Plan& plan) {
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

std::string settings_digest(SettingTexts settings) {
  for (const Setting& setting : described_plan_settings()) {
    if (setting.effect == SettingEffect::patience) settings.erase(setting.name);
  }
  return sha256(to_line(settings)).substr(0, kDigestDigits);
}

/// The values whose letter case means nothing: choices, and lists of known precisions.
std::vector<std::string*> caseless_values(SettingTexts& settings) {
  std::vector<std::string*> values;
  for (const Setting& flag : described_plan_settings()) {
    if (!settings.contains(flag.name)) continue;
    for (std::string& value : settings[flag.name]) {
      const auto is_known = [](const std::string& name) { return Precision(name).measurable; };
      const bool precisions = (flag.name == "precision" || flag.name == "baseline") &&
                              std::ranges::all_of(split(value, ','), is_known);
      if (precisions || !flag.choices.empty()) values.push_back(&value);
    }
  }
  return values;
}

/// Precisions in capitals, and choices in small letters.
SettingTexts in_one_spelling(SettingTexts settings) {
  for (std::string* value : caseless_values(settings)) {
    *value =
        Precision(value->substr(0, value->find(','))).measurable ? upper(*value) : lower(*value);
  }
  return settings;
}

/// The digests that release 0.1.0 may have given the cell: that of the settings as typed, and one
/// for each way of putting the first eight case-insensitive values in upper or lower case.
std::vector<std::string> earlier_digests(SettingTexts settings) {
  std::vector<std::string> digests{settings_digest(settings)};
  const std::vector<std::string*> values = caseless_values(settings);
  const std::size_t count = std::min<std::size_t>(values.size(), 8);
  for (std::size_t cases = 0; cases < std::size_t{1} << count; ++cases) {
    for (std::size_t i = 0; i < count; ++i) {
      *values[i] = ((cases >> i) & 1U) != 0 ? upper(*values[i]) : lower(*values[i]);
    }
    digests.push_back(settings_digest(settings));
  }
  return digests;
}

SettingTexts with_each_value(SettingTexts settings, auto edit) {
  for (auto& [flag, values] : settings) {
    for (std::string& value : values) value = edit(flag, value);
  }
  return settings;
}

}  // namespace

Cell make_cell(SettingTexts typed, const Env& env) {
  SettingTexts settings = with_each_value(typed, setting_without_secrets);
  Plan plan = plan_from(read_plan_request(settings), env);
  const std::string digest =
      settings_digest(in_one_spelling(with_each_value(settings, setting_ignoring_secrets)));
  Cell cell{
      .name = cell_slug(plan) + digest, .settings = std::move(settings), .plan = std::move(plan)};
  if (typed != cell.settings) cell.typed_settings = std::move(typed);
  return cell;
}

Cell in_session(Cell first, int session) {
  first.name += fmt::format("-s{}", session);
  first.session = session;
  return first;
}

std::map<std::string, std::string> keep_earlier_names(std::vector<Cell>& cells,
                                                      const fs::path& out) {
  std::map<std::string, std::string> named_by_secrets;
  std::set<std::string> folders;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(out, absent))
    folders.insert(entry.path().filename());
  for (Cell& cell : cells) {
    if (folders.contains(cell.name)) continue;
    const std::string slug = cell_slug(cell.plan);
    const auto alike = folders.lower_bound(slug);
    if (alike == folders.end() || !alike->starts_with(slug)) continue;
    for (const std::string& digest : earlier_digests(cell.typed_settings.value_or(cell.settings))) {
      const std::string name = std::string(cell.name).replace(slug.size(), kDigestDigits, digest);
      if (!folders.contains(name)) continue;
      if (cell.typed_settings) named_by_secrets[cell.name] = name;
      cell.name = name;
      break;
    }
  }
  return named_by_secrets;
}

}  // namespace ecocompute
