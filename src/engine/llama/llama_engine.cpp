#include "engine/llama/llama_engine.hpp"

#include <fmt/format.h>

#include <cmath>
#include "catalog/gguf_weights.hpp"
#include "catalog/precision.hpp"
#include "catalog/synthetic_model.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/default_model.hpp"
#include "engine/foreign_json.hpp"
#include "engine/llama/converter.hpp"
#include "engine/model_cache.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

/// This remedy is worded to suit an installed copy too, which has no ./run.
constexpr const char* kNewerLlamaCpp =
    "For a newer one, run ./run in a checkout of ecocompute with ECOCOMPUTE_LLAMA_CPP set to "
    "`native` (for the CPU), `cuda-source` (where there is nvcc) or the folder of your own build; "
    "see docs/setup.md.";

Json prepare_request(const std::string& model, const std::string& precision, const fs::path& out) {
  return {{"op", "prepare"}, {"model", model}, {"precision", precision}, {"out", out.string()}};
}

std::string quantizing_remedy(const std::string& precision) {
  return Precision(precision).needs_importance_matrix()
             ? fmt::format(
                   "This format needs an importance matrix: make the file with "
                   "llama-imatrix and llama-quantize, and pass --arm {}=FILE.",
                   precision)
             : "Check the free disk space. Or this llama.cpp is too old for the format. " +
                   std::string(kNewerLlamaCpp);
}

}  // namespace

Command LlamaEngine::worker_command() {
  const fs::path worker = libexec_folder() / "llama-cpp-worker";
  if (fs::exists(worker)) return {{worker.string()}, {}};
  throw measurement_failed("this ecocompute was built without llama.cpp",
                           "Run ./run in a checkout of ecocompute, with ECOCOMPUTE_LLAMA_CPP unset "
                           "or naming your own build.");
}

EngineDescription LlamaEngine::describe() {
  try {
    const Json reply = ask_once({{"op", "describe"}}, plan().timeout).value_or(Json::object());
    default_threads_ = count_at<int>(reply, "threads");
    return description_in(reply);
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed || !error.remedy().empty()) throw;
    throw measurement_failed(error.what(),
                             "If this llama.cpp was built for another CPU or another driver, ./run "
                             "in a checkout of ecocompute on this machine gets one that fits.");
  }
}

std::string LlamaEngine::default_model() { return default_model_of("smollm2-135m", env()); }

ModelSource LlamaEngine::synthetic_origin(const std::string& model) {
  const Model shape = synthetic_model(model);
  const auto bytes = std::llround(2e9 * shape.total_b);
  const std::string id = std::string(kSyntheticPrefix) + shape.key;
  const std::string name = "synthetic-" + shape.key;
  const auto make = [&](const fs::path& out) {
    require_free_space(out.parent_path(), bytes, id);
    env().note(fmt::format("Making random weights in the shape of {} ({})", shape.key,
                           format_bytes(static_cast<double>(bytes))));
    ask_about_files(prepare_request(id, kFp16.name, out), "Check the free disk space.");
  };
  const std::string recipe = "random weights 1 " + to_line(synthetic_config(shape));
  return {.name = name, .files = {cached_model_file(name + "-f16.gguf", recipe, env(), make)}};
}

ModelSource LlamaEngine::origin_of(const Arm& arm) {
  const std::string& model = plan().model_of(arm);
  if (is_synthetic(model)) return synthetic_origin(model);
  const auto choice = arm.value ? GgufChoice::ready_made : GgufChoice::common_origin;
  ModelSource source = find_model_source(model, arm.precision, choice, env());
  if (source.kind == ModelSource::Kind::gguf) return source;
  return {.name = source.name, .files = {convert_checkpoint(source, arm.precision, env())}};
}

ModelSource LlamaEngine::at_precision(const ModelSource& origin, const Arm& arm) {
  const std::string path = origin.files.front();
  const Json file = ask_about_files(
      {{"op", "inspect"}, {"model", path}, {"precision", arm.precision}},
      "Give a whole GGUF file; if it was downloaded, fetch it again. If it is whole, this build of "
      "llama.cpp is too old for it. " +
          std::string(kNewerLlamaCpp));
  if (const auto cause = find_string(file, "unknown_model")) {
    source_sha256(origin, env());  // names a missing part, which llama.cpp blames on the model
    throw unreadable_input(
        fmt::format("llama.cpp {} does not know the model in {}{}",
                    find_string(file, "engine/version").value_or("unknown"), path,
                    printable(*cause)),
        "This build of llama.cpp is too old for the model, unless the file is damaged. " +
            std::string(kNewerLlamaCpp));
  }
  end_tokens_[arm.label] = file.value("end_tokens", std::vector<int>());
  if (find(file, "matches") == true) return origin;
  if (find(file, "quantized") == true) {
    const std::string held = find_string(file, "precision").value_or("unknown");
    if (held == "unknown") {
      throw invalid_input(fmt::format("{} is not {}, but a mixture of {}", path, arm.precision,
                                      find_string(file, "tensor_types").value_or("other types")),
                          "Give a file of one format, or the unquantized model.");
    }
    throw invalid_input(
        fmt::format("{} is already quantized ({}), so {} cannot be made from it", path, held,
                    arm.precision),
        fmt::format("Give --model the unquantized model, and this file as --arm {}=FILE.", held));
  }
  if (Precision(arm.precision).is_gguf_variant()) {
    throw invalid_input(
        fmt::format("{} is not {}, which only comes ready-made", path, arm.precision),
        fmt::format("Name such a file with --arm {}=FILE.", arm.precision));
  }
  const std::string name = fmt::format("{}-{}.gguf", origin.name, lower(arm.precision));
  const std::string recipe =
      fmt::format("{} as {} by llama.cpp {}", source_sha256(origin, env()), name,
                  find_string(file, "engine/version").value_or("unknown"));
  return gguf_source(cached_model_file(name, recipe, env(), [&](const fs::path& out) {
    env().note(fmt::format("Quantizing {} to {}", origin.name, arm.precision));
    ask_about_files(prepare_request(path, arm.precision, out), quantizing_remedy(arm.precision));
  }));
}

PreparedArm LlamaEngine::prepare(const Arm& arm) {
  const ModelSource weights = at_precision(origin_of(arm), arm);
  // Hashing comes first, because it names a missing part of a split file.
  const std::string hash = source_sha256(weights, env());
  return {.model = weights.files.front(),
          .file_bytes = source_bytes(weights),
          .sha256 = hash,
          .model_format = replace_all("gguf-" + lower(arm.precision), "-fp", "-f")};
}

}  // namespace ecocompute
