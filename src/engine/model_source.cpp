#include "engine/model_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "catalog/gguf_names.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"
#include "engine/hub_repository.hpp"
#include "engine/model_cache.hpp"
#include "model/plan.hpp"

namespace ecocompute {
namespace {

constexpr const char* kModelForms =
    "--model takes a Hugging Face id (OWNER/NAME), a model folder, a GGUF file or synthetic:SHAPE.";
constexpr const char* kCheckpointForms =
    "The transformers engine takes a Hugging Face id (OWNER/NAME), a model's folder or "
    "synthetic:SHAPE; GGUF files are for llama.cpp.";

/// A place that holds model files: a local folder or a hub repository.
struct ModelLocation {
  std::string description;
  std::string name;
  std::vector<std::string> files;
  std::function<fs::path(const std::string&)> fetch;
};

std::string short_model_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  return name.empty() ? "model" : name.substr(0, 80);
}

ModelSource take_files(const ModelLocation& location, ModelSource::Kind kind,
                       const std::vector<std::string>& files) {
  ModelSource source{kind, short_model_name(location.name)};
  for (const auto& file : files) source.files.push_back(location.fetch(file));
  return source;
}

Error no_single_gguf(const ModelLocation& location, const std::string& precision,
                     const std::vector<std::string>& models) {
  return unreadable_input(
      fmt::format("cannot tell which file of {} to use for {}", location.description, precision),
      fmt::format("Add one of these to its path, with --model or --arm {}=: {}.", precision,
                  printable(fmt::format("{}", fmt::join(models, ", ")))));
}

/// Nothing if no file's name has any of the `precisions`, which are in order of preference.
std::optional<ModelSource> take_gguf(const ModelLocation& location,
                                     const std::vector<std::string>& precisions) {
  for (const auto& precision : precisions) {
    auto models = gguf_models(location.files);
    std::erase_if(models, [&](const auto& file) { return !names_precision(file, precision); });
    const auto is_variant = [&](const auto& file) {
      return names_precision(file, "UD-" + precision) ||
             contains(lower(file), "_" + lower(precision));
    };
    if (!std::ranges::all_of(models, is_variant)) std::erase_if(models, is_variant);
    if (models.size() > 1) throw no_single_gguf(location, precision, models);
    if (!models.empty())
      return take_files(location, ModelSource::Kind::gguf, parts_of_split_gguf(models[0]));
  }
  return std::nullopt;
}

ModelSource take_model_files(const ModelLocation& location, const std::string& precision,
                             GgufChoice choice) {
  const bool unquantized = Precision(precision).is_unquantized();
  if (choice == GgufChoice::ready_made || unquantized || Precision(precision).is_gguf_variant()) {
    if (auto source = take_gguf(location, {precision})) return std::move(*source);
  }
  if (Precision(precision).is_gguf_variant()) {
    throw unreadable_input(
        fmt::format("{} has no file for {}, and ecocompute cannot quantize to that format itself",
                    location.description, precision),
        fmt::format("Name one with --arm {}=FILE.", precision));
  }
  if (auto source = take_gguf(location, {kFp16.name, kBf16.name, kFp32.name}))
    return std::move(*source);
  if (const auto files = checkpoint_files(location.files); !files.empty()) {
    return take_files(location, ModelSource::Kind::checkpoint, files);
  }
  if (auto source = take_gguf(location, {precision})) return std::move(*source);
  const auto models = gguf_models(location.files);
  if (models.size() == 1)
    return take_files(location, ModelSource::Kind::gguf, parts_of_split_gguf(models[0]));
  if (!models.empty()) throw no_single_gguf(location, precision, models);
  throw unreadable_input(
      location.description + " holds no model: no GGUF file, and no config.json with its weights",
      kModelForms);
}

ModelLocation folder_location(const fs::path& given) {
  const fs::path folder = fs::canonical(given);
  ModelLocation location{.description = given.string(),
                         .name = folder.filename(),
                         .fetch = [folder](const std::string& file) { return folder / file; }};
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.is_regular_file(error)) location.files.push_back(entry.path().filename());
  }
  return location;
}

/// `repository` must outlive the result.
ModelLocation hub_location(const HubModelId& id, HubRepository& repository) {
  return {.description = id.repository,
          .name = fs::path(id.repository).filename(),
          .files = repository.files(),
          .fetch = [&repository](const std::string& file) { return repository.fetch(file); }};
}

ModelSource take_checkpoint(const ModelLocation& location) {
  const auto files = checkpoint_files(location.files);
  if (!files.empty()) return take_files(location, ModelSource::Kind::checkpoint, files);
  throw unreadable_input(location.description + " holds no config.json with its weights",
                         kCheckpointForms);
}

