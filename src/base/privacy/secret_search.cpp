#include "base/privacy/secret_search.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kShortestKey = 8;
constexpr std::size_t kNowhere = std::string_view::npos;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_in_variable(char c) { return is_alphanumeric(c) || c == '_'; }
bool is_in_name(char c) { return is_in_variable(c) || c == '-' || c == '.'; }
bool is_char_in(char c, std::string_view set) { return set.find(c) != kNowhere; }

/// `list` has a space between its words, and at both ends.
bool is_listed(std::string_view word, std::string_view list) {
  return !word.empty() && contains(list, " " + std::string(word) + " ");
}

/// "hf" and "token", of HF_TOKEN_2, --hf-token or hfToken.
std::vector<std::string> words_in_name(std::string_view name) {
  std::string spaced;
  for (const char c : name) {
    const bool hump = c >= 'A' && c <= 'Z' && !spaced.empty() && spaced.back() >= 'a';
    if (hump) spaced += ' ';
    spaced += std::isalpha(static_cast<unsigned char>(c)) != 0 ? c : ' ';
  }
  return split(lower(spaced), ' ');
}

enum class Secrecy { none, if_long, sure };

Secrecy secrecy_of_last_word(const std::vector<std::string>& words) {
  if (words.empty()) return Secrecy::none;
  const std::string& last = words.back();
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (last.ends_with("password") || last.ends_with("secret") || last.ends_with("apikey") ||
      is_listed(last, " passwd passphrase passcode pass pw authorization ")) {
    return Secrecy::sure;
  }
  constexpr std::string_view of_access = " api access secret auth master admin ";
  if (last.ends_with("key") && is_listed(last.substr(0, last.size() - 3), of_access))
    return Secrecy::sure;
  if (is_listed(last, " key keys tokens ") && is_listed(before, of_access)) return Secrecy::sure;
  if (last == "key" || last == "keys") {
    const bool is_field = is_listed(
        before, " sort cache type input output prompt text answer column dataset field public ");
    return is_field || last == "keys" ? Secrecy::none : Secrecy::if_long;
  }
  if (last.ends_with("token")) {
    const bool of_text =
        is_listed(before,
                  " eos bos eot pad unk sep cls mask stop start end special image "
                  "think per first last next new max min num prompt input output ");
    return of_text ? Secrecy::none : Secrecy::sure;
  }
  if (last == "pwd") return Secrecy::sure;
  return is_listed(last, " auth bearer cookie credential credentials pat sig signature ")
             ? Secrecy::if_long
             : Secrecy::none;
}

Secrecy secrecy_of_name(std::string_view name) {
  if (name.starts_with(kSecretVariablePrefix)) return Secrecy::sure;
  if (name == "PWD") return Secrecy::none;
  std::vector<std::string> words = words_in_name(name);
  const Secrecy secrecy = secrecy_of_last_word(words);
  if (secrecy != Secrecy::none || words.size() < 2) return secrecy;
  // One more word may tell two keys apart, as in API_KEY_PROD, or say where the key is kept.
  if (is_listed(words.back(),
                " file path dir folder name id env var header url uri endpoint type mode cmd "
                "command helper length limit timeout expiry ")) {
    return Secrecy::none;
  }
  words.pop_back();
  const bool counts_text =
      words.back().ends_with("token") &&
      (words.size() < 2 || !is_listed(words[words.size() - 2], " hf hub api access auth github "));
  return !counts_text && words.back() != "pass" && secrecy_of_last_word(words) == Secrecy::sure
             ? Secrecy::if_long
             : Secrecy::none;
}

/// The keys of OpenAI and its like, Hugging Face, GitHub, GitLab and NVIDIA.
bool has_shape_of_key(std::string_view word) {
  if (word.starts_with("hf_"))
    return word.size() >= 23 && std::ranges::all_of(word.substr(3), is_alphanumeric);
  return word.size() >= 16 &&
         std::ranges::any_of(std::array{"sk-", "ghp_", "ghs_", "github_pat_", "glpat-", "nvapi-"},
                             [&](const char* start) { return word.starts_with(start); });
}

