#include "cli/usage_hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <string_view>

#include "base/text.hpp"

namespace ecocompute {
namespace {

/// One of our names, and what other tools call the same thing.
struct OtherNames {
  std::string_view ours;
  std::string_view others;
};

constexpr auto kOtherCommandNames = std::to_array<OtherNames>({
    {"measure", "bench benchmark test eval profile"},
    {"advise", "ask advice recommend predict estimate"},
    {"compare", "diff"},
    {"validate", "check verify"},
    {"list", "ls show"},
    {"forget", "rm remove delete"},
});

constexpr auto kOtherFlagNames = std::to_array<OtherNames>({
    {"precision", "format formats quant quants quantization dtype q"},
    {"gpu", "card device gpus"},
    {"device", "gpu gpus card cards"},
    {"cards", "gpus num-gpus tp tensor-parallel-size"},
    {"context-length", "ctx ctx-size num-ctx max-model-len"},
    {"memory-gb", "vram vram-gb"},
    {"engine", "backend runtime"},
    {"model", "m"},
    {"out", "o output output-dir"},
    {"tokens", "max-tokens max-new-tokens output-len"},
    {"prompt-tokens", "input-len"},
    {"rate", "request-rate qps rps"},
    {"repeats", "runs"},
    {"to", "format"},
    {"verbose", "v"},
});

/// Other tools' names come first, then names that begin with the word or have it as a part, and
/// then a misspelling.
std::vector<std::string> likely_names(const std::string& word,
                                      const std::vector<std::string>& known,
                                      std::span<const OtherNames> other_names) {
  const auto plain = [](const std::string& name) { return replace_all(lower(name), "_", "-"); };
  const std::string typed = plain(word);
  const auto is_other_name = [&](const std::string& name) {
    return std::ranges::any_of(other_names, [&](const OtherNames& names) {
      return names.ours == name && std::ranges::count(split(names.others, ' '), typed) > 0;
    });
  };
  for (const std::string& name : known) {
    if (plain(name) == typed) return {name};
  }
  std::vector<std::string> found;
  std::ranges::copy_if(known, std::back_inserter(found), is_other_name);
  if (!found.empty() || typed.size() < 2) return found;
  for (const std::string& name : known) {
    if (plain(name).starts_with(typed)) found.push_back(name);
  }
  if (found.empty()) {
    std::ranges::copy_if(known, std::back_inserter(found), [&](const std::string& name) {
      return contains(plain(name), "-" + typed);
    });
  }
  if (const auto close = closest_match(typed, known); close && found.empty()) return {*close};
  return found;
}

std::string did_you_mean(std::vector<std::string> names, std::string_view dashes) {
  if (names.empty()) return "";
  for (std::string& name : names) name.insert(0, dashes);
  return fmt::format("Did you mean {}?", joined_with_or(names));
}

}  // namespace

std::string command_hint(const std::string& typed, const std::vector<Subcommand>& commands) {
  std::vector<std::string> names;
  for (const Subcommand& command : commands) names.push_back(command.name);
  return did_you_mean(likely_names(typed, names, kOtherCommandNames), "");
}

std::string flag_hint(const std::string& typed, const Subcommand& command) {
  std::vector<std::string> names;
  for (const Setting& flag : command.flags) names.push_back(flag.name);
  const std::string word = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  return did_you_mean(likely_names(word, names, kOtherFlagNames), "--");
}

}  // namespace ecocompute
