#include "engine/llama/converter.hpp"

#include <fmt/format.h>

#include "catalog/precision.hpp"
#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "embedded/converter_packages.hpp"
#include "engine/conda_environment.hpp"
#include "engine/model_cache.hpp"
#include "engine/python_environment.hpp"
#include "engine/setup_step.hpp"
#include "io/paths.hpp"
#include "io/sha256.hpp"
#include "io/text_file.hpp"

namespace ecocompute {
namespace {

fs::path converter_script() {
  const fs::path script = libexec_folder() / "converter/convert_hf_to_gguf.py";
  if (fs::exists(script)) return fs::canonical(script);
  throw measurement_failed(
      "this build lacks llama.cpp's converter, which safetensors need",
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
    throw measurement_failed(error.what(),
                             fmt::format("{} Offline, give --model a GGUF file, or set "
                                         "ECOCOMPUTE_CONVERTER_PYTHON to a Python with torch, "
                                         "transformers and sentencepiece.",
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
    env.note(activity);
    if (const auto failure = run_setup_step(command, activity, env)) {
      throw invalid_input(
          fmt::format("cannot convert {}: llama.cpp's converter {}", folder.string(), *failure),
          "Check that the folder is whole and that llama.cpp supports the model, or give --model a "
          "GGUF file.");
    }
  });
}

}  // namespace ecocompute
