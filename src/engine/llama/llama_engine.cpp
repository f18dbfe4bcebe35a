#include "engine/llama/llama_engine.hpp"

#include <fmt/format.h>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "catalog/gguf_weights.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"
#include "catalog/synthetic_model.hpp"
#include "embedded/converter_packages.hpp"
#include "engine/foreign_json.hpp"
#include "engine/installers.hpp"
#include "engine/model_cache.hpp"
#include "engine/model_source.hpp"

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
             : "Check the free disk space. If there is enough, this llama.cpp may be too old for "
               "the format. " +
                   std::string(kNewerLlamaCpp);
}

}  // namespace

Command LlamaEngine::worker_command() {
  const fs::path worker = llama_worker_path();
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

std::string LlamaEngine::default_model() { return choose_default_model("smollm2-135m", env()); }

ModelSource LlamaEngine::synthetic_origin(const std::string& model) {
  const Model shape = synthetic_model(model);
  const std::string id = std::string(kSyntheticPrefix) + shape.key;
  const std::string name = "synthetic-" + shape.key;
  const auto make = [&](const fs::path& out) {
    begin_random_weights(shape, id, out, env());
    ask_about_files(prepare_request(id, kFp16.name, out), "Check the free disk space.");
  };
  const std::string recipe = "random weights 1 " + to_line(synthetic_config(shape));
  return {.name = name, .files = {cached_model_file(name + "-f16.gguf", recipe, env(), make)}};
}

ModelSource LlamaEngine::source_gguf(const Arm& arm) {
  const std::string& model = plan().arm_model(arm);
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
  const Json& is_known = find(file, "knows_chat_template");
  chat_templates_[arm.label] = is_known.is_null() ? ChatTemplate::none
                               : is_known == true ? ChatTemplate::known
                                                  : ChatTemplate::unknown;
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
        fmt::format("{} is not {}, and ecocompute cannot quantize to that format itself", path,
                    arm.precision),
        fmt::format("Name such a file with --arm {}=FILE.", arm.precision));
  }
  const std::string name = fmt::format("{}-{}.gguf", origin.name, lower(arm.precision));
  const std::string recipe =
      fmt::format("{} as {} by llama.cpp {}", source_sha256(origin, env()), name,
                  find_string(file, "engine/version").value_or("unknown"));
  return gguf_source(cached_model_file(name, recipe, env(), [&](const fs::path& out) {
    const std::string activity = fmt::format("Quantizing {} to {}", origin.name, arm.precision);
    env().step(activity);
    env().status(activity);
    ask_about_files(prepare_request(path, arm.precision, out), quantizing_remedy(arm.precision));
  }));
}

PreparedArm LlamaEngine::prepare(const Arm& arm) {
  const ModelSource weights = at_precision(source_gguf(arm), arm);
  // Hashing comes first, because it names a missing part of a split file.
  const std::string hash = source_sha256(weights, env());
  return {.model = weights.files.front(),
          .file_bytes = source_bytes(weights),
          .sha256 = hash,
          .model_format = gguf_model_format(arm.precision)};
}

