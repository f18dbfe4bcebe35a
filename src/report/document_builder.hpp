// Turns a parser's events into a JSON value, and stops it at the first limit that it passes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/json.hpp"

namespace ecocompute {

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
