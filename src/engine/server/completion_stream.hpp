// The one reader of a server's reply to a request for a completion, and the checks that it must
// pass, at a fixed batch and under load alike.
//
// It reads the events of OpenAI's completions and chat routes, Ollama's lines of JSON, and a reply
// that is one object. A client under load reads 100,000 events a second, so no JSON value is built
// unless an event reports an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

/// What a reply is checked against.
struct ExpectedCompletion {
  int tokens = 0;
  /// The prompt's length; absent where that is only a guess.
  std::optional<int> prompt_tokens;
  /// The context length, set only for a server that silently truncates what does not fit.
  std::optional<int> context;
  /// Whether the server cannot be told to ignore the end of text.
  bool may_stop_early = false;
};

struct CompletionFault {
  enum class Kind { refused, error, broken_off, uncounted, too_few, overcounted, truncated };

  Kind kind = Kind::error;
  /// The cause, as a clause. It may quote the server, and so may contain its API key.
  std::string cause;
};

/// How many tokens past `asked` a true reply can run.
int most_overshoot(int asked);

class CompletionStream {
 public:
  /// Takes the next part of the body, which may be cut anywhere, with the time at which it came.
  /// Returns by how much units() grew.
  std::int64_t add(unsigned status, std::string_view bytes, double t_s);
  /// Reads what is left as add() does, and sets `fault` if the reply fails a check. `broken` is why
  /// the connection failed, if it did.
  std::int64_t finish(unsigned status, const std::string& broken, double t_s,
                      const ExpectedCompletion& expected);

  /// The progress so far. It counts tokens if the server reports a running count, and otherwise
  /// chunks of text, each of which may hold several tokens.
  std::int64_t units() const { return units_; }
  /// The server's count of tokens, capped at what was asked for and at what the text could hold.
  std::optional<std::int64_t> credible_tokens(int asked) const;
  /// Whether the tokens came in a few bursts, as through a buffering proxy, so that their times say
  /// nothing of the model's speed.
  bool came_in_bursts() const;

  /// These counts come from the last usage report: chunks are not tokens, and running totals must
  /// not be summed.
  std::optional<std::int64_t> tokens;
  std::optional<std::int64_t> prompt_tokens;
  std::int64_t cached_tokens = 0;
  std::int64_t drafted_tokens = 0;
  /// When the first and the latest unit came. A finished reply with no fault has both, and
  /// `tokens`.
  std::optional<double> first_s;
  std::optional<double> last_s;
  std::optional<CompletionFault> fault;

 private:
  /// Longer runs of letters, such as a gene's, may have a token for each.
  static constexpr int kLongestWord = 16;

  void read_line(std::string_view line);
  void read_event(std::string_view json);
  /// Most events differ from the one before in their text alone, and need no scanning.
  bool read_text_alone(std::string_view json);
  void add_text(std::string_view escaped);
  void read_finish_reason(std::string_view reason);
  void count_units(std::optional<std::int64_t> count, bool has_text);
  std::int64_t note_arrival(std::int64_t units_before, double t_s);
  void fail(CompletionFault::Kind kind, std::string cause);
  void check_length(const ExpectedCompletion& expected);
  void check_prompt(const ExpectedCompletion& expected);
  std::int64_t most_tokens_in_text() const;

  std::string unfinished_line_;
  /// The latest event that had text and no count, without that text, and where the text was.
  std::string envelope_;
  std::size_t text_start_ = 0;
  std::int64_t units_ = 0;
  /// Events with text, and events whose text is empty, as that of a special token is.
  std::int64_t chunks_ = 0;
  std::int64_t empty_chunks_ = 0;
  std::int64_t text_bytes_ = 0;
  /// The bytes of text that must share a token with the byte before them.
  std::int64_t joined_bytes_ = 0;
  /// The letters since the last space; kLongestWord outside a word.
  int word_letters_ = kLongestWord;
  /// A gateway may count reasoning that it does not show.
  std::int64_t reasoning_tokens_ = 0;
  /// The number of bursts, which are arrivals with a gap in time before them.
  std::int64_t bursts_ = 0;
  bool counts_as_it_goes_ = false;
  bool ends_in_wide_character_ = false;
  /// Whether the server gave a reason for the end, and whether it closed the stream with [DONE].
  bool gave_reason_ = false;
  bool said_done_ = false;
  /// Whether the line before was `event: error`, whose message follows.
  bool awaits_error_ = false;
};

}  // namespace ecocompute
