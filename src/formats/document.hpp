// The one reader of structured text that users hand us: JSON or YAML, however it was saved.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file/files.hpp"
#include "base/json.hpp"

namespace ecocompute {

/// Limits on what is read. They are far above real use: a report has 5 kB and 200 values, and is 5
/// levels deep.
namespace document_limits {
inline constexpr std::size_t kJsonBytes = 16'000'000;
/// The limit for YAML is lower, as the library may need some hundred times the text's size in
/// memory.
inline constexpr std::size_t kYamlBytes = 250'000;
inline constexpr std::size_t kDepth = 64;
inline constexpr std::size_t kValues = 500'000;
inline constexpr std::size_t kKeysInObject = 10'000;
inline constexpr std::size_t kAliases = 1'000;

/// A session.json may be eight times as large, which holds the most runs that a plan may ask for.
inline std::size_t limit_scale(std::string_view name) {
  return name.ends_with("session.json") ? 8 : 1;
}
}  // namespace document_limits

/// `detect` takes text that begins with { or [ for JSON, and all else for YAML.
enum class Syntax { detect, json, yaml };

struct Document {
  /// Where a key or list item of a YAML text stands.
  struct Place {
    /// Index of the enclosing place; -1 at the top.
    int parent = -1;
    std::string key;
    int line = 0;
  };

  /// The parsed content. Every number in it is finite.
  Json value;
  /// What sets it apart from JSON in plain UTF-8, such as "YAML"; empty if nothing does.
  std::string saved_as;
  std::vector<Place> places;

  /// The line, from 1, of a YAML key or item such as "matrix/model/0"; for a path that is not
  /// there, that of its nearest parent. Nothing for JSON.
  std::optional<int> find_line(std::string_view path) const;
};

/// Throws unreadable_input, naming `origin`, for text that is unparsable or past a limit, or that
/// gives one key two different values.
Document parse_document(std::string_view bytes, std::string_view origin,
                        Syntax syntax = Syntax::detect);

/// The syntax that the file's extension implies, in any letter case. It is `detect` for an
/// extension other than .json, .yaml or .yml.
Syntax syntax_by_extension(const fs::path& path);

/// Like parse_document, and throws the same for a file that is missing.
Document open_document(const fs::path& path);

/// Like open_document, but returns only the parsed value.
Json read_document(const fs::path& path);

// Turns a parser's events into a JSON value, and stops it at the first limit that it passes.

/// Every call may throw unreadable_input, with a cause that does not name the file.
class DocumentBuilder {
 public:
  DocumentBuilder() = default;
  /// Allows `scale` times the usual values and text.
  explicit DocumentBuilder(std::size_t scale) : scale_(scale) {}

  void open_object() { open(true); }
  void open_array() { open(false); }
  /// With `merge`, the value is a YAML merge: it supplies the keys that the object lacks.
  void key(std::string name, bool merge = false);
  void scalar(Json value);
  void close();

  Json take() { return std::move(root_); }

 private:
  using Member = std::pair<std::string, Json>;

  /// Members wait here until their object closes: growing a Json object copies all it holds.
  struct Open {
    bool is_object = false;
    std::vector<Member> members;
    Json::array_t items;
    bool merging = false;
  };

  void open(bool is_object);
  void count(std::size_t values, std::size_t text_bytes);
  void place(Json value);
  static Json finish_object(Open& object);

  std::vector<Open> open_;
  Json root_;
  std::size_t scale_ = 1;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace ecocompute