/// Whether the word has a model's size in it, as "llama-3-8b-instruct" does.
bool names_model_size(std::string_view word) {
  return std::ranges::any_of(split(lower(word), '-'), [](const std::string& part) {
    return part.size() <= 4 && is_char_in(part.back(), "bm") &&
           parse_number(part.substr(0, part.size() - 1));
  });
}

/// Flags that take a secret, although their names do not say so.
struct ProgramFlags {
  std::string_view programs;
  std::string_view flags;
};

constexpr std::array<ProgramFlags, 9> kFlagsOfPrograms{{
    {" curl ", " -u -U --user --proxy-user -b "},
    {" http https xh redis-cli ", " -a "},
    {" ipmitool ipmiutil ", " -P -k -y "},
    {" ipmi-dcmi ipmi-sensors ipmi-oem ", " -p -k "},
    {" sshpass racadm redfishtool ilorest login ", " -p "},
    {" mosquitto_sub mosquitto_rr ", " -P "},
    {" snmpget snmpwalk snmpbulkget snmpbulkwalk ", " -c -A -X "},
    {" llama-server llama-cli llama-bench llama-completion ", " -hft "},
    {" influx ", " -t "},
}};

class SecretSearch {
 public:
  /// Without a `command`, the text is read as if all of it stood in quotes.
  SecretSearch(std::string_view text, const ShellLine* command) : text_(text), command_(command) {}

  std::vector<SecretPlace> run() {
    for (std::size_t at = 0; at < text_.size();) {
      if (is_char_in(text_[at], ";|\n") && ends_word(at)) program_ = nullptr;
      const std::size_t end = skip(at, is_in_name);
      if (end > at) examine(at, end);
      at = std::max({at + 1, end, found_.empty() ? 0 : found_.back().end});
    }
    return std::move(found_);
  }

