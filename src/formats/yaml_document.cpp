#include "formats/yaml_document.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <charconv>
#include <cstdint>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "formats/document.hpp"

namespace ecocompute {
namespace {

/// A file may hold one YAML document with content, and empty ones from stray `---` lines around it.
constexpr int kMostDocuments = 8;

template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Json typed_scalar(const std::string& text) {
  const std::string word = lower(text);
  if (word == "true" || word == "false") return word == "true";
  if (word == ".nan" || word == ".inf" || word == "-.inf" || word == "+.inf") {
    throw unreadable_input(text + " is not a finite number",
                           "Write null for a figure that is unknown.");
  }
  if (const auto natural = parse_integer<std::uint64_t>(text)) return *natural;
  if (const auto negative = parse_integer<std::int64_t>(text)) return *negative;
  if (const auto number = parse_number(text)) return *number;
  return text;
}

/// Whether a scalar with this tag is text whatever it looks like.
bool is_text_tag(const std::string& tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  if (tag == "?" || tag == "!") return tag == "!";
  const std::string name = tag.starts_with(standard) ? tag.substr(standard.size()) : "";
  if (name == "str" || name == "timestamp") return true;
  if (name == "int" || name == "float" || name == "bool" || name == "map" || name == "seq") {
    return false;
  }
  throw unreadable_input(fmt::format("the tag {} has no meaning here", excerpt(tag)), "Remove it.");
}

/// Keeps the events that it is given, so that an alias can replay them under the same limits.
class YamlEvents : public YAML::EventHandler {
 public:
  int line() const { return line_; }
  Document take() { return {builder_.take(), "YAML", std::move(places_)}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) record(mark, anchor, {Kind::null, "null"});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    line_ = mark.line + 1;
    record(mark, anchor, {is_text_tag(tag) ? Kind::text : Kind::plain, value});
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    record(mark, anchor, {Kind::sequence});
    is_text_tag(tag);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    record(mark, anchor, {Kind::map});
    is_text_tag(tag);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    events_.push_back({Kind::end});
    apply(events_.back());
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    if (++aliases_ > document_limits::kAliases) {
      throw unreadable_input(
          fmt::format("it is past the limit of {} aliases", document_limits::kAliases),
          "Write the values out.");
    }
    const auto start = anchors_.find(anchor);
    if (start == anchors_.end())
      throw unreadable_input("an alias (*name) has no anchor (&name) before it",
                             "Define the anchor, or put the text in quotes.");
    events_.push_back({.kind = Kind::alias, .target = start->second});
    replay(start->second, events_.size() - 1);
  }

 private:
  enum class Kind { null, plain, text, sequence, map, end, alias };

  struct Event {
    Kind kind;
    std::string text;
    std::size_t target = 0;
  };

  struct Open {
    bool is_map = false;
    int place = -1;
    /// In a map, keys are the even ones.
    std::size_t children = 0;
    int child_place = -1;
  };

  void record(const YAML::Mark& mark, YAML::anchor_t anchor, Event event) {
    line_ = mark.line + 1;
    if (open_.empty() && !events_.empty()) {
      throw unreadable_input("a second document begins", "Keep one document in each file.");
    }
    if (anchor != YAML::NullAnchor) anchors_[anchor] = events_.size();
    events_.push_back(std::move(event));
    apply(events_.back());
  }

  /// The value whose first event is `start` must end before `alias`, the event that names it.
  void replay(std::size_t start, std::size_t alias) {
    const std::size_t depth = open_.size();
    ++replaying_;
    for (std::size_t i = start; i == start || open_.size() > depth; ++i) {
      if (i == alias)
        throw unreadable_input("an alias stands inside the value that it names",
                               "Write the value out.");
      if (events_[i].kind == Kind::alias) {
        replay(events_[i].target, i);
      } else {
        apply(events_[i]);
      }
    }
    --replaying_;
  }

  void apply(const Event& event) {
    if (event.kind == Kind::end) {
      builder_.close();
      open_.pop_back();
      return;
    }
    if (open_.empty()) return add_value(event, -1);
    Open& parent = open_.back();
    const std::size_t index = parent.children++;
    if (!parent.is_map) return add_value(event, mark_place(parent, std::to_string(index)));
    if (index % 2 == 1) return add_value(event, parent.child_place);
    if (event.kind == Kind::map || event.kind == Kind::sequence) {
      throw unreadable_input("a key is a list or a mapping", "Put text with brackets in quotes.");
    }
    parent.child_place = mark_place(parent, event.text);
    builder_.key(event.text, event.kind == Kind::plain && event.text == "<<");
  }

  void add_value(const Event& event, int place) {
    if (event.kind == Kind::null) return builder_.scalar(nullptr);
    if (event.kind == Kind::text) return builder_.scalar(event.text);
    if (event.kind == Kind::plain) return builder_.scalar(typed_scalar(event.text));
    if (event.kind == Kind::map) {
      builder_.open_object();
    } else {
      builder_.open_array();
    }
    open_.push_back({.is_map = event.kind == Kind::map, .place = place});
  }

  int mark_place(const Open& parent, const std::string& key) {
    if (replaying_ > 0) return parent.place;
    places_.push_back({parent.place, key, line_});
    return static_cast<int>(places_.size()) - 1;
  }

  DocumentBuilder builder_;
  std::vector<Event> events_;
  std::map<YAML::anchor_t, std::size_t> anchors_;
  std::vector<Open> open_;
  std::vector<Document::Place> places_;
  std::size_t aliases_ = 0;
  int replaying_ = 0;
  int line_ = 1;
};

}  // namespace

Document parse_yaml(const std::string& text) {
  if (text.size() > document_limits::kYamlBytes) {
    throw unreadable_input(
        "it is past the limit of " + format_bytes(document_limits::kYamlBytes) + " for YAML",
        "Check that it is the file you meant; JSON may be larger.");
  }
  std::istringstream stream(text);
  YamlEvents events;
  try {
    YAML::Parser parser(stream);
    // The bound also ends the library's endless run of empty documents at a stray comma.
    for (int documents = 0; parser.HandleNextDocument(events); ++documents) {
      if (documents == kMostDocuments) throw unreadable_input("what follows is not YAML");
    }
  } catch (const YAML::Exception& error) {
    throw unreadable_input(
        fmt::format("it is not YAML: line {}, column {}: {}", error.mark.line + 1,
                    error.mark.column + 1, excerpt(error.msg)),
        "Indent with spaces, and put text with a colon in quotes.");
  } catch (const Error& error) {
    throw unreadable_input(fmt::format("line {}: {}", events.line(), error.what()), error.remedy());
  }
  return events.take();
}

}  // namespace ecocompute
