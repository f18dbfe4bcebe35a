#include "formats/import/run_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/import/measurement_reader.hpp"

namespace ecocompute {
namespace {

std::vector<CsvColumn> make_run_columns() {
  std::vector<CsvColumn> columns = measurement_columns({"gpu", "model", "precision"});
  // A run that failed may have left even these empty.
  for (CsvColumn& column : columns) column.may_be_empty = true;
  const auto add = [&](const char* headings) {
    columns.push_back(column_headed(CsvColumn::Kind::text, headings));
  };
  // Where a table has only one of these, it has gone to the required column.
  for (const char* headings :
       {"quantization quant quant_method quant_type", "dtype torch_dtype", "device device_map"}) {
    add(headings);
  }
  for (const char* headings :
       {"status run_status state outcome", "success succeeded successful ok passed valid",
        "error errors error_message exception", "failed failure failures", "oom out_of_memory",
        "exit_code returncode return_code exit_status exitcode rc",
        "offload offloaded cpu_offload cpu_offload_gb offloaded_gb", "n_gpu_layers ngl gpu_layers",
        "cache_hit_rate cache_hit_rate_pct prefix_cache_hit_rate", "cached_tokens",
        "notes note comment comments remark remarks result"}) {
    add(headings);
  }
  for (const char* headings : {"basis", "measurement_source", "measurement_method", "doubtful",
                               "backend", "kv_cache", "flash_attention flash_attn", "threads",
                               "source", "recommendation", "synthetic", "recut", "cell"}) {
    add(headings);
  }
  return columns;
}

}  // namespace

const std::vector<CsvColumn>& run_columns() {
  static const std::vector<CsvColumn> columns = make_run_columns();
  return columns;
}

bool is_run_table(std::string_view csv) {
  if (!CsvTable::has_header(csv, run_columns())) return false;
  return std::ranges::any_of(run_columns(), [&](CsvColumn column) {
    column.required = true;
    return (column.name == "energy_j_per_1k_tok" || column.name == "joules_per_token" ||
            column.name == "throughput_tok_s") &&
           CsvTable::has_header(csv, {column});
  });
}

bool is_our_table(const CsvTable& table) { return table.has("differs_in") && table.has("origin"); }

bool is_sweeps_table(const CsvTable& table) {
  return table.has("cell") && std::ranges::count(table.ignored_headings(), "session_number") > 0;
}

std::vector<std::string> unread_headings(const CsvTable& table) {
  static const std::vector<std::string> ours = split(
      "gpu_model model_name engine baseline timestamp started_utc published_by ci_low ci_high "
      "energy_per_1m_tokens_mj context_length crossover_threshold_b eco_gate dataset_version "
      "schema session_number status lengths power_ratio time_ratio gpu_uuid side_by_side node "
      "boot slurm_job reason",
      ' ');
  std::vector<std::string> headings;
  for (const std::string& heading : table.ignored_headings()) {
    const bool is_ours = heading.starts_with("published_") || std::ranges::count(ours, heading) > 0;
    if (!is_ours || !is_our_table(table)) headings.push_back(excerpt(heading));
  }
  return headings;
}

namespace {

/// The engine, where the versions name it and nothing of transformers.
std::string engine_among(const std::string& versions) {
  const auto names = [&](const char* package) { return contains(versions, package); };
  if (names("transformers=") || names("bitsandbytes=") || names("torchao=")) return "";
  if (names("vllm=") == names("llama.cpp=")) return "";
  return (names("vllm=") ? kVllm : kLlamaCpp).name;
}

/// The engine in the column `backend`, if it is one: that column may also say "CUDA" or the like.
std::string engine_as_backend(const CsvTable::Row& line) {
  const Engine engine = engine_named(line.text("backend").value_or(""));
  return engine.runtime ? engine.name : "";
}

/// Whether this is one of the words that tell transformers or vLLM not to quantize a model.
bool means_unquantized(const std::string& word) {
  static const auto words = split("none no false off auto unquantized baseline", ' ');
  return std::ranges::count(words, lower(word)) > 0;
}

}  // namespace

std::string read_line_precision(const CsvTable::Row& line) {
  std::string wide;
  Precision narrow;
  bool unquantized = false;
  for (const char* column : {"precision", "quantization", "dtype"}) {
    unquantized = unquantized || means_unquantized(std::string(line.typed(column)));
    const auto typed = line.text(column);
    if (!typed || means_unquantized(*typed)) continue;
    const Precision spelt(replace_all(lower(*typed), "torch.", ""));
    if (spelt.is_unquantized()) {
      if (wide.empty()) wide = spelt.name;
    } else if (narrow.empty()) {
      narrow = spelt;
    } else if (spelt == kAwq || spelt == kGptq) {
      // One column has the width and the other the method.
      if (!narrow.is_recognized() && narrow.named_bits() == 4) narrow = spelt;
      if (narrow == kInt8) narrow = replace_all(spelt.name, kInt4.name, kInt8.name);
    }
  }
  // A quantized model's dtype is only that of its arithmetic.
  if (!narrow.empty()) return narrow.name;
  return wide.empty() && unquantized ? kAny16Bit.name : wide;
}

bool says_yes(const CsvTable::Row& line, const char* column) {
  const std::string word = lower(line.text(column).value_or(""));
  return !word.empty() && word != "false" && word != "no" && word != "n" && word != "off" &&
         parse_number(word) != 0;
}

std::string engine_implied(const CsvTable::Row& line, const std::string& versions) {
  const std::string engine = engine_among(versions);
  return engine.empty() ? engine_as_backend(line) : engine;
}

std::string read_line_options(const CsvTable::Row& line) {
  std::string options = line.text("options").value_or("");
  for (const std::string key : {"flash_attention", "kv_cache", "threads"}) {
    if (const auto value = line.text(key); value && !contains(options, key + "="))
      options += fmt::format("{}{}={}", options.empty() ? "" : ",", key, lower(*value));
  }
  return options;
}

}  // namespace ecocompute
