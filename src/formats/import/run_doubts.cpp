#include "formats/import/run_doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/excerpt.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "catalog/fits.hpp"
#include "catalog/precision.hpp"
#include "formats/import/run_columns.hpp"

namespace ecocompute {
namespace {

/// The number of GPU layers that people pass to mean all of them.
constexpr double kAllLayers = 99;
constexpr std::size_t kMostOutcomeColumns = 32;
/// A narrower format may also draw a little less power. No bundled pair comes near the bytes'
/// ratio: the closest, Q8_0, uses 0.63 of the energy for 0.53 of the bytes.
constexpr double kLeastShareOfBytesRatio = 0.9;

std::vector<std::string> words_in(std::string_view text) {
  std::string plain = lower(text);
  std::ranges::replace_if(
      plain, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c & 0x80) == 0; },
      ' ');
  return split(plain, ' ');
}

/// Every word must be good, so "completed with errors" and "not ok" are not.
bool is_plainly_good(std::string_view status) {
  static const auto good = split(
      "ok okay success successful successfully succeeded complete completed done finished pass "
      "passed good fine valid measured true yes y 200 \u2713 \u2714 \u2714\uFE0F \u2705",
      ' ');
  const std::vector<std::string> words = words_in(status);
  return !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
    return std::ranges::count(good, word) > 0;
  });
}

/// `list` has a space between its words.
bool has_any_word(const std::vector<std::string>& words, std::string_view list) {
  const std::vector<std::string> listed = split(list, ' ');
  return std::ranges::find_first_of(words, listed) != words.end();
}

std::optional<OutcomeColumn::Kind> outcome_under(std::string_view heading) {
  using enum OutcomeColumn::Kind;
  const std::vector<std::string> words = words_in(heading);
  const auto has = [&](std::string_view list) { return has_any_word(words, list); };
  // A setting such as `max_failures`, or an uncertainty such as `standard_errors`.
  if (has("max allowed limit on if no ignore fast std standard relative")) return std::nullopt;
  if (has("failed failure failures errors exception traceback crashed oom aborted killed") ||
      (has("error err") && has("msg message text reason type code count rate")) ||
      (has("cpu disk") && has("offload offloaded layers fallback")) ||
      (has("timed host") && has("out bound"))) {
    return fault;
  }
  if (has("status state outcome") &&
      (words.size() == 1 || has("run job task test exit final benchmark slurm http trial"))) {
    return status;
  }
  if (has("status outcome result reason message stderr warning warnings note notes comment "
          "comments remark remarks")) {
    return remark;
  }
  return std::nullopt;
}

/// Whether the cell holds anything other than a denial or a zero, which may have a unit.
bool states_fault(const CsvTable::Row& line, const char* column) {
  const std::string_view typed = line.typed(column);
  const std::size_t end = std::min(typed.find_first_not_of("0.,"), typed.size());
  const bool is_zero = end > 0 && (end == typed.size() || contains(" %/", typed.substr(end, 1)));
  return says_yes(line, column) && !is_zero && typed != "[]" && lower(typed) != "ok";
}

bool tells_of_cpu_run(std::string_view notes) {
  if (notes.empty()) return false;
  const std::string plain = replace_all(lower(notes), "the cpu", "cpu");
  return std::ranges::any_of(
      std::array{"ran on cpu", "back to cpu", "cpu fallback", "cpu only", "cpu-only"},
      [&](const char* phrase) {
        return contains(plain, phrase) && !contains(plain, std::string("no ") + phrase);
      });
}

/// One name may stand for cards of several sizes.
const Card& largest_variant(const Card& card) {
  const Card* largest = &card;
  for (const Card& other : known_cards()) {
    if (!card.chip.empty() && other.chip == card.chip && other.memory_gb > largest->memory_gb)
      largest = &other;
  }
  return *largest;
}

}  // namespace

