#include "engine/llama/model_files.hpp"

#include <algorithm>
#include <array>

#include "catalog/gguf_file.hpp"
#include "catalog/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

/// Whether a GGUF file only accompanies a model, as a draft head, a projector or an importance
/// matrix does. The marks are those that llama.cpp skips. Letter case matters: "MTP" is in the
/// names of whole models.
bool is_companion(const std::string& name) {
  constexpr std::array marks{"mtp-", "eagle3-", "dflash-", "dspark-", "imatrix"};
  return contains(lower(name), "mmproj") ||
         std::ranges::any_of(marks, [&](const char* mark) { return contains(name, mark); });
}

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

std::vector<std::string> gguf_models(const std::vector<std::string>& files) {
  return files_where(files, [](const std::string& file) {
    const std::string name = fs::path(file).filename();
    return lower(name).ends_with(".gguf") && !name.starts_with('.') && !is_companion(name) &&
           parts_of_split_gguf(file).front() == file;
  });
}

bool names_precision(const std::string& file, const std::string& precision) {
  const auto joined = [](const std::string& name) {
    return replace_all(replace_all(lower(name), ".", "-"), "ud-", "ud_");
  };
  const auto wanted = Precision(precision).gguf_format();
  for (const std::string& word : split(joined(fs::path(file).filename()), '-')) {
    // Also each ending after an underscore, as in "model_q4_0" and "UD-IQ2_M".
    for (std::size_t at = 0; at != std::string::npos; at = word.find('_', at + 1)) {
      const std::string ending = word.substr(at == 0 ? 0 : at + 1);
      if (ending == joined(precision) || (wanted && Precision(ending).gguf_format() == wanted))
        return true;
    }
  }
  return false;
}

}  // namespace ecocompute
