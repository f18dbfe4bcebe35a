// Every plain answer of `advise`, `gate`, `optimize` and `crossover` is one screen. The questions
// are random, but seeded.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "advice/question_list.hpp"
#include "advice/ranking.hpp"
#include "advice/search_request.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "render/line_breaks.hpp"
#include "render/text/advice.hpp"
#include "render/text/crossover.hpp"
#include "render/text/optimization.hpp"
#include "render/text/provision.hpp"
#include "render/text/ranking_list.hpp"
#include "support/questions.hpp"

namespace ecocompute {
namespace one_screen_test {

using built::bundled_advisor;
using Words = std::vector<std::string>;

/// The text as one line, in which a sentence can be found wherever it was wrapped.
std::string unwrapped(const std::string& text) { return replace_all(text, "\n", " "); }

void expect_screen_width(const std::string& text) {
  for (std::string_view rest = text; !rest.empty();)
    EXPECT_LE(text_width(take_until(rest, '\n')), kScreenColumns) << text;
}

void expect_one_screen(const std::string& text) {
  EXPECT_LE(std::ranges::count(text, '\n'), kScreenLines) << text;
  expect_screen_width(text);
}

bool has_row(const std::string& text, const Precision& format) {
  return contains(text, "\n" + format.name + "  ") || contains(text, "  " + format.name + "  ");
}

void expect_essential_notes(const std::string& text, const std::vector<Note>& notes) {
  for (const Note& note : notes) {
    EXPECT_TRUE(contains(unwrapped(text), note.brief) ||
                contains(replace_all(unwrapped(text), " ", ""), replace_all(note.text, " ", "")))
        << note.brief << "\n"
        << text;
  }
}

class Settings {
 public:
  explicit Settings(unsigned seed) : random_(seed) {}

  /// Gives the setting one of these values, once in so many `times`.
  void maybe(unsigned times, const char* name, const Words& values) {
    if (random_() % times == 0) texts[name] = {values[random_() % values.size()]};
  }

  void choose_subject() {
    texts.clear();
    maybe(1, "gpu",
          {"3060", "3090", "4090", "2x 5090", "T4", "L40S", "H100", "4x H100", "B200", "M4 Max",
           "M2", "Strix Halo", "RX 7900 XTX", "MI300X", "Arc B580", "V100", "GTX 1060",
           "RTX PRO 6000 Blackwell Max-Q", "Jetson AGX Orin"});
    maybe(1, "model",
          {"0.5B", "7B", "8x7B", "Qwen/Qwen2.5-3B", "Qwen3-14B", "qwen3:32b", "Qwen3-30B-A3B",
           "meta-llama/Llama-3.1-70B-Instruct", "gpt-oss-120b", "gpt-oss:20b", "Qwen3-235B-A22B",
           "Qwen/Qwen3-32B-AWQ", "phi-4-Q5_K_S.gguf", "acme/widget-13b",
           ("some-research-laboratory/A-Model-With-A-Very-Long-Name-And-Several-Suffixes-"
            "Abliterated-Uncensored-Instruct-v2.1-24B"),
           ("data/projects/language-models/checkpoints/spring run, second try/модель/exported/"
            "after-distillation/widget-9b")});
    maybe(4, "engine", {"llama.cpp", "ollama", "vllm", "transformers", "sglang", "mlx"});
    maybe(5, "prompt-tokens", {"512", "8000"});
    maybe(6, "context-length", {"8k", "128k"});
    maybe(8, "kv-cache", {"q8_0", "fp8"});
    maybe(5, "host-watts", {"120"});
    maybe(10, "power-limit", {"150"});
    maybe(10, "offload", {"none"});
    maybe(10, "max-perplexity-increase", {"0.5"});
  }