 private:
  char char_at(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  bool ends_word(std::size_t at) const {
    return at >= text_.size() || (command_ != nullptr && command_->ends_word(at));
  }
  bool expands(std::size_t at) const {
    return command_ != nullptr && at < text_.size() && command_->expands(at);
  }
  std::size_t skip(std::size_t at, auto belongs) const {
    while (at < text_.size() && belongs(text_[at])) ++at;
    return at;
  }
  std::size_t skip_any(std::size_t at, std::string_view set) const {
    return std::min(text_.find_first_not_of(set, at), text_.size());
  }

  void examine(std::size_t begin, std::size_t end) {
    std::string_view name = text_.substr(begin, end - begin);
    const char before = char_at(begin - 1);
    if (before == '$' || (before == '{' && char_at(begin - 2) == '$')) {
      const auto reference = reference_at(begin - (before == '$' ? 1 : 2));
      if (reference && secrecy_of_name(reference->variable) == Secrecy::sure)
        found_.push_back(*reference);
      return;
    }
    if (text_.substr(end).starts_with("://")) return take_password_in_url(end + 3);
    if (name.starts_with('-') && take_flag_of_program(begin, name)) return;
    if (before != '/' && take_named_value(begin, end)) return;
    const auto* program = std::ranges::find_if(
        kFlagsOfPrograms, [&](const ProgramFlags& each) { return is_listed(name, each.programs); });
    if (program != kFlagsOfPrograms.end()) program_ = program;
    // sshpass runs another program, whose -p is a port.
    if (name == "ssh") program_ = nullptr;
    name = name.substr(0, name.find('.'));
    if (before != '/' && has_shape_of_key(name)) add(begin, begin + name.size(), "key");
  }

  /// $NAME or ${NAME}, if the shell expands it here.
  std::optional<SecretPlace> reference_at(std::size_t at) const {
    if (!expands(at) || text_[at] != '$') return std::nullopt;
    const std::size_t brace = char_at(at + 1) == '{' ? 1 : 0;
    const std::size_t begin = at + 1 + brace;
    const std::size_t end = skip(begin, is_in_variable);
    if (end == begin || std::isdigit(static_cast<unsigned char>(text_[begin])) != 0 ||
        (brace == 1 && char_at(end) != '}')) {
      return std::nullopt;
    }
    return SecretPlace{at, end + brace, std::string(text_.substr(begin, end - begin)), true};
  }

  void add(std::size_t begin, std::size_t end, std::string_view name) {
    if (const auto reference = reference_at(begin)) return found_.push_back(*reference);
    std::size_t typed_end = begin;
    while (typed_end < end && !expands(typed_end)) ++typed_end;
    if (typed_end == begin) return;
    std::string variable(name.substr(std::min(name.find_first_not_of('-'), name.size())));
    std::ranges::replace_if(variable, [](char c) { return !is_in_variable(c); }, '_');
    const bool is_variable = name == upper(variable) && char_at(begin - 1) == '=' && name[0] >= 'A';
    found_.push_back(
        {begin, typed_end,
         is_variable ? variable : std::string(kSecretVariablePrefix) + upper(variable)});
  }

  struct Stretch {
    std::size_t begin;
    std::size_t end;
  };

  /// The value that starts at `at`, for the name that starts at `name`.
  Stretch value_at(std::size_t name, std::size_t at) const {
    std::size_t word_end = at;
    while (command_ != nullptr && !ends_word(word_end)) ++word_end;
    const std::string_view rest = text_.substr(at, word_end - at);
    const bool starts_word = name == 0 || ends_word(name - 1);
    const bool fills_word =
        command_ != nullptr && (!command_->is_quoted(name) || ends_word(at - 1) ||
                                (starts_word && char_at(at - 1) == '=' && !contains(rest, " ")));
    const char before = char_at(name - 1);
    if (before == '?' || before == '&') return up_to(at, "& \t\n\"'#");
    if (fills_word) return before == ',' ? up_to(at, ",") : Stretch{at, word_end};
    // What follows is quoted for another shell, or in JSON or a log.
    const std::size_t quote = skip_any(at, "[\\");
    if (is_char_in(char_at(quote), "'\""))
      return up_to(quote + 1, char_at(quote) == '"' ? "\"\\\n" : "'\n");
    // Another shell's variable is no secret itself.
    if (char_at(at) == '$' && !expands(at)) return {at, at};
    return up_to(at, " \t\r\n\"';&|,)}");
  }

  Stretch up_to(std::size_t begin, std::string_view stops) const {
    std::size_t end = begin;
    while (!ends_word(end) && !is_char_in(text_[end], stops)) ++end;
    return {begin, end};
  }

  std::string_view text_in(Stretch stretch) const {
    return text_.substr(stretch.begin, stretch.end - stretch.begin);
  }

  /// SCHEME://USER:PASSWORD@HOST, or SCHEME://TOKEN@HOST.
  void take_password_in_url(std::size_t begin) {
    const std::string_view authority = text_in(up_to(begin, "/ \t\n\"'"));
    const std::string_view user = authority.substr(0, authority.rfind('@'));
    if (user.size() == authority.size()) return;
    const std::size_t colon = user.find(':');
    if (colon == kNowhere && user.size() < 2 * kShortestKey) return;
    const std::size_t secret = begin + (colon == kNowhere ? 0 : colon + 1);
    if (char_at(secret) != '$' || expands(secret)) add(secret, begin + user.size(), "password");
  }

  bool take_flag_of_program(std::size_t begin, std::string_view name) {
    if (program_ == nullptr) return false;
    const bool is_curl = program_->programs == " curl ";
    std::size_t end = begin + name.size();
    // curl takes several letters behind one dash, as in -sku.
    const bool ends_in_user = is_curl && name.size() <= 6 && name[1] != '-' && name.back() == 'u';
    if (!is_listed(name, program_->flags) && !ends_in_user) {
      if (!is_listed(name.substr(0, 2), program_->flags)) return false;
      end = begin + 2;
    }
    Stretch value = value_at(begin, skip_any(end, char_at(end) == '=' ? "=" : " \t"));
    if (is_curl && name != "-b") {
      const std::size_t colon = text_in(value).find(':');
      if (colon == kNowhere) return false;
      value.begin += colon + 1;
    }
    add(value.begin, value.end, "password");
    return true;
  }

  /// Where the value of NAME=VALUE, NAME: VALUE, "NAME": VALUE or --NAME VALUE starts.
  std::optional<std::size_t> start_of_value(std::string_view name, std::size_t end) const {
    std::size_t after = skip_any(end, "\\\"'");
    if (after > end && char_at(after) == ']') ++after;
    const char separator = char_at(after);
    if (separator == '=') return after + 1;
    // As a program's source has it: api_key = "...".
    if (const std::size_t equals = skip_any(after, " "); char_at(equals) == '=') {
      const std::size_t value = skip_any(equals + 1, " ");
      if (is_char_in(char_at(value), "'\"")) return value;
    }
    if (separator == ':') {
      // In a sentence, a lone "token" or "key" is only a word.
      const bool is_word = after == end && is_listed(lower(name), " token key pass auth secret ");
      return is_word ? std::nullopt : std::optional(skip_any(after + 1, " "));
    }
    if (name.starts_with('-') && separator == ',' && after > end) return skip_any(after + 1, " ");
    if ((name.starts_with('-') || name == "Bearer") && is_char_in(separator, " \t"))
      return skip_any(after, " \t");
    return std::nullopt;
  }

  bool take_named_value(std::size_t begin, std::size_t end) {
    const std::string_view name = text_.substr(begin, end - begin);
    const auto start = start_of_value(name, end);
    const Secrecy secrecy = start ? secrecy_of_name(name) : Secrecy::none;
    if (secrecy == Secrecy::none) return false;
    Stretch value = value_at(begin, *start);
    const std::size_t scheme_end = skip(value.begin, is_alphanumeric);
    if (char_at(scheme_end) == ' ' && !ends_word(scheme_end) &&
        is_listed(lower(text_in({value.begin, scheme_end})), " bearer basic token apikey ")) {
      value = up_to(scheme_end + 1, " \t\r\n\"'\\");
    }
    const std::string_view typed = text_in(value);
    if (name.starts_with('-') && char_at(end) == ' ') {
      // A message may speak of the flag: "--api-key is required".
      const bool is_prose = command_ == nullptr && typed.size() <= kShortestKey &&
                            std::ranges::all_of(typed, [](char c) { return c >= 'a' && c <= 'z'; });
      if (is_prose || typed.starts_with('-')) return false;
    }
    if (!reference_at(value.begin) && !is_secret(name, typed)) return false;
    add(value.begin, value.end, name);
    if (name.starts_with('-') && contains(lower(name), "key")) take_further_keys(value.end, name);
    return true;
  }

  /// vLLM takes several keys after one flag. A word with no digit, a path or a model is not one.
  void take_further_keys(std::size_t at, std::string_view name) {
    while (true) {
      const std::size_t begin = skip_any(at, " \t'\"");
      at = skip(begin, [](char c) { return is_in_name(c) || is_char_in(c, "/+="); });
      const std::string_view word = text_in({begin, at});
      if (word.size() < kShortestKey || word[0] == '-' || word.find_first_of("/.") != kNowhere ||
          word.find_first_of("0123456789") == kNowhere || names_model_size(word)) {
        return;
      }
      add(begin, at, name);
    }
  }

  std::string_view text_;
  const ShellLine* command_;
  const ProgramFlags* program_ = nullptr;
  std::vector<SecretPlace> found_;
};

}  // namespace

bool is_secret(std::string_view name, std::string_view value) {
  const Secrecy secrecy = secrecy_of_name(name);
  if (secrecy == Secrecy::none || value.empty() || contains(value, "{tokens}") ||
      is_listed(lower(value), " true false yes no on off none null 0 1 ")) {
    return false;
  }
  // A model's special token, such as <tool_call>.
  if (lower(name).ends_with("token") && value.starts_with('<') && value.ends_with('>'))
    return false;
  if (secrecy == Secrecy::if_long)
    return value.size() >= kShortestKey && !is_char_in(value[0], "/~.");
  const bool counts = value.size() < 6 && parse_number(value);
  return !counts || !(lower(name).ends_with("token") || lower(name).ends_with("pass"));
}

std::vector<SecretPlace> find_secrets(std::string_view text) {
  return SecretSearch(text, nullptr).run();
}

std::vector<SecretPlace> find_secrets(const ShellLine& command) {
  return SecretSearch(command.text(), &command).run();
}

}  // namespace ecocompute