namespace {

fs::path converter_script() {
  const fs::path script = libexec_folder() / "converter/convert_hf_to_gguf.py";
  if (fs::exists(script)) return fs::canonical(script);
  throw measurement_failed(
      "this build lacks llama.cpp's converter, which turns safetensors into GGUF",
      "Give --model a GGUF file, or delete build/ and run ./run again online.");
}

/// conda-forge has a torch for the CPU alone, where PyPI's brings gigabytes of CUDA. Nothing if
/// this copy came without micromamba, or conda-forge cannot be reached.
std::optional<fs::path> python_from_conda_forge(const Env& env) {
  if (!fs::exists(libexec_folder() / "micromamba")) return std::nullopt;
  const std::string recipe(embedded::converter_packages());
  std::vector<std::string> packages;
  for (const std::string& line : split(recipe, '\n')) {
    if (line.starts_with("- ")) packages.push_back(line.substr(2));
  }
  const CondaEnvironment environment{
      .folder = fs::absolute(env.cache_folder()) / "converter" / sha256(recipe).substr(0, 12),
      .what = "llama.cpp's converter",
      .choices = {packages},
      .download_bytes = 220e6};
  try {
    environment.install(env);
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    env.note(
        fmt::format("{}\nTrying PyPI's packages instead, which take about 5.6 GB.", error.what()));
    return std::nullopt;
  }
  return environment.folder / "bin/python";
}

fs::path converter_python(const Env& env) {
  if (const auto chosen = env.variable("ECOCOMPUTE_CONVERTER_PYTHON")) return *chosen;
  const fs::path own = libexec_folder() / "converter-python";
  // Python finds its packages from the path that it was started by.
  if (fs::exists(own)) return fs::is_symlink(own) ? own.parent_path() / fs::read_symlink(own) : own;
  if (auto python = python_from_conda_forge(env)) return std::move(*python);
  try {
    return python_environment(
        {.name = "converter",
         .requirements = {"protobuf", "sentencepiece", "torch", "transformers==4.57.6"}},
        env);
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    throw measurement_failed(
        error.what(),
        fmt::format(
            "{} To work offline, give --model a GGUF file, or set ECOCOMPUTE_CONVERTER_PYTHON to a "
            "Python with torch, transformers and sentencepiece.",
            error.remedy()));
  }
}

/// A hash that identifies the converter. The script is a thin wrapper, and most changes are in the
/// package beside it.
std::string converter_version(const fs::path& script) {
  const fs::path base = script.parent_path() / "conversion/base.py";
  return sha256_of_file(fs::exists(base) ? base : script).substr(0, 12);
}

void check_checkpoint_config(const fs::path& folder, const Env& env) {
  std::string text = read_text(folder / "config.json");
  // Python writes these, though JSON has no such numbers. Other faults are the converter's to name.
  for (const char* number : {"Infinity", "NaN"}) text = replace_all(std::move(text), number, "0");
  const Json config = Json::parse(text, nullptr, false);
  if (!find(config, "quantization_config").is_null()) {
    env.warn(
        "This checkpoint is already quantized, so even the baseline has lost precision, and "
        "perplexity understates what quantizing costs. Measure the original model instead.");
  }
}

}  // namespace

fs::path convert_checkpoint(const ModelSource& checkpoint, const std::string& precision,
                            const Env& env) {
  const std::string type = precision == kBf16 ? "bf16" : precision == kFp32 ? "f32" : "f16";
  const fs::path folder = checkpoint.files.front().parent_path();
  const fs::path script = converter_script();
  check_checkpoint_config(folder, env);
  const std::string recipe =
      fmt::format("{} {} to {} by converter {}", checkpoint.name, source_sha256(checkpoint, env),
                  type, converter_version(script));
  const std::string name = fmt::format("{}-{}.gguf", checkpoint.name, type);
  return cached_model_file(name, recipe, env, [&](const fs::path& out) {
    // Half, since a checkpoint may be twice as wide as what is made of it.
    require_free_space(out.parent_path(), source_bytes(checkpoint) / 2, name);
    const Command command{{converter_python(env), "-E", "-s", script, folder, "--outtype", type,
                           "--outfile", out, "--model-name", checkpoint.name},
                          {{"HF_HUB_OFFLINE", "1"}, {"CUDA_VISIBLE_DEVICES", ""}}};
    const std::string activity = fmt::format("Converting {} to GGUF", checkpoint.name);
    env.step(activity);
    if (const auto failure = run_setup_step(command, activity, env)) {
      throw invalid_input(
          fmt::format("cannot convert {}: llama.cpp's converter {}", folder.string(), *failure),
          "Check that the folder is whole and that llama.cpp supports the model, or give --model a "
          "GGUF file.");
    }
  });
}

}  // namespace ecocompute