ModelSource hub_source(const HubModelId& id, const std::string& precision, GgufChoice choice,
                       const Env& env) {
  HubRepository repository(id, env);
  const ModelLocation location = hub_location(id, repository);
  if (id.file) return take_files(location, ModelSource::Kind::gguf, parts_of_split_gguf(*id.file));
  if (!id.precision) return take_model_files(location, precision, choice);
  // Nothing can be made from a quantized file, so other arms take the repository's own.
  const auto is_tag = [&](const std::string& name) { return names_precision(*id.precision, name); };
  if (choice == GgufChoice::common_origin && !is_tag(precision) &&
      std::ranges::none_of(std::array{kFp16.name, kBf16.name, kFp32.name}, is_tag)) {
    return take_model_files(location, precision, GgufChoice::ready_made);
  }
  if (auto source = take_gguf(location, {*id.precision})) return std::move(*source);
  throw unreadable_input(fmt::format("{} has no GGUF file for {}", id.repository, *id.precision),
                         "Leave out the part after the colon, or name one of its files.");
}

}  // namespace

ModelSource find_model_source(const std::string& model, const std::string& precision,
                              GgufChoice choice, const Env& env) {
  std::error_code not_there;
  if (fs::is_directory(model, not_there))
    return take_model_files(folder_location(model), precision, choice);
  if (fs::is_regular_file(model, not_there)) {
    if (model.ends_with(".safetensors") || model.ends_with(".json")) {
      throw unreadable_input(model + " is only one file of a model", "Give --model its folder.");
    }
    return gguf_source(fs::absolute(model));
  }
  if (const auto id = HubModelId::parse(model)) return hub_source(*id, precision, choice, env);
  throw unreadable_input(fmt::format("there is no model file or folder '{}'", printable(model)),
                         kModelForms);
}

ModelSource find_checkpoint(const std::string& model, const Env& env) {
  std::error_code not_there;
  if (fs::is_directory(model, not_there)) return take_checkpoint(folder_location(model));
  const auto id = HubModelId::parse(model);
  if (!id || id->file || id->precision || fs::exists(model, not_there)) {
    throw unreadable_input(fmt::format("'{}' is not a model's folder", printable(model)),
                           kCheckpointForms);
  }
  HubRepository repository(*id, env);
  return take_checkpoint(hub_location(*id, repository));
}

ModelSource gguf_source(const fs::path& first) {
  const auto parts = parts_of_split_gguf(first);
  return {ModelSource::Kind::gguf, short_model_name(first.stem()), {parts.begin(), parts.end()}};
}

std::string source_sha256(const ModelSource& source, const Env& env) {
  if (source.files.size() == 1) return remembered_sha256(source.files.front(), env);
  std::string lines;
  for (const auto& file : source.files) {
    lines += fmt::format("{}  {}\n", remembered_sha256(file, env), file.filename().string());
  }
  return sha256(lines);
}

std::int64_t source_bytes(const ModelSource& source) {
  std::uintmax_t bytes = 0;
  for (const auto& file : source.files) bytes += fs::file_size(file);
  return static_cast<std::int64_t>(bytes);
}

namespace {

template <typename Predicate>
std::vector<std::string> files_where(std::vector<std::string> files, Predicate wanted) {
  std::erase_if(files, std::not_fn(wanted));
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<std::string> checkpoint_files(const std::vector<std::string>& files) {
  const auto weights_named = [&](std::string_view start, std::string_view end) {
    return files_where(files, [&](const std::string& file) {
      return file.starts_with(start) && file.ends_with(end) && !contains(file, "/");
    });
  };
  auto chosen = weights_named("model", ".safetensors");
  if (chosen.empty()) chosen = weights_named("pytorch_model", ".bin");
  if (chosen.empty() || std::ranges::count(files, "config.json") == 0) return {};
  // Never the repository's Python files: nothing that a model brings is run.
  auto others = files_where(files, [](const std::string& file) {
    const std::string type = fs::path(file).extension();
    return !contains(file, "/") && !file.starts_with('.') &&
           (type == ".json" || type == ".model" || type == ".tiktoken" || type == ".jinja" ||
            file == "merges.txt" || file == "vocab.txt");
  });
  others.insert(others.end(), chosen.begin(), chosen.end());
  return others;
}

namespace {

/// Throws, with the cause, unless the hub answers or the cache holds the whole model.
void require_obtainable(const std::string& hub_id, const Env& env) {
  HubRepository repository({.repository = hub_id}, env);
  if (repository.online()) return;
  const auto files = checkpoint_files(repository.files());
  if (files.empty()) {
    throw unreadable_input("Hugging Face cannot be reached, and the weights are not in the cache");
  }
  for (const auto& file : files) repository.fetch(file);
}

}  // namespace

std::string choose_default_model(const std::string& shape, const Env& env) {
  std::string synthetic = std::string(kSyntheticPrefix) + shape;
  std::string hub_id = model_named(shape).hub_id;
  try {
    require_obtainable(hub_id, env);
    return hub_id;
  } catch (const HubIsBusy&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != ExitCode::unreadable_input) throw;
    env.warn(
        fmt::format("Measuring {} in place of the default model: {}. It has random weights, so its "
                    "speed and energy are that model's, but its quality cannot be measured. Check "
                    "the network, or give --model a model on this machine.",
                    synthetic, error.what()));
    return synthetic;
  }
}

}  // namespace ecocompute
