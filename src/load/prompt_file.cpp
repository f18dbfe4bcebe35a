#include "load/prompt_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/csv/csv_table.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/chat_forms.hpp"
#include "engine/foreign_json.hpp"
#include "load/chat_record.hpp"

namespace ecocompute {
namespace {

constexpr const char* kPromptForms =
    "A file of prompts is plain text with a prompt on each line, or else JSON lines or a CSV table "
    "with `prompt`, `question` or `messages`, and optionally `answer` or `expected`.";
constexpr std::size_t kMostUnusedKeys = 8;
/// A table's header is looked for in so much of its beginning.
constexpr std::size_t kBytesWithHeader = 65'536;
/// No record of prompts has nearly so many. The parser's time grows with their square.
constexpr std::size_t kMostKeysInRecord = 20'000;

/// How far the JSON value at the start of `text` reaches, judging by its brackets and quotes alone.
struct JsonExtent {
  explicit JsonExtent(std::string_view text) {
    int depth = 0;
    bool in_string = false;
    while (bytes < text.size()) {
      const char c = text[bytes++];
      if (in_string && c == '\n') return;
      if (in_string && c == '\\') bytes = std::min(bytes + 1, text.size());
      if (c == '"') in_string = !in_string;
      if (in_string) continue;
      keys += c == ':' ? 1 : 0;
      depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
      if (depth <= 0) return;
    }
  }

  std::size_t bytes = 0;
  std::size_t keys = 0;
};

std::string_view first_line(std::string_view text) {
  text = trim(text);
  return take_until(text, '\n');
}

/// A prompt may begin with a bracket too, as "[INST]" and "{name}, hello" do.
bool looks_like_json(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view rest = trim(text.substr(1));
  return rest.empty() || contains("\"'{]", rest.substr(0, 1));
}

std::vector<CsvColumn> prompt_columns(const std::string& asked, bool needs_answer = false) {
  const auto column = [](std::string name, bool required, std::vector<std::string> aliases) {
    return CsvColumn{.name = std::move(name),
                     .kind = CsvColumn::Kind::prose,
                     .required = required,
                     .aliases = std::move(aliases),
                     .may_be_empty = true};
  };
  return {asked == "prompt" ? column(asked, true, {"question", "prompts", "questions"})
                            : column(asked, true, {"body.messages"}),
          column("expected", needs_answer, {"answer", "expected answer", "answers"})};
}

/// The column that holds the prompts, if the text is a table. A line of plain text may begin with
/// "Question," too, so a file that is not named as a table needs a header that is no sentence.
std::optional<std::string> column_of_prompts(std::string_view text, bool is_named_table) {
  text = text.substr(0, kBytesWithHeader);
  const std::string_view first = first_line(text);
  const bool may_be_header = !contains(first, "?") && !contains(first, ", ");
  for (const char* asked : {"messages", "prompt"}) {
    if (is_named_table
            ? CsvTable::has_header(text, prompt_columns(asked))
            : CsvTable::has_header(text, prompt_columns(asked, true)) ||
                  (may_be_header && CsvTable::has_header(first, prompt_columns(asked)))) {
      return asked;
    }
  }
  return std::nullopt;
}

class PromptReader {
 public:
  explicit PromptReader(const fs::path& origin)
      : origin_(origin.string()),
        extension_(lower(origin.extension().string())),
        file_{.facts = {.name = origin.filename().string()}} {}

  PromptFile read(std::string_view text) && {
    if (trim(text).empty()) throw unreadable_input(origin_ + " is empty", kPromptForms);
    const std::string json = without_remarks(text);
    const bool is_named_table = is_one_of(extension_, {".csv", ".tsv"});
    const bool is_json = looks_like_json(json);
    if (const auto column = is_json ? std::nullopt : column_of_prompts(text, is_named_table)) {
      read_table(text, *column);
    } else if (is_json || is_one_of(extension_, {".json", ".jsonl", ".ndjson"})) {
      read_json(json);
    } else if (is_named_table) {
      throw fault("no column is headed prompt, question or messages");
    } else {
      read_lines(text);
    }
    if (file_.prompts.empty()) throw invalid_input(origin_ + " holds no prompt", kPromptForms);
    sum_up();
    return std::move(file_);
  }

 private:
  Error fault(const std::string& cause, std::string remedy = kPromptForms) const {
    return invalid_input(fmt::format("{}, line {}: {}", origin_, line_, cause), std::move(remedy));
  }

