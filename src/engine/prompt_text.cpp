#include "engine/prompt_text.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace ecocompute {
namespace {

/// A sentence of each length from 1, with a symbol for each token: noun, verb, adjective, adverb
/// (r), determiner, preposition and conjunction. A capital opens a sentence.
constexpr auto kSentenceForms = std::to_array<std::string_view>({"r",
                                                                 "O.",
                                                                 "Dn.",
                                                                 "Dan.",
                                                                 "Danv.",
                                                                 "Dnvdn.",
                                                                 "Danvdn.",
                                                                 "Dnvdanr.",
                                                                 "O,dnvdan.",
                                                                 "Danvdnpdn.",
                                                                 "Dnpdanvdnr.",
                                                                 "O,danvdnpdn.",
                                                                 "Dnvdn,cdnvdn.",
                                                                 "Danpdnvdanpdn.",
                                                                 "Dnvdanr,cdnvdn.",
                                                                 "O,dnvdn,cdanvdn.",
                                                                 "Danvdnpdn,cdnvdn.",
                                                                 "Dnpdnvdan,cdanvdn.",
                                                                 "Dnvdanpdn,cdanvdnr.",
                                                                 "Danvdn,cdnpdanvdanr.",
                                                                 "O,danpdnvdn,cdnvdanr.",
                                                                 "Dnpdanvdnr,cdanvdnpdn."});
constexpr std::size_t kShortestUsualSentence = 10;

struct PartOfSpeech {
  char symbol;
  std::vector<std::string> words;
};

const std::vector<PartOfSpeech>& parts_of_speech() {
  static const std::vector<PartOfSpeech> parts{
      {'D',
       split("The The The The That This One Each Her His Their Our Another Every My Your", ' ')},
      {'O',
       split("Later Then Soon Today Yesterday Meanwhile However Finally Still Instead Suddenly "
             "Eventually",
             ' ')},
      {'d',
       split("the the the the the the that this one each her his their our another every my your",
             ' ')},
      {'n',
       split("farmer doctor teacher driver child woman man king queen friend brother sister mother "
             "father student officer soldier captain writer artist worker judge nurse priest guard "
             "guest stranger neighbor pilot hunter dog cat horse bird fox wolf bear cow house "
             "garden river bridge mountain village city market church school station kitchen "
             "window table chair letter book map picture box bag bottle basket coat hat key clock "
             "candle wheel engine train boat ship truck road field forest island valley beach lake "
             "tower castle wall gate roof floor door office factory library museum hotel hospital "
             "court camp stone tree flower apple coin ring knife rope mirror camera machine "
             "message story song plan report question answer ticket package blanket ladder",
             ' ')},
      {'a',
       split("old young small large quiet busy tired happy angry careful strange famous poor rich "
             "tall short heavy light dark bright cold warm dry wet empty narrow wide broken hidden "
             "distant nearby ancient modern simple curious gentle proud nervous brave clever "
             "honest lonely green red blue yellow white black brown gray wooden golden tiny huge "
             "rough smooth dirty clean second third last favorite familiar unusual",
             ' ')},
      {'v',
       split("found saw watched followed carried opened closed painted moved pushed pulled lifted "
             "dropped bought sold built repaired visited left reached passed crossed noticed "
             "remembered forgot described studied checked cleaned covered touched held kept lost "
             "took brought sent showed wanted needed liked missed chose ignored approached "
             "examined discovered mentioned protected avoided recognized replaced measured drew",
             ' ')},
      {'p',
       split("near behind beside under above beyond inside outside with without for from across "
             "along around past toward",
             ' ')},
      {'r',
       split("again slowly quickly quietly carefully twice early today yesterday alone suddenly "
             "gently briefly anyway",
             ' ')},
      {'c', split("and but while because although when until before after since so once", ' ')},
      {',', {","}},
      {'.', {"."}}};
  return parts;
}

constexpr int kOpeningWords = 4;
constexpr std::string_view kTask = " Now write a very long story about all that.";
constexpr int kTaskTokens = 10;

/// This never uses the plan's seed, since a server that stays running has cached the prompts of
/// earlier sessions.
std::mt19937& unseeded_random() {
  thread_local std::mt19937 random{std::random_device()()};
  return random;
}

/// Random draws would repeat within a few thousand prompts, and a server caches a repeated opening.
/// So the words are the digits of a number that steps through every value before it repeats one.
std::string unused_words(int count) {
  // All are of one length, which keeps the count of tokens steady in a small vocabulary too.
  static const std::vector<std::string> words = split(
      "time year life hand part case week work home room area fact book word side kind head "
      "hour game line city name team idea body door road town wind rain snow fire wood fish "
      "bird tree ship boat farm hill lake rock sand gold milk food song page wall moon star "
      "king land park",
      ' ');
  static const std::uint64_t step = (unseeded_random()() * words.size()) + 1;
  static std::atomic<std::uint64_t> next = unseeded_random()();
  std::uint64_t digits = next.fetch_add(step);
  std::string text;
  for (int i = 0; i < count; ++i, digits /= words.size()) {
    if (i > 0) text += ' ';
    text += words[digits % words.size()];
  }
  return text;
}

/// The symbols of whole sentences, `tokens` in all.
std::string sentence_forms(int tokens, std::mt19937& random) {
  std::vector<std::string_view> forms;
  for (auto left = static_cast<std::size_t>(std::max(0, tokens)); left > 0;) {
    const std::size_t usual = kShortestUsualSentence +
                              (forms.size() % (kSentenceForms.size() + 1 - kShortestUsualSentence));
    left -=
        forms.emplace_back(kSentenceForms.at((left <= kSentenceForms.size() ? left : usual) - 1))
            .size();
  }
  std::ranges::shuffle(forms, random);
  std::string symbols;
  for (const std::string_view form : forms) symbols += form;
  return symbols;
}

}  // namespace

std::string plain_sentences(int tokens, std::mt19937& random) {
  const std::string symbols = sentence_forms(tokens, random);
  std::vector<std::string_view> words(symbols.size());
  std::vector<std::string_view> dealt;
  for (const PartOfSpeech& part : parts_of_speech()) {
    dealt.resize(static_cast<std::size_t>(std::ranges::count(symbols, part.symbol)));
    for (std::size_t i = 0; i < dealt.size(); ++i) dealt[i] = part.words[i % part.words.size()];
    std::ranges::shuffle(dealt, random);
    std::size_t place = 0;
    for (const std::string_view word : dealt) {
      place = symbols.find(part.symbol, place);
      words[place++] = word;
    }
  }
  std::string text;
  for (const std::string_view word : words) {
    if (word != "," && word != ".") text += ' ';
    text += word;
  }
  return text;
}

std::string fresh_opening() { return unused_words(kOpeningWords) + ':'; }

std::string fresh_prompt(int tokens) {
  const int left = tokens - kOpeningWords - 1;
  if (left < 0) return unused_words(tokens);
  // The task is for a server that cannot be kept from stopping.
  const bool has_task = left >= kTaskTokens;
  return (fresh_opening() + plain_sentences(left - (has_task ? kTaskTokens : 0), unseeded_random()))
      .append(has_task ? kTask : "");
}

std::string fresh_letters(int tokens) {
  std::string text;
  std::generate_n(std::back_inserter(text), tokens,
                  [] { return static_cast<char>('a' + (unseeded_random()() % 26)); });
  return text;
}

}  // namespace ecocompute
