#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "evidence/other_tools/tool_result.hpp"
#include "record/names.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

/// Beyond this share, the speed is that of another load than the one that was asked for.
constexpr double kMostFailures = 0.02;

std::string first_text(const Json& fields, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto text = find_string(fields, key); text && !trim(*text).empty()) return *text;
  }
  return "";
}

/// The tools' `backend` is a server's name, or only a route such as "openai-chat".
std::string server_named(const Json& fields) {
  const std::string backend = lower(first_text(fields, {"backend", "endpoint_type"}));
  for (const char* server : {"sglang", "vllm", "lmdeploy", "tgi"}) {
    if (backend.starts_with(server)) return server;
  }
  return backend == "trt" || backend == "tensorrt-llm" ? "tensorrt-llm" : "";
}

/// A checkpoint that is quantized says so in its name. One that does not may still have been
/// quantized as it was loaded.
std::string format_named(const std::string& name) {
  const std::vector<std::string> words =
      split(replace_all(replace_all(upper(name), "_", "-"), "/", "-"), '-');
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  if (has("GPTQ") && has("INT8")) return "GPTQ_INT8";
  for (const char* format : {"NVFP4", "MXFP4", "AWQ", "GPTQ"}) {
    if (has(format)) return format;
  }
  // Beside these, FP8 is the format of the cache or of the activations.
  return has("FP8") && !has("KV") && !contains(upper(name), "W4") ? "FP8" : "";
}

/// "20250914-021127", in a zone that it does not name.
std::string day_in(const Json& fields) {
  const std::string date = first_text(fields, {"date"});
  if (date.size() < 8) return "";
  return canonical_timestamp(
      fmt::format("{}-{}-{}", date.substr(0, 4), date.substr(4, 2), date.substr(6, 2)));
}

std::optional<int> mean_length(const Json& fields, const char* total, int requests) {
  const double mean = std::round(figure_in(fields, total).value_or(0) / requests);
  return mean >= 1 && mean <= 1e9 ? std::optional(static_cast<int>(mean)) : std::nullopt;
}

void read_load(const Json& fields, int completed, ToolResult& result) {
  record::Conditions& of = result.row.conditions;
  // SGLang's random_input_len and the like are only upper bounds.
  of.prompt_tokens = mean_length(fields, "total_input_tokens", completed);
  of.tokens = mean_length(fields, "total_output_tokens", completed);
  if (const auto rate = figure_in(fields, "request_rate"); rate > 0) of.rate = rate;
  const auto streams = count_in(fields, "max_concurrency");
  // A cap on the streams that holds the requests back makes it a closed loop.
  const auto seconds = figure_in(fields, "duration");
  if (streams && of.rate && seconds && completed < 0.8 * *of.rate * *seconds) of.rate.reset();
  if (streams || !of.rate) of.batch_size = std::min(streams.value_or(completed), completed);
  if (!streams && !of.rate) of.options = "arrivals=all at once";

  const int asked = std::max(count_in(fields, "num_prompts").value_or(0),
                             completed + count_in(fields, "failed").value_or(0));
  if (asked - completed > kMostFailures * asked) {
    result.row.withheld = fmt::format("{} of its {} requests failed", asked - completed, asked);
    result.notes.push_back(result.row.withheld + ", so it is kept as doubtful");
  }
}

}  // namespace

ToolResult serving_result(const Json& fields, const ImportOptions& stated) {
  if (figure_in(fields, "completed") == 0) return {.passed_over = "none of its requests completed"};
  if (!first_text(fields, {"ramp_up_strategy"}).empty() || find(fields, "request_rate") == "trace")
    return {.passed_over = "its rate changes as it runs"};
  if (!first_text(fields, {"server_info/speculative_algorithm"}).empty() ||
      figure_in(fields, "accept_length") > 1 || figure_in(fields, "spec_decode_num_drafts") > 0)
    return {.passed_over = "it used speculative decoding, whose speed is not the model's"};
  const auto completed = count_in(fields, "completed");
  ToolResult result;
  record::Measurement& row = result.row;
  row.tokens_per_s = figure_in(fields, "output_throughput");
  if (!completed || !row.tokens_per_s)
    throw invalid_input("it lacks completed or output_throughput");
  row.timestamp = day_in(fields);
  record::Conditions& of = row.conditions;
  of.window = "serving";
  read_load(fields, *completed, result);

  of.engine = stated.engine.empty() ? server_named(fields) : canonical_engine(stated.engine);
  if (of.engine.empty()) {
    of.engine = "vllm";
    result.notes.emplace_back("it names no server, so vLLM is assumed; else give --engine");
  }
  Versions versions;
  if (of.engine == "vllm") add_version(versions, "vllm", first_text(fields, {"vllm_version"}));
  if (of.engine == "sglang")
    add_version(versions, "sglang", first_text(fields, {"server_info/version"}));
  of.versions = format_versions(versions);
  of.model = first_text(fields, {"model_id", "server_info/model_path"});
  of.precision = format_named(first_text(fields, {"server_info/quantization"}) + "-" + of.model);
  if (of.precision.empty()) of.precision = stated.precision;
  if (of.precision.empty() && contains(lower(of.model), "gpt-oss")) of.precision = "MXFP4";

  if (const auto wide = count_in(fields, "server_info/tp_size")) {
    const bool replicated = figure_in(fields, "server_info/enable_dp_attention") != 1;
    const double cards = 1.0 * *wide * count_in(fields, "server_info/pp_size").value_or(1) *
                         (replicated ? count_in(fields, "server_info/dp_size").value_or(1) : 1);
    of.num_gpus = static_cast<int>(std::min(cards, 1e6));
  } else {
    of.num_gpus = stated.cards.value_or(0);
  }
  return result;
}

}  // namespace ecocompute
