#include "evidence/other_tools/other_tools.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "core/text.hpp"
#include "evidence/other_tools/tool_result.hpp"
#include "evidence/run_doubts.hpp"
#include "io/text_file.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {
namespace {

/// Names round their sizes, and some leave the embeddings out.
constexpr double kSizesAgreeWithin = 1.4;

/// A terminal adds colours to what is copied from it, and a browser no-break spaces.
std::string plain_output(std::string_view text) {
  return replace_all(without_colours(text), "\u00A0", " ");
}

bool has_json_key(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(fmt::format("\"{}\"", key));
  return at != std::string_view::npos && trim(text.substr(at + key.size() + 2)).starts_with(':');
}

bool is_tools_json(std::string_view text) {
  return has_json_key(text, "avg_ts") || has_json_key(text, "output_throughput");
}

void supply_card(const ImportOptions& stated, NameCache& names, record::Conditions& of,
                 std::vector<std::string>& notes) {
  const TypedCard typed = read_typed_card(stated.gpu);
  if (of.gpu_model.empty()) {
    of.gpu_model = typed.name;
    if (typed.count && !stated.cards) of.num_gpus = *typed.count;
  } else if (!stated.gpu.empty() && names.card(typed.name).id != names.card(of.gpu_model).id) {
    notes.push_back(fmt::format("it names '{}', so --gpu is not used", excerpt(of.gpu_model)));
  }
  if (stated.cards && *stated.cards != of.num_gpus)
    notes.push_back(fmt::format("it counts {}, so --cards is not used", of.num_gpus));
}

/// A server's name for its model may be any word, so the user's stands if the sizes agree.
void supply_model(const std::string& model, NameCache& names, record::Conditions& of) {
  const auto own = of.params_b ? of.params_b : names.model(of.model).params_b;
  const auto asked = names.model(model).params_b;
  if (own && asked && std::max(*own / *asked, *asked / *own) > kSizesAgreeWithin) {
    throw invalid_input(
        fmt::format("its model has {:g}B parameters, unlike --model {}", *own, excerpt(model)),
        "Import files of different models apart.");
  }
  if (!model.empty()) of.model = model;
  if (!own && !asked) of.model.clear();
}

/// Whether the weights alone are too much for a server on one card. Those of an unknown width are
/// taken to have 4 bits.
bool needs_several_cards(const record::Conditions& of, NameCache& names) {
  // As it starts by default, a server takes only so much of the card.
  constexpr double served_share = 0.9;
  const double params_b = names.model(of.model).params_b.value_or(0);
  const double weights_gb = least_weights_gb(params_b, of.precision).value_or(params_b / 2);
  return weights_overflow(weights_gb / served_share, capacity_gb(names.card(of.gpu_model)));
}

/// Fills in the conditions that the file lacks from the user's flags. Throws, naming every flag
/// that is still needed.
void supply_the_rest(const ImportOptions& stated, NameCache& names, record::Conditions& of,
                     std::vector<std::string>& notes) {
  supply_card(stated, names, of, notes);
  supply_model(stated.model, names, of);
  const std::string asked = engine_named(of.engine).resolve(stated.precision).name;
  of.precision = engine_named(of.engine).resolve(of.precision).name;
  if (!asked.empty() && asked != of.precision)
    notes.push_back(fmt::format("it is {}, so --precision is not used", of.precision));
  if (!stated.engine.empty() && engine_named(stated.engine).name != of.engine)
    notes.push_back(fmt::format("it is from {}, so --engine is not used", of.engine));

  std::vector<const char*> needed;
  if (of.gpu_model.empty()) needed.push_back("--gpu NAME");
  if (of.model.empty()) needed.push_back("--model ID (one that tells its size)");
  if (of.precision.empty()) needed.push_back("--precision P");
  if (of.num_gpus == 0 && (!needed.empty() || needs_several_cards(of, names)))
    needed.push_back(needed.empty() ? "--cards N (the model does not fit on one)"
                                    : "--cards N if there were several");
  if (!needed.empty()) {
    throw invalid_input("it does not say what it was measured on",
                        fmt::format("Give {}.", fmt::join(needed, ", ")));
  }
  if (of.num_gpus == 0) notes.emplace_back("one card is assumed; else give --cards");
  of.num_gpus = std::max(of.num_gpus, 1);
}

}  // namespace

bool is_tools_result(std::string_view text) {
  const std::string plain = plain_output(text);
  return is_tools_json(plain) || is_llama_bench_table(plain);
}

Intake intake_of_tool(std::string_view text, const std::string& origin,
                      const IntakeOptions& options) {
  const std::string plain = plain_output(text);
  const std::vector<Json> results =
      is_tools_json(plain) ? json_objects_in(plain, origin) : llama_bench_rows(plain, origin);
  Intake intake;
  NameCache names;
  std::set<std::string> notes;
  std::map<std::string, int> passed_over;
  for (std::size_t i = 0; i < results.size(); ++i) {
    try {
      Intake one = results[i].contains("avg_ts")
                       ? read_llama_bench_result(results[i], options.stated, names)
                       : read_serving_result(results[i], options.stated);
      if (one.rows.empty()) {
        ++passed_over[one.passed_over.at(0)];
        continue;
      }
      record::Measurement& row = intake.rows.emplace_back(std::move(one.rows[0]));
      supply_the_rest(options.stated, names, row.conditions, one.notes);
      admit(row, options, names);
      if (auto note = note_on_card(row.conditions.gpu_model, names)) notes.insert(*note);
      if (!row.withheld.empty()) notes.insert(row.withheld + ", so it is kept as doubtful");
      notes.insert(one.notes.begin(), one.notes.end());
    } catch (const Error& error) {
      const std::string place = results.size() > 1 ? fmt::format(", result {}", i + 1) : "";
      throw invalid_input(fmt::format("{}{}: {}", origin, place, error.what()), error.remedy());
    }
  }
  for (const auto& [reason, count] : passed_over)
    intake.passed_over.push_back(
        fmt::format("{} of {} results: {}", count, results.size(), reason));
  if (results.empty()) intake.passed_over.emplace_back("it has no results");
  intake.notes.assign(notes.begin(), notes.end());
  return intake;
}

}  // namespace ecocompute
