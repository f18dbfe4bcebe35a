#include "formats/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/file/text_file.hpp"
#include "base/text.hpp"
#include "formats/yaml_document.hpp"

namespace ecocompute {
namespace {

/// A remedy for the usual mistakes in JSON, chosen by the text around the `position`th byte, at
/// which the parser gave up.
const char* json_remedy(std::string_view text, std::size_t position) {
  if (position > text.size()) return "The file is cut short. Copy or write it again.";
  const std::string_view before = trim(text.substr(0, std::max<std::size_t>(position, 1) - 1));
  const std::string_view here = text.substr(std::max<std::size_t>(position, 1) - 1);
  if (here.starts_with("NaN") || here.starts_with("Inf")) {
    return "JSON has no NaN or Infinity: write null for a figure that is unknown.";
  }
  if (before.ends_with(',') && (here.starts_with('}') || here.starts_with(']'))) {
    return "Remove the comma before the closing bracket.";
  }
  if (here.starts_with('/') || here.starts_with('#')) {
    return "JSON has no comments: remove them, or write the file as YAML.";
  }
  if (here.starts_with('\'') || here.starts_with('\xE2')) return "Use straight double quotes.";
  return "Correct it at that place.";
}

/// nlohmann's SAX interface.
struct JsonEvents {
  std::string_view text;
  DocumentBuilder builder;

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(Json::number_integer_t value) { return scalar(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*text*/) { return scalar(value); }
  bool string(const std::string& value) { return scalar(value); }
  static bool binary(const Json::binary_t& /*never in text*/) { return false; }
  bool end_array() { return end_object(); }

  bool scalar(Json value) {
    builder.scalar(std::move(value));
    return true;
  }
  bool key(const std::string& name) {
    builder.key(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) {
    builder.open_object();
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    builder.open_array();
    return true;
  }
  bool end_object() {
    builder.close();
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) const {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, cause.find("; last read"));
    throw unreadable_input("it is not JSON: " + excerpt(cause, 200), json_remedy(text, position));
  }
};

Document parse_json(const std::string& text, std::size_t scale) {
  JsonEvents events{text, DocumentBuilder(scale)};
  Json::sax_parse(text, &events);
  return {.value = events.builder.take()};
}

/// Empties the lines of a Markdown fence around the whole text. Returns whether there was one.
bool remove_fence(std::string& text) {
  const std::string_view content = trim(text);
  if (!content.starts_with("```") || !content.ends_with("\n```")) return false;
  text.resize(text.rfind("```"));
  const std::size_t start = text.find("```");
  text.erase(start, text.find('\n', start) - start);
  return true;
}

const char* unusual_encoding(std::string_view bytes) {
  const std::string encoding = detect_encoding(bytes);
  if (encoding == kWindows1252) return "Windows-1252";
  if (encoding != kUtf8) return "UTF-16";
  return bytes.starts_with(kByteOrderMark) ? "UTF-8 with a byte-order mark" : "";
}

}  // namespace

std::optional<int> Document::find_line(std::string_view path) const {
  std::optional<int> line;
  int parent = -1;
  for (const std::string& key : split(path, '/')) {
    const auto found = std::ranges::find_if(
        places, [&](const Place& place) { return place.parent == parent && place.key == key; });
    if (found == places.end()) break;
    parent = static_cast<int>(found - places.begin());
    line = found->line;
  }
  return line;
}

Document parse_document(std::string_view bytes, std::string_view origin, Syntax syntax) {
  std::string text = decode_text(bytes, origin);
  const bool fenced = remove_fence(text);
  try {
    const std::string_view content = trim(text);
    if (content.empty()) throw unreadable_input("it is empty", "Copy or write it again.");
    const bool bracketed = content.front() == '{' || content.front() == '[';
    if (syntax == Syntax::yaml || (syntax == Syntax::detect && !bracketed)) {
      Document document = parse_yaml(text);
      // YAML reads any prose or table as one long string.
      if (syntax == Syntax::yaml || !document.value.is_string()) return document;
      throw unreadable_input("it is neither JSON nor YAML", "Check that this is the right file.");
    }
    Document document = parse_json(text, document_limits::limit_scale(origin));
    document.saved_as = fenced ? "a block of Markdown" : unusual_encoding(bytes);
    return document;
  } catch (const Error& error) {
    throw unreadable_input(fmt::format("cannot read {}: {}", origin, error.what()), error.remedy());
  }
}

Syntax syntax_by_extension(const fs::path& path) {
  const std::string extension = lower(path.extension().string());
  if (extension == ".json") return Syntax::json;
  return extension == ".yaml" || extension == ".yml" ? Syntax::yaml : Syntax::detect;
}

Document open_document(const fs::path& path) {
  return parse_document(
      read_bytes(path, document_limits::limit_scale(path.string()) * document_limits::kJsonBytes),
      path.string(), syntax_by_extension(path));
}

Json read_document(const fs::path& path) { return open_document(path).value; }

namespace {

Error past_limit(std::size_t limit, const char* what) {
  return unreadable_input(fmt::format("it is past the limit of {} {}", limit, what),
                          "Check that it is the file you meant.");
}

}  // namespace

void DocumentBuilder::count(std::size_t values, std::size_t text_bytes) {
  values_ += values;
  text_bytes_ += text_bytes;
  if (values_ > scale_ * document_limits::kValues)
    throw past_limit(scale_ * document_limits::kValues, "values");
  // Only aliases can make more text than the file has.
  if (text_bytes_ > scale_ * document_limits::kJsonBytes) {
    throw past_limit(scale_ * document_limits::kJsonBytes, "bytes of text");
  }
}

void DocumentBuilder::open(bool is_object) {
  count(1, 0);
  if (open_.size() == document_limits::kDepth) {
    throw past_limit(document_limits::kDepth, "levels of nesting");
  }
  open_.push_back({.is_object = is_object});
}

void DocumentBuilder::key(std::string name, bool merge) {
  count(0, name.size());
  Open& object = open_.back();
  if (object.members.size() >= document_limits::kKeysInObject) {
    throw past_limit(document_limits::kKeysInObject, "keys in one object");
  }
  object.merging = merge;
  if (!merge) object.members.emplace_back(std::move(name), nullptr);
}

void DocumentBuilder::scalar(Json value) {
  count(1, value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  place(std::move(value));
}

void DocumentBuilder::close() {
  Open& last = open_.back();
  Json value = last.is_object ? finish_object(last) : Json(std::move(last.items));
  open_.pop_back();
  place(std::move(value));
}

void DocumentBuilder::place(Json value) {
  if (open_.empty()) {
    root_ = std::move(value);
    return;
  }
  Open& parent = open_.back();
  if (parent.is_object && !parent.merging) {
    parent.members.back().second = std::move(value);
  } else if (parent.merging && value.is_array()) {
    for (Json& source : value) parent.items.push_back(std::move(source));
  } else {
    parent.items.push_back(std::move(value));
  }
}

Json DocumentBuilder::finish_object(Open& object) {
  std::vector<Member>& members = object.members;
  const std::size_t own = members.size();
  for (Json& source : object.items) {
    if (!source.is_object())
      throw unreadable_input("<< merges something that is not a mapping",
                             "Put a mapping, or the alias of one, after <<.");
    for (auto& [name, value] : source.get_ref<Json::object_t&>()) {
      members.emplace_back(name, std::move(value));
    }
  }
  if (members.size() > document_limits::kKeysInObject) {
    throw past_limit(document_limits::kKeysInObject, "keys in one object");
  }

  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(members[i].first.size(), std::string_view(members[i].first), i);
  });
  std::vector<bool> repeated(members.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    const Member& earlier = members[order[i - 1]];
    const Member& later = members[order[i]];
    if (earlier.first != later.first) continue;
    if (order[i] < own && earlier.second != later.second) {
      throw unreadable_input(
          fmt::format("the key '{}' is given twice, as {} and as {}", excerpt(later.first),
                      json_excerpt(earlier.second), json_excerpt(later.second)),
          "Keep one of them.");
    }
    repeated[order[i]] = true;
  }

  Json::object_t result;
  result.reserve(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!repeated[i])
      result.emplace_back(std::move(members[i].first), std::move(members[i].second));
  }
  return result;
}

}  // namespace ecocompute
