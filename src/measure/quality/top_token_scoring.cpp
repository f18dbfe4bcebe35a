#include "measure/quality/top_token_scoring.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <string_view>
#include <vector>

#include "measure/quality/kl_divergence.hpp"
#include "measure/quality/token_figures.hpp"

namespace ecocompute {
namespace {

constexpr double kLongestReadingS = 120;
constexpr std::size_t kPrefixesWanted = 512;
/// Reading a passage costs as much as many prefixes of it.
constexpr std::size_t kMostPassagesByPrefixes = 16;
/// What is kept of these takes about 30 MB.
constexpr std::size_t kMostPassagesByEcho = 128;
/// A server shows nothing where it ends the text. One that does so this often at first never will.
constexpr std::size_t kFirstPrefixesTried = 4;
constexpr std::size_t kFewestSharedPositions = 16;

/// The length in bytes of what is most likely the first token of `text`: a word or a sign with
/// the space before it, or a run of white space.
std::size_t first_piece_length(std::string_view text) {
  constexpr std::size_t longest = 12;
  const auto byte_at = [&](std::size_t at) -> unsigned char {
    return at < text.size() ? text[at] : '\0';
  };
  // Characters of two bytes are the letters of alphabets. Longer ones are often a token each.
  const auto is_letter = [&](std::size_t at) {
    return byte_at(at) < 0x80 ? std::isalpha(byte_at(at)) != 0 : byte_at(at) < 0xe0;
  };
  const auto is_space = [&](std::size_t at) { return byte_at(at) != 0 && byte_at(at) <= ' '; };
  const std::size_t first = text.size() > 1 && text[0] == ' ' ? 1 : 0;
  std::size_t end = first + 1;
  while (end < longest && ((is_letter(first) && is_letter(end)) ||
                           (is_space(first) && is_space(end) && is_space(end + 1)))) {
    ++end;
  }
  while ((byte_at(end) & 0xc0) == 0x80) ++end;  // the rest of a character
  return end;
}

struct TextPassage {
  std::string_view text;
  /// Where each of its pieces ends.
  std::vector<std::size_t> ends;
  bool for_perplexity = false;
  bool for_divergence = false;
};

/// A piece may be three tokens, in a language that the model hardly knows.
int passage_length(const TopTokenScorer& server) {
  return std::clamp(server.context().value_or(3 * kQualityWindow) / 3, 2, kQualityWindow);
}

std::vector<TextPassage> cut_into_passages(const ScoringTexts& texts, int length) {
  std::vector<TextPassage> passages;
  for (const std::string& text : texts.texts) {
    for (std::string_view rest = text; !rest.empty();) {
      TextPassage& passage = passages.emplace_back();
      std::size_t end = 0;
      while (end < rest.size() && std::ssize(passage.ends) < length)
        passage.ends.push_back(end += first_piece_length(rest.substr(end)));
      passage.text = rest.substr(0, end);
      passage.for_perplexity = &text == &texts.texts.front();
      passage.for_divergence = std::ssize(passage.ends) == length || rest.size() == text.size();
      rest.remove_prefix(end);
    }
  }
  // The end of a text may be a single token, of which nothing is predicted.
  std::erase_if(passages, [](const TextPassage& each) { return each.ends.size() < 3; });
  return passages;
}

/// The numbers of at most `most` passages for divergence, from all parts of the texts. They come in
/// three sweeps, so that a reading that is cut short has some of each part too.
std::vector<std::size_t> spread_passages(const std::vector<TextPassage>& passages,
                                         std::size_t most) {
  std::vector<std::size_t> all, chosen;
  for (std::size_t i = 0; i < passages.size(); ++i) {
    if (passages[i].for_divergence) all.push_back(i);
  }
  const std::size_t count = std::min(most, all.size());
  for (std::size_t sweep = 0; sweep < 3; ++sweep) {
    for (std::size_t i = sweep; i < count; i += 3) chosen.push_back(all[i * all.size() / count]);
  }
  return chosen;
}

}  // namespace

std::optional<ServerReading> read_by_echo(TopTokenScorer& server, const ScoringTexts& texts,
                                          const Env& env, const ScoringProgress& progress) {
  ServerReading reading{.passage_tokens = passage_length(server)};
  const std::vector<TextPassage> passages = cut_into_passages(texts, reading.passage_tokens);
  std::vector<std::size_t> order = spread_passages(passages, kMostPassagesByEcho);
  const std::size_t compared = order.size();
  TokenFigures nll(std::ranges::count(passages, true, &TextPassage::for_perplexity));
  for (std::size_t i = 0; i < nll.size(); ++i) {
    if (std::ranges::count(std::span(order).first(compared), i) == 0) order.push_back(i);
  }

  const Stopwatch watch(env.clock());
  for (std::size_t done = 0; done < order.size(); ++done) {
    if (watch.seconds() > kLongestReadingS) return reading;
    progress(done, order.size());
    const std::size_t number = order[done];
    auto tokens = server.echo(std::string(passages[number].text));
    if (!tokens) return std::nullopt;
    for (std::size_t i = 0; i < tokens->size(); ++i) {
      EchoedToken& token = (*tokens)[i];
      if (number < nll.size()) nll[number].push_back(token.nll);
      if (done < compared && i >= (tokens->size() + 1) / 2)
        reading.positions[{number, i}] = {std::move(token.expected), std::move(token.text)};
    }
  }
  if (nll.empty()) return std::nullopt;
  reading.quality = sum_losses(nll, reading.passage_tokens, false);
  return reading;
}

std::optional<ServerReading> read_by_prefixes(TopTokenScorer& server, const ScoringTexts& texts,
                                              const Env& env, const ScoringProgress& progress) {
  ServerReading reading{.passage_tokens = passage_length(server)};
  const std::vector<TextPassage> passages = cut_into_passages(texts, reading.passage_tokens);
  const std::vector<std::size_t> order = spread_passages(passages, kMostPassagesByPrefixes);
  const Stopwatch watch(env.clock());
  std::size_t asked = 0;
  for (std::size_t done = 0; done < order.size(); ++done) {
    progress(done, order.size());
    const TextPassage& passage = passages[order[done]];
    const std::size_t half = passage.ends.size() / 2;
    const std::size_t count = std::min(half, kPrefixesWanted / order.size());
    // Each prefix extends the last, which the server still has in its cache.
    for (std::size_t i = 0; i < count && watch.seconds() <= kLongestReadingS; ++i) {
      if (asked++ == kFirstPrefixesTried && reading.positions.empty()) return std::nullopt;
      const std::size_t piece = half + (i * half / count);
      auto next = server.next_token(std::string(passage.text.substr(0, passage.ends[piece])));
      if (!next) continue;
      reading.positions[{order[done], piece}] = {
          std::move(next->expected),
          next->prompt_tokens ? std::to_string(*next->prompt_tokens) : ""};
    }
  }
  if (reading.positions.empty()) return std::nullopt;
  return reading;
}

std::variant<DivergenceScore, std::string> compare_readings(const ServerReading& baseline,
                                                            const ServerReading& arm) {
  if (baseline.passage_tokens != arm.passage_tokens)
    return "its server's context or the baseline's is short, so the two read different passages";
  TokenComparison comparison;
  std::optional<std::size_t> passage;
  std::size_t shared = 0;
  std::size_t unlike = 0;
  for (const auto& [place, base] : baseline.positions) {
    const auto found = arm.positions.find(place);
    if (found == arm.positions.end()) continue;
    const ShownPosition& own = found->second;
    if (std::exchange(passage, place.first) != place.first) comparison.begin_window();
    comparison.add(least_kl_divergence(base.expected, own.expected),
                   base.expected.front().text == own.expected.front().text);
    ++shared;
    if (!base.witness.empty() && !own.witness.empty() && base.witness != own.witness) ++unlike;
  }
  // Two kinds of server may spell a few tokens differently.
  if (unlike > shared / 5) return kOtherVocabulary;
  if (shared < kFewestSharedPositions)
    return "the two servers reported predictions for too few of the same tokens";
  return comparison.score(DivergenceMethod::top_k);
}

}  // namespace ecocompute