  void add(Chat chat, std::optional<std::string> expected = {}) {
    if (file_.prompts.size() == kMostPrompts) {
      throw fault(fmt::format("a file may hold at most {} prompts", kMostPrompts),
                  "Take a sample of them: a few hundred are enough for most comparisons.");
    }
    if (chat_bytes(chat) > kLongestPrompt) {
      throw fault("the prompt is longer than the limit of " + format_bytes(kLongestPrompt),
                  "Shorten it, or remove it.");
    }
    // An engine may take it for the end of the text.
    if (std::ranges::any_of(chat,
                            [](const auto& each) { return contains(each.content, {"\0", 1}); }))
      throw fault("the prompt holds a NUL character", R"(Remove the \u0000.)");
    if (trim(chat.back().content).empty())
      throw fault("the prompt is empty", "Fill it in, or remove it.");
    file_.prompts.push_back({std::move(chat), std::move(expected), line_});
  }

  static Chat asked_by_user(std::string_view text) { return {{"user", std::string(text)}}; }

  void read_lines(std::string_view text) {
    for (; !text.empty(); ++line_) {
      std::string_view line = take_until(text, '\n');
      if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      line = trim(line);
      if (!line.empty()) add(asked_by_user(line));
      // JSON below a title must not be asked as text.
      if (line.starts_with('{') && chat_in(parse_record(line))) {
        throw fault("this line is a JSON record, but the file begins as plain text",
                    "Remove the lines above it, or put # before them.");
      }
    }
  }

  void read_table(std::string_view text, const std::string& column) {
    const CsvTable table(text, origin_, prompt_columns(column));
    for (const std::string& heading : table.ignored_headings()) note_unused(heading);
    for (const CsvTable::Row& row : table.rows()) {
      line_ = row.line();
      // "None" and "n/a" can be answers, although they mean nothing in other tables.
      const auto cell = [&](const std::string& name) {
        return row.text(name).value_or(std::string(row.typed(name)));
      };
      add(column == "prompt" ? asked_by_user(cell(column))
                             : chat_from(parse_record(cell(column)), column),
          expectation_from(cell("expected")));
    }
  }

  /// The records may stand on a line each, be spread over lines, or be the items of one array.
  void read_json(std::string_view text) {
    const bool is_array = trim(text).starts_with('[');
    int open_arrays = 0;
    while (!text.empty()) {
      std::size_t bytes = 1;
      if (text.starts_with(kByteOrderMark)) {
        bytes = kByteOrderMark.size();
      } else if (is_array && text[0] == (open_arrays == 0 ? '[' : ']')) {
        open_arrays = 1 - open_arrays;
      } else if (!contains(" \t\n,", text.substr(0, 1))) {
        bytes = JsonExtent(text).bytes;
        read_record(parse_record(text.substr(0, bytes)), text[0]);
      }
      line_ += static_cast<std::size_t>(std::ranges::count(text.substr(0, bytes), '\n'));
      text.remove_prefix(bytes);
    }
    if (open_arrays > 0) throw fault("the array is never closed", "Check that the file is whole.");
  }

  /// Gives a discarded value for what is not JSON.
  static Json parse_record(std::string_view text) {
    const bool is_absurd =
        nests_too_deeply(text) || JsonExtent(trim(text)).keys > kMostKeysInRecord;
    return Json::parse(is_absurd ? "" : text, nullptr, false);
  }

  void read_record(const Json& record, char opening) {
    if (record.is_string()) return add(asked_by_user(record.get<std::string>()));
    if (record.is_discarded() && (opening == '{' || opening == '"')) {
      throw fault("it is not valid JSON, or is cut off",
                  "Keys and texts need double quotes, a line break in a text is \\n, a missing "
                  "value is null and not NaN, and no comma may stand before a closing bracket.");
    }
    if (!record.is_object()) throw fault("it is not a JSON object");
    Json fields = with_lower_case_keys(record);
    const auto key = chat_in(fields);
    if (!key) throw fault("it has no prompt, question, messages or body.messages");
    const char* answer = find(fields, "expected").is_null() ? "answer" : "expected";
    const Json& asked = request_field(fields, key->c_str());
    add(asked.is_string() && is_one_of(*key, {"prompt", "question"})
            ? asked_by_user(asked.get<std::string>())
            : chat_from(asked, *key),
        expectation_from(find(fields, answer)));
    if (const Json& body = find(fields, "body"); body.is_object()) {
      for (const auto& [name, value] : body.items()) {
        if (name != *key && !value.is_null()) note_unused("body." + name);
      }
    }
    for (const std::string& used : {*key, std::string(answer), std::string("body")})
      fields.erase(used);
    for (const auto& [name, value] : fields.items()) {
      if (!value.is_null()) note_unused(name);
    }
  }

