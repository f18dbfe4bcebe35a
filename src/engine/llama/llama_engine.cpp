#include "engine/llama/llama_engine.hpp"

#include <fmt/format.h>

#include <csignal>

#include "core/error.hpp"
#include "core/precision.hpp"
#include "core/text.hpp"
#include "engine/default_model.hpp"
#include "engine/llama/converter.hpp"
#include "engine/model_cache.hpp"
#include "engine/shapes.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

Json prepare_request(const std::string& model, const std::string& precision, const fs::path& out) {
  return {{"op", "prepare"}, {"model", model}, {"precision", precision}, {"out", out.string()}};
}

std::string quantizing_remedy(const std::string& precision) {
  const auto known = find_precision(precision);
  const bool needs_statistics = known && known->bits_per_weight < 3.5 &&
                                (precision.starts_with("IQ") || precision == "Q2_K_S");
  return needs_statistics
             ? fmt::format(
                   "This format needs an importance matrix: make the file with "
                   "llama-imatrix and llama-quantize, and pass --arm {}=FILE.",
                   precision)
             : "Check the free disk space, and that this llama.cpp supports the model.";
}

}  // namespace

Command LlamaEngine::worker_command() {
  const fs::path worker = libexec_folder() / "llama-cpp-worker";
  if (fs::exists(worker)) return {{worker.string()}, {}};
  throw measurement_failed("this ecocompute was built without llama.cpp",
                           "Build it with ./run, with ECOCOMPUTE_LLAMA_CPP unset or naming yours.");
}

EngineDescription LlamaEngine::describe() {
  try {
    return WorkerEngine::describe();
  } catch (const Error& error) {
    if (!contains(error.what(), fmt::format("signal {} ", SIGILL))) throw;
    throw measurement_failed(
        error.what(), "llama.cpp was built for another CPU; ./run on this machine rebuilds it.");
  }
}

std::string LlamaEngine::default_model() { return default_model_of("smollm2-135m", progress()); }

ModelSource LlamaEngine::synthetic_origin(const std::string& model) {
  const SyntheticShape shape = require_shape(model);
  const std::string id = std::string(kSyntheticPrefix) + shape.name;
  const std::string name = "synthetic-" + shape.name;
  const auto make = [&](const fs::path& out) {
    require_free_space(out.parent_path(), 2 * shape.parameters, id);
    progress().note(fmt::format("Making random weights in the shape of {} ({})", shape.name,
                                format_bytes(2 * static_cast<double>(shape.parameters))));
    ask_about_files(prepare_request(id, kFp16, out), "Check the free disk space.");
  };
  const std::string recipe = "random weights 1 " + to_line(shape.config);
  return {.name = name, .files = {cached_model_file(name + "-f16.gguf", recipe, progress(), make)}};
}

ModelSource LlamaEngine::origin_of(const Arm& arm) {
  const std::string& model = plan().model_of(arm);
  if (is_synthetic(model)) return synthetic_origin(model);
  const auto choice = arm.value ? GgufChoice::ready_made : GgufChoice::common_origin;
  ModelSource source = find_model_source(model, arm.precision, choice, progress());
  if (source.kind == ModelSource::Kind::gguf) return source;
  return {.name = source.name, .files = {convert_checkpoint(source, arm.precision, progress())}};
}

ModelSource LlamaEngine::at_precision(const ModelSource& origin, const Arm& arm) {
  const std::string path = origin.files.front();
  const Json file =
      ask_about_files({{"op", "inspect"}, {"model", path}, {"precision", arm.precision}},
                      "Give a whole GGUF file; if it was downloaded, fetch it again.");
  if (find(file, "matches") == true) return origin;
  if (find(file, "quantized") == true) {
    const std::string held = find_string(file, "precision").value_or("unknown");
    throw invalid_input(
        fmt::format("{} is already quantized ({}), so {} cannot be made from it", path, held,
                    arm.precision),
        fmt::format("Give --model the unquantized model, and this file as --arm {}=FILE.", held));
  }
  const std::string name = fmt::format("{}-{}.gguf", origin.name, lower(arm.precision));
  const std::string recipe =
      fmt::format("{} as {} by llama.cpp {}", source_sha256(origin, progress()), name,
                  find_string(file, "engine/version").value_or("unknown"));
  return gguf_source(cached_model_file(name, recipe, progress(), [&](const fs::path& out) {
    progress().note(fmt::format("Quantizing {} to {}", origin.name, arm.precision));
    ask_about_files(prepare_request(path, arm.precision, out), quantizing_remedy(arm.precision));
  }));
}

PreparedArm LlamaEngine::prepare(const Arm& arm) {
  const ModelSource weights = at_precision(origin_of(arm), arm);
  // Hashing comes first, because it names a missing part of a split file.
  const std::string hash = source_sha256(weights, progress());
  return {.model = weights.files.front(),
          .file_bytes = source_bytes(weights),
          .sha256 = hash,
          .model_format = replace_all("gguf-" + lower(arm.precision), "-fp", "-f")};
}

}  // namespace ecocompute
