#include "api/mcp_tools.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/parameters.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "base/typed_amount.hpp"
#include "render/text/citations.hpp"
#include "validate/schema_check.hpp"

namespace ecocompute {
namespace {

constexpr int kLongestToolText = 1000;

/// All of the table's parameters but `q`, with the range of each number. A number that has a
/// unit may also come as text, such as "32k".
Json tool_input_schema(const SettingTable& table) {
  Json properties = parameter_schemas(table);
  properties.erase("q");
  for (const Setting& setting : table) {
    if (setting.json_type() == "string") continue;
    for (const std::string& parameter : parameter_names(setting)) {
      Json& schema = properties[parameter];
      Json& number = schema.contains("items") ? schema["items"] : schema;
      number.update({{"minimum", setting.range.least}, {"maximum", setting.range.most}});
      if (!takes_a_unit(setting.name)) continue;
      number["type"] = Json::array({setting.json_type(), "string"});
      number["pattern"] = "^[0-9.]+ ?[A-Za-z%/]+$";
    }
  }
  return {{"type", "object"}, {"properties", std::move(properties)}};
}

Json text_schema(const char* description) {
  return {{"type", "string"}, {"maxLength", kLongestToolText}, {"description", description}};
}

/// A line of a ranking with only what tells it from the others. An assistant reads all of a tool's
/// text, and whole lines for two cards would fill much of its context.
Json brief_ranking_line(const Json& line) {
  Json brief = Json::object();
  for (const char* key :
       {"gpu", "cards", "model", "params_b", "precision", "engine", "pick", "basis", "delta_pct",
        "ci", "recommendation", "eco_gate", "joules_per_token", "tokens_per_s", "needs_gb", "fits"})
    brief[key] = line.at(key);
  for (const char* key : {"perplexity_delta_pct", "quality_fault", "cannot_run", "offloaded_gb"}) {
    if (const Json& value = find(line, key); !value.is_null() && value != 0) brief[key] = value;
  }
  if (line.at("pick") == true) brief["verdict"] = line.at("verdict");
  return brief;
}

/// The text has the verdict and then the answer, in which only a ranking is shortened.
ToolAnswer led_by_verdict(Json answer) {
  Json shown = answer;
  if (shown.contains("ranking")) {
    shown.erase("display");
    for (Json& line : shown["ranking"]) line = brief_ranking_line(line);
  }
  return {shown["verdict"].get<std::string>() + "\n\n" + to_line(shown), std::move(answer)};
}

ToolAnswer answer_estimate_tool(const Estimator& estimator, Json arguments) {
  const std::string words = arguments.value("query", "");
  arguments.erase("query");
  return led_by_verdict(trim(words).empty()
                            ? estimator.estimate(arguments)
                            : estimator.estimate_with_words(std::move(arguments), words));
}

Tool should_i_quantize(const Estimator& estimator) {
  Json schema = tool_input_schema(estimator.estimate_table());
  schema["properties"]["query"] = text_schema(
      "The question in words, such as 'qwen3 32b q4 on dual 3090'. What it names replaces the "
      "other arguments");
  return {
      "should_i_quantize", "Should I quantize?",
      "Tells whether quantizing a language model saves or costs GPU energy, with joules per token, "
      "tokens per second, 95% confidence intervals and the measurements behind them. With "
      "precision `all` it ranks the formats, and `pick` marks the one to use. gpu, model and "
      "precision each take a list. It needs a model (model or params_b) and a GPU (gpu or arch), "
      "as arguments or in query. Pass on `basis`, `ci` and `notes` with the figure, since a basis "
      "of `estimated` means that it was never measured.",
      std::move(schema),
      [&estimator](const Json& arguments) { return answer_estimate_tool(estimator, arguments); }};
}

Tool list_architectures(const Estimator& estimator) {
  return {
      "list_architectures", "List architectures",
      "Lists the GPU architectures, and for each the precisions, model sizes, cards and software "
      "stacks that were measured, with the size above which quantizing saved energy.",
      tool_input_schema({}), [&estimator](const Json& /*arguments*/) {
        return ToolAnswer{to_line(estimator.architectures()), estimator.architectures()};
      }};
}

Tool recommend_config(const Estimator& estimator) {
  return {"recommend_config", "Recommend a configuration",
          "Picks the format and the batch size for a model, under limits on latency, throughput "
          "and VRAM. With demand, in requests a second, it sizes a fleet instead: it gives the "
          "GPU, the format and the number of cards and replicas that meet max_ttft_ms and "
          "max_tpot_ms, with a year's energy and cost. It needs a model (model or params_b) and a "
          "GPU (gpu or arch). Speed and memory are predicted, not measured. `recommended` is null "
          "if nothing meets the limits.",
          tool_input_schema(estimator.optimize_table()), [&estimator](const Json& arguments) {
            return led_by_verdict(estimator.optimize(arguments));
          }};
}

ToolAnswer answer_cite_tool(const Json& arguments) {
  const std::string topic = arguments.value("topic", "");
  const std::vector<Artifact> artifacts = artifacts_for_topic(topic);
  if (artifacts.empty()) {
    throw usage_error(fmt::format("there is no dataset or paper to cite for '{}'", topic),
                      "Leave the topic out to list them all.");
  }
  const Json csl = citations_as_csl(artifacts);
  const std::string format = arguments.value("format", "bibtex");
  std::string text = to_text(csl);
  if (format != "csl")
    text = format == "text" ? citations_as_text(artifacts) : citations_as_bibtex(artifacts);
  return {text, {{"format", format}, {"text", text}, {"citations", csl}}};
}

Tool cite() {
  const Json format{{"type", "string"},
                    {"enum", {"bibtex", "csl", "text"}},
                    {"description", "csl is CSL-JSON (default bibtex)"}};
  const Json topic = text_schema(
      "What to cite, such as 'fp8', 'method' or 'int8 ada'. Without a topic, everything is listed");
  return {"cite",
          "Cite",
          "Gives the datasets, papers and repositories to cite for a topic.",
          {{"type", "object"}, {"properties", {{"topic", topic}, {"format", format}}}},
          answer_cite_tool};
}

Json text_content(std::string_view text) {
  return Json::array({{{"type", "text"}, {"text", trim(text)}}});
}

Json tool_failure(const std::string& text) {
  return {{"content", text_content(text)}, {"isError", true}};
}

}  // namespace

std::vector<Tool> mcp_tools(const Estimator& estimator) {
  return {should_i_quantize(estimator), list_architectures(estimator), recommend_config(estimator),
          cite()};
}

Json describe_tool(const Tool& tool) {
  return {{"name", tool.name},
          {"title", tool.title},
          {"description", tool.description},
          {"inputSchema", tool.input_schema},
          {"annotations", {{"readOnlyHint", true}, {"openWorldHint", false}}}};
}

Json call_tool(const Tool& tool, const Json& arguments) {
  try {
    std::string faults;
    for (const Violation& violation : SchemaCheck(tool.input_schema, tool.name).check(arguments)) {
      faults += "\n" + describe(violation);
    }
    // An argument that was passed over would give a sure answer to another question.
    const Json& known = find(tool.input_schema, "properties");
    for (const auto& [name, value] : arguments.items()) {
      if (known.empty() || known.contains(name) || name == "q") continue;
      std::vector<std::string> names;
      for (const auto& [other, schema] : known.items()) names.push_back(other);
      const auto likely = closest_match(excerpt(name), names);
      faults += fmt::format("\nthere is no argument '{}'{}", excerpt(name),
                            likely ? "; did you mean " + *likely + "?" : "");
    }
    if (!faults.empty()) return tool_failure("Invalid arguments for " + tool.name + ":" + faults);
    const ToolAnswer answer = tool.call(arguments);
    return {{"content", text_content(answer.text)},
            {"structuredContent", answer.structured},
            {"isError", false}};
  } catch (const Error& error) {
    return tool_failure("Error: " + error.describe());
  }
}

}  // namespace ecocompute
