#include "engine/llama/model_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/precision.hpp"
#include "core/text.hpp"
#include "io/files.hpp"

namespace ecocompute {
namespace {

struct GgufPart {
  std::string stem;
  int number = 1;
  int count = 1;
};

std::optional<GgufPart> as_gguf_part(const std::string& file) {
  constexpr std::size_t length = std::string_view("-00001-of-00002.gguf").size();
  if (file.size() <= length) return std::nullopt;
  const std::string tail = file.substr(file.size() - length);
  const auto number = parse_number(tail.substr(1, 5));
  const auto count = parse_number(tail.substr(10, 5));
  if (!number || !count || *count < 1 ||
      tail != fmt::format("-{:05.0f}-of-{:05.0f}.gguf", *number, *count)) {
    return std::nullopt;
  }
  return GgufPart{file.substr(0, file.size() - length), static_cast<int>(*number),
                  static_cast<int>(*count)};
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
    const std::string name = lower(fs::path(file).filename().string());
    const auto part = as_gguf_part(file);
    return name.ends_with(".gguf") && !name.starts_with('.') && !contains(name, "mmproj") &&
           !name.ends_with("imatrix.gguf") && (!part || part->number == 1);
  });
}

bool names_precision(const std::string& file, const std::string& precision) {
  const auto wanted = find_precision(precision);
  const auto words = split(replace_all(fs::path(file).filename().string(), ".", "-"), '-');
  return std::ranges::any_of(words, [&](const std::string& word) {
    const auto named = find_precision(word);
    return equals_ignoring_case(word, precision) ||
           (named && wanted && named->name == wanted->name);
  });
}

std::vector<std::string> gguf_parts(const std::string& first) {
  const auto part = as_gguf_part(first);
  if (!part) return {first};
  std::vector<std::string> parts;
  for (int number = 1; number <= part->count; ++number) {
    parts.push_back(fmt::format("{}-{:05}-of-{:05}.gguf", part->stem, number, part->count));
  }
  return parts;
}

}  // namespace ecocompute