  static Json with_lower_case_keys(const Json& record) {
    Json fields = Json::object();
    for (const auto& [key, value] : record.items()) fields[lower(trim(key))] = value;
    return fields;
  }

  /// The key under which a record has its prompt.
  static std::optional<std::string> chat_in(const Json& record) {
    for (const char* key : {"messages", "prompt", "question", "conversations", "conversation"}) {
      if (!request_field(record, key).is_null()) return key;
    }
    return std::nullopt;
  }

  Chat chat_from(const Json& messages, const std::string& key) {
    using enum Turn::Speaker;
    if (!messages.is_array() || !std::ranges::all_of(messages, &Json::is_object)) {
      throw fault(
          fmt::format("{} is {} a list of messages", key,
                      is_one_of(key, {"prompt", "question"}) ? "neither a text nor" : "not"),
          R"(A list of messages looks like [{"role": "user", "content": "Hello"}].)");
    }
    std::vector<Turn> turns = read_turns(messages);
    for (const Turn& turn : turns) {
      if (turn.speaker != model || is_one_of(turn.role, {"", "assistant", "gpt", "chatgpt", "model",
                                                         "ai", "bot", "bard", "bing"}))
        continue;
      throw fault(fmt::format("a message has the unknown role '{}'", excerpt(turn.role, 20)),
                  "The roles are system, user and assistant.");
    }
    if (!turns.empty() && turns.back().speaker == model) {
      turns.pop_back();
      ++finished_chats_;
    }
    if (turns.empty() || turns.back().speaker != user)
      throw fault("its messages do not end with one from the user", "Add one, or remove the chat.");
    Chat chat;
    for (Turn& turn : turns) {
      if (turn.speaker == tool || turn.has_other_parts) {
        throw fault(
            "its messages hold a tool's result, an image or something else that is not text",
            "Keep only text messages from the system, the user and the assistant.");
      }
      const char* role = turn.speaker == user    ? "user"
                         : turn.speaker == model ? "assistant"
                                                 : "system";
      chat.push_back({role, std::move(turn.text)});
    }
    return chat;
  }

  std::optional<std::string> expectation_from(const Json& value) const {
    if (value.is_structured()) {
      throw fault("the expected answer is a list or an object",
                  "Give one number, or one text that a correct reply contains.");
    }
    if (value.is_null()) return std::nullopt;
    const std::string text(trim(value.is_string() ? value.get<std::string>() : value.dump()));
    return text.empty() ? std::nullopt : std::optional(text);
  }

  void note_unused(const std::string& key) {
    if (unused_keys_.size() < kMostUnusedKeys) unused_keys_.insert(excerpt(key, 40));
  }

  void sum_up() {
    PromptFacts& facts = file_.facts;
    Sha256 digest;
    for (const Prompt& prompt : file_.prompts) {
      Json line = Json::array({Json(prompt.expected)});
      for (const auto& [role, content] : prompt.chat) line.push_back(role + ":" + content);
      digest.add(to_line(line));
      ++facts.count;
      facts.expected += prompt.expected ? 1 : 0;
    }
    facts.sha256 = digest.finish();
    if (!unused_keys_.empty()) {
      file_.notes.push_back(fmt::format("These fields of {} are not used: {}.", facts.name,
                                        fmt::join(unused_keys_, ", ")));
    }
    if (finished_chats_ > 0) {
      file_.notes.push_back(fmt::format(
          "In {} of the chats, the last message is the assistant's. It is left out so that the "
          "model answers in its place, and it is not taken as the expected answer.",
          finished_chats_));
    }
  }

  std::string origin_;
  std::string extension_;
  PromptFile file_;
  /// The line that is being read.
  std::size_t line_ = 1;
  std::set<std::string> unused_keys_;
  std::size_t finished_chats_ = 0;
};

}  // namespace

PromptFile read_prompts(const fs::path& path) {
  return parse_prompts(read_text(path, kLargestPromptFile), path);
}

PromptFile parse_prompts(std::string_view text, const fs::path& origin) {
  return PromptReader(origin).read(text);
}

}  // namespace ecocompute