bool tells_of_failure(std::string_view text) {
  static const auto starts = split(
      "fail error crash abort kill cancel interrupt invalid doubtful withheld oom outofmemory "
      "timeout timedout segfault exception traceback offload incomplete unfinished discard "
      "retract unreliable",
      ' ');
  static const auto denials = split("no not without never zero 0 std standard margin", ' ');
  static const auto closing_denials = split("0 none no false off disabled free", ' ');
  if (text.empty()) return false;
  std::string plain = replace_all(lower(text), "_", " ");
  for (const auto& [phrase, meant] : {std::pair{"out of memory", "oom"},
                                      {"timed out", "timeout"},
                                      {"not finish", "unfinished"},
                                      {"not complete", "incomplete"},
                                      {"do not use", "discard"},
                                      {"don't use", "discard"},
                                      {"not valid", "invalid"},
                                      {"error bar", "bar"},
                                      {";", ","},
                                      {". ", ","},
                                      {" but ", ","}})
    plain = replace_all(std::move(plain), phrase, meant);
  // A denial holds to the end of its clause.
  for (const std::string& clause : split(plain, ',')) {
    std::vector<std::string> words = words_in(clause);
    // In a longer clause it may be only a step that was skipped, such as the warm-up.
    if (words.size() == 1 && words[0].starts_with("skip")) return true;
    // "errors: 0" and "offload disabled" deny the word before.
    if (words.size() >= 2 && std::ranges::count(closing_denials, words.back()) > 0)
      words.resize(words.size() - 2);
    for (const std::string& word : words) {
      if (std::ranges::count(denials, word) > 0) break;
      if (std::ranges::any_of(starts, [&](auto& start) { return word.starts_with(start); }))
        return true;
    }
  }
  return false;
}

std::vector<OutcomeColumn> outcome_columns_among(const std::vector<std::string>& headings) {
  std::vector<OutcomeColumn> columns;
  for (const std::string& heading : headings) {
    if (const auto kind = outcome_under(heading); kind && columns.size() < kMostOutcomeColumns)
      columns.push_back({heading, *kind});
  }
  return columns;
}

std::optional<std::string> failure_in_line(const CsvTable::Row& line,
                                           const std::vector<OutcomeColumn>& further) {
  using enum OutcomeColumn::Kind;
  // People also write what happened where the figure would be.
  static const std::vector<OutcomeColumn> usual{{"status", status},
                                                {"failed", fault},
                                                {"oom", fault},
                                                {"exit_code", fault},
                                                {"notes", remark},
                                                {"joules_per_token", remark},
                                                {"energy_j_per_1k_tok", remark},
                                                {"throughput_tok_s", remark}};
  const auto stated = [&](const std::string& column) {
    return fmt::format("its column {} says '{}'", excerpt(column),
                       excerpt(without_secrets(line.typed(column))));
  };
  for (const auto* columns : {&usual, &further}) {
    for (const auto& [name, kind] : *columns) {
      const auto text = line.text(name);
      if (!text) continue;
      // As a status, 0 is an exit code.
      const bool failed = kind == status  ? !is_plainly_good(*text) && parse_number(*text) != 0
                          : kind == fault ? states_fault(line, name.c_str())
                                          : tells_of_failure(*text);
      if (failed) return stated(name);
    }
  }
  if (const auto success = line.text("success");
      success && !is_plainly_good(*success) && !(parse_number(*success) > 0))
    return stated("success");
  // An error such as 0.12 is the figure's uncertainty.
  const std::string error = replace_all(std::string(line.typed("error")), "\u00B1", "");
  const bool is_uncertainty = error.find_first_of(".,%") != std::string::npos &&
                              error.find_first_not_of("0123456789.,% ") == std::string::npos;
  if (states_fault(line, "error") && !is_uncertainty) return stated("error");
  return std::nullopt;
}

std::optional<std::string> failure_in_report(const Json& report, const Measurement& row) {
  if (const auto status = find_string(report, "status");
      status && !status->empty() && !is_plainly_good(*status))
    return fmt::format("its status is '{}'", excerpt(without_secrets(*status)));
  if (const auto error = find_string(report, "error"); error && !error->empty())
    return fmt::format("it has the error '{}'", excerpt(without_secrets(*error)));
  const auto flag = std::ranges::find_if(row.flags, tells_of_failure);
  if (flag == row.flags.end() || row.has_flag(kWithheld)) return std::nullopt;
  return fmt::format("it is flagged '{}'", excerpt(*flag));
}