  void choose_load_and_day() {
    maybe(4, "rate", {"0.2", "4", "500"});
    maybe(6, "batch-size", {"8", "256"});
    maybe(4, "price", {"0.3"});
    if (!texts.contains("price")) return;
    maybe(2, "carbon", {"380"});
    if (!texts.contains("rate")) maybe(1, "tokens-per-day", {"1e6", "5e9"});
  }

  template <typename Request>
  Request request(SettingTable (*make_table)(Request&)) const {
    Request made;
    apply_settings(make_table(made), texts);
    return made;
  }

  std::string describe() const {
    std::string flags;
    for (const auto& [name, values] : texts)
      flags += " --" + name + " " + shell_quote(values.at(0));
    return flags;
  }

  SettingTexts texts;

 private:
  std::mt19937 random_;
};

/// Calls `check` with new settings until it has answered so many. Some cannot be meant, and are
/// refused.
void for_answered(int answers, Settings& settings, auto choose, auto check) {
  for (int answered = 0, refused = 0; answered < answers;) {
    choose();
    SCOPED_TRACE(settings.describe());
    try {
      check();
      ++answered;
    } catch (const Error&) {
      ASSERT_LT(++refused, answers);
    }
  }
}

std::vector<Ranking> plain_rankings(QuestionList list) {
  list.options.ranks_every_engine = false;
  return rank_each(list, bundled_advisor());
}

RankedFormats formats_of(const QuestionList& list) {
  return list.names_formats() ? RankedFormats::named : RankedFormats::usual;
}

void check_ranking(const Ranking& ranking, RankedFormats formats) {
  const std::string text = ranking_text(ranking, formats);
  const Advice& first = ranking.front();
  expect_one_screen(text);
  expect_essential_notes(text, first.notes);
  EXPECT_TRUE(contains(unwrapped(text), ranking_verdict(ranking))) << text;
  EXPECT_TRUE(contains(text, "\nData from ")) << text;
  EXPECT_EQ(contains(text, "use this"), first.pick) << text;
  EXPECT_TRUE(!first.next_better || has_row(text, first.next_better->precision)) << text;
  const std::string verbose = ranking_text(ranking, formats, {}, Detail::verbose);
  expect_screen_width(verbose);
  for (const Advice& entry : ranking) {
    const bool must_show = formats == RankedFormats::named
                               ? !entry.is_baseline()
                               : &entry == &first || entry.is_baseline();
    EXPECT_TRUE(!must_show || has_row(text, entry.question.precision)) << text;
    EXPECT_TRUE(has_row(verbose, entry.question.precision)) << verbose;
  }
}

TEST(OneScreen, HoldsEveryRanking) {
  Settings settings(1);
  int with_a_command = 0;
  constexpr int rounds = 200;
  const auto choose = [&] {
    settings.choose_subject();
    settings.choose_load_and_day();
    settings.maybe(4, "precision", {"Q4_K_M,Q8_0,Q2_K", "AWQ,FP8", "NF4,Q4_0,GPTQ", "4-bit", "q4"});
  };
  for_answered(rounds, settings, choose, [&] {
    const QuestionList list =
        questions_from(settings.request(question_list_settings), bundled_advisor());
    const Ranking ranking = plain_rankings(list).at(0);
    check_ranking(ranking, formats_of(list));
    with_a_command += contains(ranking_text(ranking, formats_of(list)), "\n  ecocompute ") ? 1 : 0;
  });
  EXPECT_GT(with_a_command, rounds * 9 / 10);
}

TEST(OneScreen, HoldsEveryAnswerAboutOneFormatAndItsGate) {
  Settings settings(2);
  const auto choose = [&] {
    settings.choose_subject();
    settings.choose_load_and_day();
    settings.maybe(1, "precision", {"Q4_K_M", "Q8_0", "IQ1_M", "AWQ", "FP8", "NF4", "FP16"});
    settings.maybe(10, "baseline", {"Q6_K"});
  };
  for_answered(200, settings, choose, [&] {
    const Advice advice = bundled_advisor().advise(
        questions_from(settings.request(question_list_settings), bundled_advisor()).single());
    const auto pick = pick_in_place_of_baseline(advice, bundled_advisor());
    const std::string gate = gate_text(advice);
    for (const std::string& text : {advice_text(advice, pick), gate}) {
      expect_one_screen(text);
      expect_essential_notes(text, advice.notes);
    }
    // The reason may stand between the verdict's sentences.
    const std::string verdict = advice_verdict(advice);
    EXPECT_TRUE(
        contains(unwrapped(advice_text(advice, pick)), verdict.substr(0, verdict.find(". "))));
    EXPECT_TRUE(gate.starts_with(eco_gate_name(advice.decision.allow_quant())));
    expect_screen_width(advice_text(advice, pick, {}, Detail::verbose));
  });
}

TEST(OneScreen, HoldsShortListsAndDropsNothingThatWasNamed) {
  Settings settings(3);
  const auto choose = [&] {
    settings.choose_subject();
    settings.choose_load_and_day();
    settings.maybe(2, "gpu", {"3060,3090", "M4 Max,4090", "H100,RTX PRO 6000 Blackwell Max-Q"});
    settings.maybe(1, "model",
                   {"Qwen3-8B,Qwen3-32B", "acme/widget-13b,8x7B,70B",
                    "meta-llama/Llama-3.1-70B-Instruct,Qwen/Qwen3-30B-A3B-Instruct-2507"});
    settings.maybe(4, "precision", {"Q4_K_M", "FP8"});
    settings.maybe(4, "model", {""});
    if (settings.texts["model"].at(0).empty()) settings.texts.erase("model");
  };
  for_answered(60, settings, choose, [&] {
    const QuestionList list =
        questions_from(settings.request(question_list_settings), bundled_advisor());
    const std::vector<Ranking> rankings = plain_rankings(list);
    const std::string text = rankings_text(rankings, formats_of(list));
    const auto has_baselines_row = [&](const Ranking& ranking) {
      return list.names_formats() && ranking.front().pick && ranking.front().is_baseline();
    };
    const auto rows = std::ssize(rankings) + std::ranges::count_if(rankings, has_baselines_row);
    (rows <= 10 ? expect_one_screen : expect_screen_width)(text);
    const RankingNames names(rankings);
    for (const Ranking& ranking : rankings) {
      const Question& question = ranking.front().question;
      EXPECT_TRUE(contains(text, names.model(question))) << text;
      for (const Advice& entry : ranking) {
        const bool must_show = entry.pick || (list.names_formats() && !entry.is_baseline());
        EXPECT_TRUE(!must_show || has_row(text, entry.question.precision)) << text;
      }
    }
  });
}

TEST(OneScreen, CountsTheFilesOfARepositoryThatItLeavesOut) {
  Question question = built::ask("3090", "Qwen3-32B", {});
  question.model.has_only_files = true;
  for (const Precision format :
       {"Q8_0",    "Q6_K",   "Q5_K_M", "Q5_K_S", "Q5_1",   "Q5_0",    "Q4_K_M", "Q4_K_S", "Q4_1",
        "Q4_0",    "IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S",  "IQ3_M",  "IQ3_S",  "IQ3_XS",
        "IQ3_XXS", "Q2_K",   "IQ2_M",  "IQ2_S",  "IQ2_XS", "IQ2_XXS", "IQ1_M"})
    question.model.files.push_back({format.name + ".gguf", format, 32.8 * format.bits.value() / 8});
  const Ranking ranking = bundled_advisor().rank(question);
  ASSERT_EQ(ranking.size(), 26U);
  check_ranking(ranking, RankedFormats::usual);
  EXPECT_TRUE(contains(ranking_text(ranking), "--verbose shows 22 more formats."));
}

TEST(OneScreen, HoldsBothSearchesOfOptimize) {
  Settings settings(4);
  const auto choose_batch = [&] {
    settings.choose_subject();
    settings.maybe(3, "max-latency-ms", {"5", "60"});
    settings.maybe(5, "rate", {"1"});
  };
  for_answered(40, settings, choose_batch, [&] {
    const Optimization found = optimize(
        search_from(settings.request(search_settings), bundled_advisor(), {}), bundled_advisor());
    if (found.candidates.empty()) return;
    expect_one_screen(optimization_text(found));
    expect_essential_notes(optimization_text(found), found.notes);
  });
  const auto choose_fleet = [&] {
    settings.choose_subject();
    settings.maybe(1, "demand", {"0.5", "300"});
    settings.maybe(3, "gpu", {"H100,A100,L40S"});
    settings.maybe(2, "max-tpot-ms", {"1", "50"});
    for (const char* price : {"price", "carbon", "card-hour-price"})
      settings.maybe(3, price, {"2"});
  };
  for_answered(25, settings, choose_fleet, [&] {
    const FleetPlan plan =
        plan_fleet(fleet_search_from(settings.request(search_settings), bundled_advisor(), {}),
                   bundled_advisor());
    expect_one_screen(provision_text(plan));
    expect_essential_notes(provision_text(plan), plan.notes);
  });
}

TEST(OneScreen, HoldsEveryCrossoverThatWasFoundAndNamesEachBatch) {
  std::vector<Crossover> curves = bundled_advisor().crossovers({});
  const std::string text = crossovers_text(curves);
  expect_one_screen(text);
  for (const Crossover& curve : curves)
    EXPECT_TRUE(!curve.threshold_b || contains(text, curve.stack_id)) << text;
  curves.back().batch_size = 8;
  EXPECT_TRUE(contains(crossovers_text(curves, {}, {}, Detail::verbose), ", batch 8:\n"));
}

TEST(AdviceText, GivesAUsualVerdictItsOwnParagraphAndEndsInTheNextStep) {
  for (const auto& [card, model] :
       {std::pair("3090", "Qwen3-32B"), std::pair("4090", "Qwen3-8B")}) {
    const Ranking ranking = bundled_advisor().rank(built::ask(card, model, {}));
    const std::string text = ranking_text(ranking);
    EXPECT_LE(std::ranges::count(text, '\n'), 22) << text;
    EXPECT_TRUE(contains(unwrapped(text), "  " + ranking_verdict(ranking) + "  ")) << text;
    EXPECT_TRUE(text.substr(text.rfind("\n\n")).starts_with("\n\nTo measure")) << text;
  }
}

TEST(AdviceText, SaysWhatAnOffloadedRowAssumesThoughThePickFits) {
  const Ranking ranking =
      bundled_advisor().rank(built::ask("3060", "Qwen3-14B", {}), {"Q4_K_M", "Q8_0"});
  EXPECT_TRUE(contains(ranking_text(ranking, RankedFormats::named), "64 GB of RAM at 60 GB/s"));
}

TEST(AdviceText, SaysThatASavingIsAgainstABaselineThatCannotKeepUp) {
  Question question = built::ask("4090", "8B", {});
  question.rate = 1;
  const std::string text = ranking_text(bundled_advisor().rank(question));
  EXPECT_TRUE(contains(text, "none  cannot keep up\n") &&
              contains(text, "\nFP16 cannot keep up, so"))
      << text;
}

TEST(AdviceText, ExplainsAFormatThatFitsInMoreGigabytesThanTheCardIsSoldWith) {
  Question question = built::ask("3090", "Qwen3-32B", "Q4_K_M");
  EXPECT_FALSE(contains(advice_text(bundled_advisor().advise(question)), "GiB"));
  question.context_length = 14'500;
  const Advice advice = bundled_advisor().advise(question);
  ASSERT_TRUE(advice.memory.fits == true && advice.memory.needs_gb() > 24.1);
  EXPECT_TRUE(contains(advice_text(advice), "of your 24 GiB, a model can use 24.7 GB"));
}

}  // namespace one_screen_test
}  // namespace ecocompute
