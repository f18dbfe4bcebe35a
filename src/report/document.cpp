#include "report/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/text_file.hpp"
#include "report/document_builder.hpp"
#include "report/excerpt.hpp"
#include "report/yaml_document.hpp"

namespace ecocompute {
namespace {

/// A remedy for the usual mistakes in JSON, chosen by the text around the `position`th byte, at
/// which the parser gave up.
const char* json_remedy(std::string_view text, std::size_t position) {
  if (position > text.size()) return "It is cut short: copy or write it again.";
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
  const std::string encoding = encoding_of(bytes);
  if (encoding == kWindows1252) return "Windows-1252";
  if (encoding != kUtf8) return "UTF-16";
  return bytes.starts_with(kByteOrderMark) ? "UTF-8 with a byte-order mark" : "";
}

}  // namespace

std::optional<int> Document::line_of(std::string_view path) const {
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
    Document document = parse_json(text, document_limits::scale_for(origin));
    document.saved_as = fenced ? "a block of Markdown" : unusual_encoding(bytes);
    return document;
  } catch (const Error& error) {
    throw unreadable_input(fmt::format("cannot read {}: {}", origin, error.what()), error.remedy());
  }
}

Syntax syntax_of(const fs::path& path) {
  const std::string extension = lower(path.extension().string());
  if (extension == ".json") return Syntax::json;
  return extension == ".yaml" || extension == ".yml" ? Syntax::yaml : Syntax::detect;
}

Document open_document(const fs::path& path) {
  return parse_document(
      read_bytes(path, document_limits::scale_for(path.string()) * document_limits::kJsonBytes),
      path.string(), syntax_of(path));
}

Json read_document(const fs::path& path) { return open_document(path).value; }

}  // namespace ecocompute