std::optional<std::string> why_work_was_shared(const CsvTable::Row& line, const Conditions& of,
                                               NameCache& names) {
  // A row that names no card of ours may be meant for the CPU.
  if (!names.card(of.gpu_model).arch.empty()) {
    const std::string device =
        lower(fmt::format("{} {}", line.typed("device"), line.typed("backend")));
    const auto layers = parse_number(line.typed("n_gpu_layers"));
    if (contains(device, "cpu") || contains(device, "disk") || states_fault(line, "offload") ||
        tells_of_cpu_run(line.typed("notes")) ||
        (layers && leaves_layers_on_cpu(*layers, of, names)))
      return "all or part of the model ran on the CPU";
  }
  // A bare number may be a share or a percentage, and is taken for the larger.
  const std::string hits = replace_all(std::string(line.typed("cache_hit_rate")), ",", ".");
  const double rate = parse_number(replace_all(hits, "%", "")).value_or(0);
  if ((rate > 1 || contains(hits, "%") ? rate / 100 : rate) > kMostCachedShare)
    return fmt::format("its cache's hit rate is {}", excerpt(hits));
  if (const auto cached = parse_number(line.typed("cached_tokens"));
      cached > kMostCachedShare * of.prompt_tokens.value_or(0))
    return fmt::format("{} of its prompt's tokens came from a cache", *cached);
  return std::nullopt;
}

bool leaves_layers_on_cpu(double gpu_layers, const Conditions& of, NameCache& names) {
  // The output layer counts as one more.
  const double size = of.params_b.value_or(names.model(of.model).params_b.value_or(8));
  const Model& model = names.model(of.model, size);
  const double needed =
      model.counted ? model.layers + 1 : std::min(kAllLayers, 1.25 * model.layers);
  return gpu_layers >= 0 && gpu_layers < needed;
}

std::optional<std::string> why_comparison_is_doubtful(const Measurement& row, NameCache& names) {
  const Conditions& of = row.conditions;
  const Comparison& comparison = row.comparison;
  // A session of ours has judged its own figures.
  if (row.source.coverage != Coverage::separate || row.has_flag(kWithheld)) return std::nullopt;
  if (!row.compares_energy() || !in_precision_alone(comparison.differs_in)) return std::nullopt;
  const auto baseline_bits = Precision(comparison.baseline).least_bits();
  if (!baseline_bits) return std::nullopt;
  if (const auto bits = Precision(of.precision).least_bits(); bits && *bits < *baseline_bits) {
    const double bytes_ratio = *bits / *baseline_bits;
    if (*comparison.delta_percent < percent_change(kLeastShareOfBytesRatio * bytes_ratio)) {
      return fmt::format("it saves {:.0f}%, though {} has only {:.0f}% fewer bytes than {}",
                         -*comparison.delta_percent, excerpt(of.precision),
                         -percent_change(bytes_ratio), excerpt(comparison.baseline));
    }
  }
  // Integrated graphics share the host's memory.
  const Card& card = names.card(of.gpu_model);
  const auto weights_gb = least_weights_gb(of.params_b.value_or(0), comparison.baseline);
  const auto overflows = [&](const Card& each) {
    return weights_overflow(weights_gb, capacity_gb(each, of.num_gpus));
  };
  if (card.memory_kind != "lpddr" && overflows(card) && overflows(largest_variant(card))) {
    return fmt::format("its baseline's {} of weights do not fit on {} {}",
                       format_bytes(*weights_gb * 1e9), of.num_gpus, card.name);
  }
  return std::nullopt;
}

void withhold(Measurement& row, const std::string& reason) {
  row.add_flag(kWithheld);
  if (!contains(row.withheld, reason)) row.withheld += (row.withheld.empty() ? "" : "; ") + reason;
}

}  // namespace ecocompute
