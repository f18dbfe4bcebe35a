#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/date_time.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/stated_format.hpp"
#include "formats/import/other_tools.hpp"
#include "formats/import/run_doubts.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

/// If more than this share of the requests fail, the speed is not that of the intended load.
constexpr double kMostFailures = 0.02;

std::string first_text(const Json& fields, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto text = find_string(fields, key); text && !trim(*text).empty())
      return std::string(trim(*text));
  }
  return "";
}

/// The tools' `backend` is a server's name, or only a route such as "openai-chat".
std::string server_named(const Json& fields) {
  const std::string backend = lower(first_text(fields, {"backend", "endpoint_type"}));
  constexpr std::array backends{"sglang", "vllm", "lmdeploy", "tgi"};
  for (const char* server : backends) {
    if (backend.starts_with(server)) return server;
  }
  return engine_named(backend) == kTensorRtLlm ? kTensorRtLlm.name : "";
}

/// The model's name. A hub id stays as it is, and a path is cut to its last part, as the folders
/// above say nothing about the model.
std::string served_model(const std::string& id) {
  const std::vector<std::string> parts = split(replace_all(id, "\\", "/"), '/');
  // The hub's cache has "models--OWNER--NAME/snapshots/HASH".
  for (const std::string& part : parts) {
    if (part.starts_with("models--")) return replace_all(part.substr(8), "--", "/");
  }
  if (parts.size() == 2 && !contains("/.~", id.substr(0, 1))) return parts[0] + "/" + parts[1];
  return parts.empty() ? "" : parts.back();
}

/// The day of the run. The tools write "20250914-021127", in a time zone that they do not name.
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

void read_load(const Json& fields, int completed, Conditions& of) {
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
}

void doubt_failures(const Json& fields, int completed, Measurement& row) {
  // `errors` has an entry for each request, which is empty unless it failed.
  const int failed =
      std::max(count_in(fields, "failed"), count_in(fields, "errors/texts")).value_or(0);
  const int asked = std::max(
      {count_in(fields, "num_prompts").value_or(0), count_in(fields, "errors/entries").value_or(0),
       count_in(fields, "output_lens/entries").value_or(0), completed + failed});
  if (asked - completed > kMostFailures * asked)
    withhold(row, fmt::format("{} of its {} requests failed", asked - completed, asked));
}

void doubt_cache_hits(const Json& fields, const Json& server, Measurement& row) {
  std::optional<double> percent = figure_in(fields, "cache_report/cache_hit_rate_pct");
  const auto prompts = figure_in(fields, "total_input_tokens");
  for (const char* key : {"cache_report/total_cached_tokens", "cached_tokens/sum"}) {
    if (const auto cached = figure_in(fields, key); cached && !percent && prompts > 0)
      percent = 100 * *cached / *prompts;
  }
  if (percent > 100 * kMostCachedShare)
    withhold(row, fmt::format("the server took {:.0f}% of the prompts from its cache", *percent));
  // A server that is not told to report its hits shows none.
  if (percent > 0 || figure_in(server, "disable_radix_cache") == 1) return;
  const std::string dataset = lower(first_text(fields, {"dataset_name"}));
  if (contains(dataset, "prefix") || contains(dataset, "mooncake") ||
      contains(dataset, "agentic")) {
    withhold(row, fmt::format("the prompts of '{}' share their beginnings, which a server caches",
                              excerpt(dataset)));
  }
}

/// SGLang records the settings of its server, or those of each one behind a router.
std::vector<const Json*> servers_in(const Json& fields) {
  std::vector<const Json*> servers;
  const Json& info = find(fields, "server_info");
  for (const Json* list : {&info, &find(info, "decode"), &find(info, "prefill"),
                           &find(info, "encode"), &find(info, "workers"), &find(info, "servers")}) {
    if (!list->is_array()) continue;
    for (const Json& server : *list) servers.push_back(&server);
  }
  if (servers.empty()) servers.push_back(&info);
  return servers;
}

