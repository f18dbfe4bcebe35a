#include "catalog/gguf_file.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>

#include "base/text.hpp"

namespace ecocompute {
namespace {

/// Every read past the end, and every absurd length, throws std::ios::failure.
class GgufReader {
 public:
  explicit GgufReader(const fs::path& path) : in_(path, std::ios::binary) {
    in_.exceptions(std::ios::failbit | std::ios::eofbit);
  }

  void add_to(GgufFile& file) {
    require(number(4) == kMagic);
    const std::uint64_t version = number(4);
    require(version == 2 || version == 3);
    const std::uint64_t tensors = number(8);
    const std::uint64_t keys = number(8);
    require(tensors <= kMostEntries && keys <= kMostEntries);
    for (std::uint64_t key = 0; key < keys; ++key) read_key(file);
    for (std::uint64_t tensor = 0; tensor < tensors; ++tensor) read_tensor(file);
  }

 private:
  static constexpr std::uint64_t kMagic = 0x46554747;
  static constexpr std::uint64_t kMostEntries = 1 << 16;
  static constexpr std::uint64_t kLongestValue = 1 << 26;
  static constexpr std::uint64_t kUint32 = 4, kString = 8, kArray = 9;
  /// In bytes, by the type's number.
  static constexpr std::array kSizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

  static void require(bool sound) {
    if (!sound) throw std::ios::failure("not a GGUF file");
  }

  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;  // little-endian, like the file
    in_.read(reinterpret_cast<char*>(&value), bytes);
    return value;
  }

  std::streamsize length(std::uint64_t most) {
    const std::uint64_t value = number(8);
    require(value <= most);
    return static_cast<std::streamsize>(value);
  }

  std::string name() {
    std::string text(static_cast<std::size_t>(length(1024)), '\0');
    in_.read(text.data(), std::ssize(text));
    return text;
  }

  void skip(std::uint64_t type, std::streamsize count) {
    require(type < kSizes.size() && type != kArray);
    if (type != kString) in_.ignore(count * kSizes.at(type));
    for (; type == kString && count > 0; --count) in_.ignore(length(kLongestValue));
  }

  void read_key(GgufFile& file) {
    const std::string key = name();
    const std::uint64_t type = number(4);
    if (type == kArray) {
      const std::uint64_t element = number(4);
      skip(element, length(kLongestValue));
    } else if (type != kUint32) {
      skip(type, 1);
    } else if (const auto value = static_cast<std::uint32_t>(number(4));
               key == "general.file_type") {
      file.weights.declare(value);
    } else {
      file.counts.emplace(key.substr(key.find('.') + 1), value);
    }
  }

  void read_tensor(GgufFile& file) {
    GgufTensor tensor{.name = name(), .weights = 1};
    const std::uint64_t dimensions = number(4);
    require(dimensions >= 1 && dimensions <= 4);
    for (std::uint64_t dimension = 0; dimension < dimensions; ++dimension) {
      const std::int64_t extent = length(std::uint64_t{1} << 32);
      require(static_cast<double>(tensor.weights) * static_cast<double>(extent) < 1e13);
      if (dimension == 0) tensor.row_length = extent;
      tensor.weights *= extent;
    }
    tensor.type = tensor_type_name(static_cast<std::uint32_t>(number(4))).value_or("other");
    number(8);  // where its data lies
    file.weights.tensors.push_back(std::move(tensor));
  }

  std::ifstream in_;
};

}  // namespace

std::vector<std::string> parts_of_split_gguf(const std::string& any_part) {
  constexpr std::size_t length = std::string_view("-00001-of-00002.gguf").size();
  if (any_part.size() <= length) return {any_part};
  const std::string stem = any_part.substr(0, any_part.size() - length);
  const auto name_of = [&](double part, double count) {
    return fmt::format("{}-{:05.0f}-of-{:05.0f}.gguf", stem, part, count);
  };
  const double part = parse_number(any_part.substr(stem.size() + 1, 5)).value_or(0);
  const double count = parse_number(any_part.substr(stem.size() + 10, 5)).value_or(0);
  if (count < 1 || any_part != name_of(part, count)) return {any_part};
  std::vector<std::string> parts;
  for (int each = 1; each <= count; ++each) parts.push_back(name_of(each, count));
  return parts;
}

std::optional<GgufFile> read_gguf_file(const fs::path& path) {
  GgufFile file;
  try {
    for (const std::string& part : parts_of_split_gguf(path)) {
      if (std::error_code absent; !fs::is_regular_file(part, absent)) return std::nullopt;
      GgufReader(part).add_to(file);
    }
  } catch (const std::ios::failure&) {
    return std::nullopt;
  }
  return file.weights.count() > 0 ? std::optional(std::move(file)) : std::nullopt;
}

}  // namespace ecocompute
