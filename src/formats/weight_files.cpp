#include "formats/weight_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <ranges>

#include "base/error.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "catalog/config_format.hpp"
#include "catalog/config_shape.hpp"
#include "catalog/gguf_shape.hpp"
#include "catalog/model_config.hpp"
#include "catalog/model_description.hpp"
#include "formats/document.hpp"

namespace ecocompute {
namespace {

std::optional<double> weights_in_safetensors(const fs::path& path) {
  constexpr std::uint64_t longest_header = 100 << 20;  // the format's own limit
  std::ifstream file(path, std::ios::binary);
  std::uint64_t length = 0;
  if (!file.read(reinterpret_cast<char*>(&length), sizeof length) || length > longest_header) {
    return std::nullopt;
  }
  std::string text(length, ' ');
  file.read(text.data(), std::ssize(text));
  // Not our Json: finding a key among a large model's tensors would be linear there.
  const auto header = nlohmann::json::parse(text, nullptr, false);
  if (!header.is_object()) return std::nullopt;
  double weights = 0;
  for (const auto& tensor : header) {
    if (!tensor.contains("shape") || !tensor.contains("dtype")) continue;
    if (tensor["dtype"] == "I32" || tensor["dtype"] == "U32" || tensor["dtype"] == "U8") {
      return std::nullopt;
    }
    double count = 1;
    for (const auto& extent : tensor["shape"])
      count *= extent.is_number() ? extent.get<double>() : 0;
    weights += count;
  }
  return weights > 0 && weights < 1e14 ? std::optional(weights) : std::nullopt;
}

/// Counts the parameters in a folder's safetensors, in billions. Returns nothing if there are no
/// such files, if a shard is missing, or if the weights are packed into integers.
std::optional<double> count_safetensors(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("model") && name.ends_with(".safetensors") &&
        entry.is_regular_file(unreadable)) {
      files.push_back(name);
    }
  }
  double weights = 0;
  for (const std::string& name : files) {
    const bool of_whole_set = contains(name, "-of-")
                                  ? name.ends_with(fmt::format("{:05}.safetensors", files.size()))
                                  : files.size() == 1;
    const auto count = of_whole_set ? weights_in_safetensors(folder / name) : std::nullopt;
    if (!count) return std::nullopt;
    weights += *count;
  }
  return weights > 0 ? std::optional(weights / 1e9) : std::nullopt;
}

// From what the files say to a model.

/// Holds a configuration's count against the tensors'. Those may rightly be more, by an encoder,
/// a drafting layer or a second copy of tied embeddings.
void check_count(Model& model, double tensors_b) {
  const double ratio = model.total_b > 0 ? tensors_b / model.total_b : 0;
  const bool explained = model.shape == Shape::read && ratio > 0.97 && ratio < 1.3;
  if (explained && std::abs(ratio - 1) > 0.005) return;
  model.active_b *= ratio;
  model.total_b = tensors_b;
  model.counted = true;
  if (explained || model.shape != Shape::read) return;
  model.shape = Shape::guessed;
  model.why_unread = "its configuration does not agree with its tensors";
}

/// The model that its files describe, under its names. The files win over the name, unless they
/// were not understood.
Model with_names(std::optional<Model> read, Model named, const std::string& why_unread) {
  const bool has_count = read && read->total_b > 0;
  const bool agree =
      has_count && named.counted && std::abs((named.total_b / read->total_b) - 1) < 0.03;
  const bool outweighs_name =
      has_count && (read->shape == Shape::read || !named.params_b || (read->counted && !agree) ||
                    (named.counted && read->layers > 0 && named.layers != read->layers));
  if (!outweighs_name) {
    named.why_unread = read ? read->why_unread : why_unread;
    if (!read || !read->mixture_of_experts || named.counted) return named;
    if (named.params_b) return named.as_mixture();
    named.mixture_of_experts = true;
    return named;
  }
  Model model = std::move(*read);
  model.key = named.key;
  if (agree) model.hub_id = named.hub_id;
  model.counted = true;
  // The published comparisons of dense models go by the size in their names.
  model.params_b = agree && !model.mixture_of_experts
                       ? named.params_b
                       : std::max(rounded(model.total_b, model.total_b < 1 ? 6 : 2), 1e-6);
  if (model.shape == Shape::guessed) model.hidden = 0;
  return model.at_size(*model.params_b);
}

