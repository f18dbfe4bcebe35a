#include "formats/import/other_tools.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/excerpt.hpp"
#include "base/file/text_file.hpp"
#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/typed_card.hpp"
#include "formats/document.hpp"
#include "formats/import/run_doubts.hpp"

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

void supply_card(const ImportOptions& stated, NameCache& names, Conditions& of,
                 std::vector<std::string>& notes) {
  const TypedCard typed = read_typed_card(stated.gpu);
  if (of.gpu_model.empty()) {
    of.gpu_model = typed.name;
    if (typed.count && !stated.cards) of.num_gpus = *typed.count;
  } else if (!stated.gpu.empty() && names.card(typed.name).id != names.card(of.gpu_model).id) {
    notes.push_back(fmt::format("it names '{}', so --gpu is not used", excerpt(of.gpu_model)));
  }
  if (stated.cards && *stated.cards != of.num_gpus)
    notes.push_back(
        fmt::format("it gives the number of cards as {}, so --cards is not used", of.num_gpus));
}

/// A server's name for its model may be any word, so the user's stands if the sizes agree.
void supply_model(const std::string& model, NameCache& names, Conditions& of) {
  const auto own = of.params_b ? of.params_b : names.model(of.model).params_b;
  const auto asked = names.model(model).params_b;
  if (own && asked && std::max(*own / *asked, *asked / *own) > kSizesAgreeWithin) {
    throw invalid_input(
        fmt::format("its model has {:g}B parameters, unlike --model {}", *own, excerpt(model)),
        "Import the files of each model with a separate command.");
  }
  if (!model.empty()) of.model = model;
  if (!own && !asked) of.model.clear();
}

/// Whether the weights alone are too much for a server on one card. Those of an unknown width are
/// taken to have 4 bits.
bool needs_several_cards(const Conditions& of, NameCache& names) {
  // As it starts by default, a server takes only so much of the card.
  constexpr double served_share = 0.9;
  const double params_b = names.model(of.model).params_b.value_or(0);
  const double weights_gb = least_weights_gb(params_b, of.precision).value_or(params_b / 2);
  return weights_overflow(weights_gb / served_share, capacity_gb(names.card(of.gpu_model)));
}

/// Fills in the conditions that the file lacks from the user's flags. Throws, naming every flag
/// that is still needed.
void supply_the_rest(const ImportOptions& stated, NameCache& names, Conditions& of,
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
  if (of.num_gpus == 0) notes.emplace_back("one card is assumed; give --cards if there were more");
  of.num_gpus = std::max(of.num_gpus, 1);
}

}  // namespace

bool is_tools_result(std::string_view text) {
  const std::string plain = plain_output(text);
  return is_tools_json(plain) || is_llama_bench_table(plain);
}

ImportedRows import_tool_rows(std::string_view text, const std::string& origin,
                              const RowReadingOptions& options) {
  const std::string plain = plain_output(text);
  const std::vector<Json> results =
      is_tools_json(plain) ? json_objects_in(plain, origin) : llama_bench_rows(plain, origin);
  ImportedRows imported;
  NameCache names;
  std::set<std::string> notes;
  std::map<std::string, int> passed_over;
  for (std::size_t i = 0; i < results.size(); ++i) {
    try {
      ImportedRows one = results[i].contains("avg_ts")
                             ? read_llama_bench_result(results[i], options.stated, names)
                             : read_serving_result(results[i], options.stated);
      if (one.rows.empty()) {
        ++passed_over[one.passed_over.at(0)];
        continue;
      }
      Measurement& row = imported.rows.emplace_back(std::move(one.rows[0]));
      supply_the_rest(options.stated, names, row.conditions, one.notes);
      complete_and_check(row, options, names);
      if (auto note = note_on_card(row.conditions.gpu_model, names)) notes.insert(*note);
      if (!row.withheld.empty()) notes.insert(row.withheld + ", so it is stored, but not trusted");
      notes.insert(one.notes.begin(), one.notes.end());
    } catch (const Error& error) {
      const std::string place = results.size() > 1 ? fmt::format(", result {}", i + 1) : "";
      throw invalid_input(fmt::format("{}{}: {}", origin, place, error.what()), error.remedy());
    }
  }
  for (const auto& [reason, count] : passed_over)
    imported.passed_over.push_back(
        fmt::format("{} of {} results: {}", count, results.size(), reason));
  if (results.empty()) imported.passed_over.emplace_back("it has no results");
  imported.notes.assign(notes.begin(), notes.end());
  return imported;
}

namespace {

/// Takes one string, bare word or sign from the start of `text`.
std::string_view take_token(std::string_view& text) {
  std::size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else if (constexpr std::string_view kSigns = "{}[],:\" \t\n";
             !contains(kSigns, text.substr(0, 1))) {
    end = text.find_first_of(kSigns);
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

/// Takes the rest of a list whose bracket is open, and returns its tally.
std::string take_list(std::string_view& text) {
  int entries = 0;
  int texts = 0;
  double sum = 0;
  for (int depth = 1; depth > 0 && !text.empty();) {
    const std::string_view token = take_token(text);
    if (token == "]" || token == "}") {
      --depth;
    } else if (depth == 1 && token != "," && !trim(token).empty()) {
      ++entries;
      texts += token.size() > 2 && token[0] == '"' ? 1 : 0;
      sum += parse_number(token).value_or(0);
    }
    if (token == "[" || token == "{") ++depth;
  }
  return to_line({{"entries", entries}, {"texts", texts}, {"sum", sum}});
}

/// Takes the object that `text` starts with, or all that is left.
std::string take_object(std::string_view& text) {
  static const auto of_servers =
      split(R"("server_info" "prefill" "decode" "encode" "workers" "servers")", ' ');
  std::string kept;
  std::string_view key;
  int objects = 0;
  while (!text.empty()) {
    const std::string_view token = take_token(text);
    if (token[0] == '"') key = token;
    if (token == "[" && std::ranges::count(of_servers, key) == 0) {
      kept += take_list(text);
      continue;
    }
    kept += token == "Infinity" || token == "-Infinity" || token == "NaN" ? "null" : token;
    if (token == "{") ++objects;
    if (token == "}" && --objects == 0) break;
  }
  return kept;
}

}  // namespace

std::vector<Json> json_objects_in(std::string_view text, const std::string& origin) {
  std::vector<Json> objects;
  for (std::size_t at = 0; (at = text.find('{')) != std::string_view::npos;) {
    text.remove_prefix(at);
    // A log line may have a brace too.
    if (const std::string_view rest = trim(text.substr(1)); !rest.empty() && rest[0] != '"') {
      text.remove_prefix(1);
      continue;
    }
    const std::string name = fmt::format("{}, result {}", origin, objects.size() + 1);
    objects.push_back(parse_document(take_object(text), name, Syntax::json).value);
  }
  return objects;
}

std::optional<double> figure_in(const Json& fields, std::string_view key) {
  const Json& value = find(fields, key);
  if (value.is_boolean()) return value == true ? 1 : 0;
  if (!value.is_string()) return find_number(fields, key);
  return parse_number(value.get_ref<const std::string&>());
}

std::optional<int> count_in(const Json& fields, std::string_view key) {
  const double value = std::round(figure_in(fields, key).value_or(0));
  return value >= 1 && value <= 1e9 ? std::optional(static_cast<int>(value)) : std::nullopt;
}

}  // namespace ecocompute