void read_cards(const Json& fields, const std::vector<const Json*>& servers,
                const ImportOptions& stated, Measurement& row) {
  double cards = 0;
  for (const Json* server : servers) {
    const bool replicated = figure_in(*server, "enable_dp_attention") != 1;
    cards += 1.0 * count_in(*server, "tp_size").value_or(0) *
             count_in(*server, "pp_size").value_or(1) *
             (replicated ? count_in(*server, "dp_size").value_or(1) : 1);
  }
  const int count = std::max(static_cast<int>(servers.size()),
                             count_in(fields, "server_info/workers_count").value_or(1));
  if (cards == 0) cards = stated.cards.value_or(count > 1 ? count : 0);
  row.conditions.num_gpus = static_cast<int>(std::min(cards, 1e6));
  if (count > 1) withhold(row, fmt::format("{} servers shared its load", count));
}

/// The server's own word comes first, then the user's, and only then a name, which anyone may
/// choose.
void read_precision(const Json& server, const ImportOptions& stated, Conditions& of,
                    std::vector<std::string>& notes) {
  const std::string name = of.model.substr(of.model.rfind('/') + 1);
  const std::string method = first_text(server, {"quantization"});
  const std::string by_name = checkpoint_format_in_name(name);
  if (!checkpoint_format_in_name(method).empty()) {
    of.precision = checkpoint_format_in_name(method + "-" + name);
  } else if (stated.precision.empty()) {
    of.precision = by_name.empty() && contains(lower(name), "gpt-oss") ? kMxfp4.name : by_name;
  } else {
    of.precision = stated.precision;
    if (!by_name.empty() && engine_named(of.engine).resolve(by_name).name !=
                                engine_named(of.engine).resolve(of.precision).name)
      notes.push_back(fmt::format("its model's name says {}, but --precision is used", by_name));
  }
}

void read_cache_type(const Json& server, Conditions& of) {
  const std::string type = lower(first_text(server, {"kv_cache_dtype"}));
  if (type.empty() || type == "auto" || Precision(type).is_16_bit()) return;
  of.options += fmt::format("{}kv_cache={}", of.options.empty() ? "" : ",", type);
}

/// The reason to skip the result, or an empty text if it can be used.
std::string why_passed_over(const Json& fields, const std::vector<const Json*>& servers) {
  if (figure_in(fields, "completed") == 0) return "none of its requests completed";
  if (!first_text(fields, {"ramp_up_strategy"}).empty() || find(fields, "request_rate") == "trace")
    return "its rate changes as it runs";
  bool drafts =
      figure_in(fields, "accept_length") > 1 || figure_in(fields, "spec_decode_num_drafts") > 0;
  for (const Json* server : servers) {
    if (first_text(*server, {"device"}) == "cpu" || figure_in(*server, "cpu_offload_gb") > 0)
      return "all or part of the model ran on the CPU, so it is not the card's speed";
    drafts = drafts || !first_text(*server, {"speculative_algorithm"}).empty();
  }
  return drafts ? "it used speculative decoding, whose speed is not the model's" : "";
}

}  // namespace

ImportedRows read_serving_result(const Json& fields, const ImportOptions& stated) {
  const std::vector<const Json*> servers = servers_in(fields);
  const Json& server = *servers[0];
  if (std::string reason = why_passed_over(fields, servers); !reason.empty())
    return {.passed_over = {std::move(reason)}};
  const auto completed = count_in(fields, "completed");
  ImportedRows result;
  Measurement& row = result.rows.emplace_back();
  row.tokens_per_s = figure_in(fields, "output_throughput");
  if (!completed || !row.tokens_per_s)
    throw invalid_input("it lacks the key `completed` or `output_throughput`");
  row.timestamp = day_in(fields);
  Conditions& of = row.conditions;
  of.window = "serving";
  read_load(fields, *completed, of);
  read_cache_type(server, of);
  doubt_failures(fields, *completed, row);
  doubt_cache_hits(fields, server, row);

  of.engine = stated.engine.empty() ? server_named(fields) : engine_named(stated.engine).name;
  if (of.engine.empty()) {
    of.engine = kVllm.name;
    result.notes.emplace_back(
        "it names no server, so vLLM is assumed; give --engine if it was another");
  }
  Versions versions;
  if (of.engine == kVllm) add_version(versions, "vllm", first_text(fields, {"vllm_version"}));
  if (of.engine == kSglang) add_version(versions, "sglang", first_text(server, {"version"}));
  of.versions = format_versions(versions);
  const std::string id = first_text(fields, {"model_id"});
  of.model = served_model(id.empty() ? first_text(server, {"model_path"}) : id);
  read_precision(server, stated, of, result.notes);
  read_cards(fields, servers, stated, row);
  return result;
}

}  // namespace ecocompute