/// A name may say anything, so it gives the format only if the tensors bear it out.
void settle_format(ModelFile& file, const GgufWeights& weights) {
  if (file.precision.empty() || !weights.may_be_called(file.precision))
    file.precision = weights.precision();
}

void attach_files(Model& model, std::vector<ModelFile> files, bool are_all) {
  std::erase_if(
      files, [](const ModelFile& file) { return !file.precision.bits || file.precision == kFp32; });
  model.has_only_files = are_all && !files.empty();
  model.files = std::move(files);
}

// Files on this machine.

FileSizes gguf_sizes_in(const fs::path& folder) {
  FileSizes sizes;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (lower(entry.path().extension().string()) == ".gguf" && entry.is_regular_file(unreadable))
      sizes[entry.path().filename()] = static_cast<double>(entry.file_size(unreadable));
  }
  return sizes;
}

Model read_model_gguf(const fs::path& path) {
  const auto header = read_gguf_file(path);
  Model model = with_names(header ? std::optional(model_from_gguf(*header)) : std::nullopt,
                           model_named(path.string()), "its file has no valid GGUF header");
  if (!header) return model;
  ModelFile file{.name = path.filename(), .precision = precision_in_name(path.filename())};
  for (const std::string& part : parts_of_split_gguf(path))
    file.gb += static_cast<double>(fs::file_size(part)) / 1e9;
  // A file that is still being downloaded is shorter than its tensors.
  if (const double whole_gb = header->weights.bytes() / 1e9; file.gb < 0.99 * whole_gb)
    file.gb = whole_gb;
  settle_format(file, header->weights);
  if (file.precision.is_gguf()) model.stored_format = file.precision.name;
  attach_files(model, {file}, false);
  return model;
}

Model read_gguf_folder(const fs::path& folder, const FileSizes& sizes,
                       std::vector<ModelFile> files) {
  Model model = read_model_gguf(folder / files.front().name);
  const auto names = std::views::keys(sizes);
  const std::vector<std::string> all = gguf_models({names.begin(), names.end()});
  if (all.size() >= 2 * files.size()) {
    throw usage_error(folder.string() + " holds the GGUF files of several models",
                      fmt::format("Name one of them, such as {}.", printable(all.front())));
  }
  if (files.front().precision.empty() && !model.files.empty()) files.front() = model.files.front();
  model.stored_format.clear();
  attach_files(model, std::move(files), true);
  return model;
}

Model read_model_folder(const fs::path& folder, std::optional<double> params_b) {
  const FileSizes sizes = gguf_sizes_in(folder);
  std::vector<ModelFile> files = model_files_among(sizes);
  const fs::path config = folder / "config.json";
  if (!files.empty() && !fs::exists(config))
    return read_gguf_folder(folder, sizes, std::move(files));
  const Model named = model_named(fs::weakly_canonical(folder).filename().string());
  if (!fs::exists(config)) {
    if (named.params_b || params_b) return with_names({}, named, "its folder has no config.json");
    throw unreadable_input(folder.string() + " has no config.json",
                           "Name a model's folder, or give its size with --params-b.");
  }
  const auto document = parse_model_config(read_text(config));
  // The strict reader says where a damaged file goes wrong.
  auto read = model_from_config(document ? *document : read_document(config));
  const std::string why_unread = "its config.json does not describe a language model";
  if (const auto tensors_b = count_safetensors(folder)) {
    if (!read) read = Model{.why_unread = why_unread};
    check_count(*read, *tensors_b);
  }
  Model model = with_names(std::move(read), named, why_unread);
  if (document && files.empty()) model.stored_format = format_in_config(*document);
  attach_files(model, std::move(files), false);
  return model;
}

// Models on the hub.

bool names_gguf_files(const HubModelId& id) {
  return id.file || id.precision || contains(lower(id.repository), "gguf");
}

/// The id to look up, unless the name is no id or the table has the publisher's own model.
std::optional<HubModelId> id_to_look_up(const std::string& name, const Model& named) {
  auto id = HubModelId::parse(name);
  if (!id || !contains(id->repository, "/")) return std::nullopt;
  if (id->precision && lower(*id->precision) == "latest") id->precision.reset();
  // "OWNER/NAME:8b" is a tag in Ollama's own library.
  if (id->precision && precision_in_name(*id->precision).empty()) return std::nullopt;
  const std::string repository = lower(id->repository);
  const std::string owner = repository.substr(0, repository.find('/') + 1);

  const bool is_listed = lower(named.hub_id).starts_with(owner) && !contains(name, "@");
  return is_listed && !names_gguf_files(*id) ? std::nullopt : id;
}

ModelDescription find_description(const HubModelId& id, const ModelSources& sources) {
  auto saved = saved_description(id, *sources.env);
  if (saved && (saved->failure.empty() || !sources.ask_hub)) return std::move(*saved);
  const auto snapshot = saved ? std::nullopt : downloaded_snapshot(id, *sources.env);
  std::error_code absent;
  if (snapshot && !names_gguf_files(id) && fs::is_regular_file(*snapshot / "config.json", absent))
    return {.config = read_bytes(*snapshot / "config.json"), .has_checkpoint = true};
  if (!sources.ask_hub)
    return {.failure =
                "only `ecocompute advise` looks models up on Hugging Face, and it has not looked "
                "up this one"};
  ModelDescription asked = sources.ask_hub(id);
  return saved && asked.gguf_sizes.empty() && asked.config.empty() ? std::move(*saved) : asked;
}

/// Where the id names a file or a format, only that and the baseline's file remain.
std::vector<ModelFile> asked_files(const HubModelId& id, const ModelDescription& description) {
  std::vector<ModelFile> files = model_files_among(description.gguf_sizes, id.file);
  for (ModelFile& file : files) {
    if (file.precision.empty() && description.header && file.name == description.header_of)
      settle_format(file, description.header->weights);
  }
  if (description.gguf_sizes.empty() || (!id.file && !id.precision)) return files;
  const auto is_asked = [&](const ModelFile& file) {
    return id.file ? file.name == parts_of_split_gguf(*id.file).front()
                   : names_precision(file.name, *id.precision);
  };
  auto asked =
      std::ranges::find(files, precision_in_name(id.precision.value_or("")), &ModelFile::precision);
  if (id.file || asked == files.end()) asked = std::ranges::find_if(files, is_asked);
  if (asked == files.end()) {
    std::vector<std::string> formats;
    for (const ModelFile& file : model_files_among(description.gguf_sizes))
      formats.push_back(file.precision.name);
    throw usage_error(fmt::format("{} has no GGUF file for {}", id.repository,
                                  printable(id.file.value_or(id.precision.value_or("")))),
                      fmt::format("It has {}.", fmt::join(formats, ", ")));
  }
  std::erase_if(files, [kept = asked->name](const ModelFile& file) {
    return file.name != kept && !file.precision.is_16_bit();
  });
  return files;
}

Model read_hub_model(const HubModelId& id, const Model& named,
                     const ModelDescription& description) {
  std::optional<Model> read;
  std::string stored_format;
  std::string why_unread = description.failure.empty()
                               ? "its config.json does not describe a language model"
                               : description.failure;
  if (description.header) {
    read = model_from_gguf(*description.header);
  } else if (const auto document = parse_model_config(description.config)) {
    read = model_from_config(*document);
    if (description.gguf_sizes.empty()) stored_format = format_in_config(*document);
  } else if (!description.config.empty()) {
    why_unread = "its config.json is damaged";
  }
  Model model = with_names(std::move(read), named, why_unread);
  model.stored_format = std::move(stored_format);
  attach_files(model, asked_files(id, description),
               !description.has_checkpoint || id.file || id.precision);
  return model;
}

Model find_model(const std::string& name, std::optional<double> params_b,
                 const ModelSources& sources) {
  std::error_code absent;
  if (sources.reads_paths && fs::is_directory(name, absent))
    return read_model_folder(name, params_b);
  if (sources.reads_paths && fs::is_regular_file(name, absent)) {
    const fs::path path = fs::absolute(name);
    return path.filename() == "config.json" ? read_model_folder(path.parent_path(), params_b)
                                            : read_model_gguf(path);
  }
  Model named = model_named(name);
  const auto id = sources.env ? id_to_look_up(name, named) : std::nullopt;
  // A mistyped path is nothing to tell the hub.
  if (!id || (sources.reads_paths && fs::exists(name.substr(0, name.find('/')), absent)))
    return named;
  return read_hub_model(*id, model_named(id->file.value_or(id->repository)),
                        find_description(*id, sources));
}

}  // namespace

Model inspect_model(const std::string& name, std::optional<double> params_b,
                    const ModelSources& sources) {
  Model model = find_model(name, params_b, sources);
  if (!model.key.empty() || model.counted || contains(name, "/")) model.name = name;
  return params_b ? model.at_size(*params_b) : model;
}

}  // namespace ecocompute
