// The progress bar says what is known, and is always narrower than its terminal.
#include "render/progress_bar.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "render/line_breaks.hpp"

namespace ecocompute {
namespace {

TEST(ProgressBar, ShowsTheShareAndTheTimeLeftOrElseTheTimeSpent) {
  EXPECT_EQ(progress_bar({"Downloading", 0.529, 200}, 9, 1, {}),
            " / [=====>     ] 52%, 3 min 20 s left  Downloading");
  EXPECT_EQ(progress_bar({"Downloading", 0.999, -3}, 9, 2, {.columns = 40}), " - 99%  Downloading");
  EXPECT_EQ(progress_bar({"Installing"}, 12, 0, {}), " | 12 s so far  Installing");
  EXPECT_EQ(progress_bar({"Waiting", NAN, INFINITY}, 0, 0, {}), " | Waiting");
  EXPECT_EQ(progress_sentence({"Downloading", 0.5, 40}, 9), "Downloading; about 40 s left");
  EXPECT_EQ(progress_sentence({"Installing"}, 12), "Installing; 12 s so far");
}

TEST(ProgressBar, WideCharactersCountTwiceAndAreNeverSplit) {
  EXPECT_EQ(text_width("é量子"), 5U);
  EXPECT_EQ(progress_bar({"量子化された"}, 0, 0, {.columns = 12}), " | 量子...");
}

RC_GTEST_PROP(ProgressBar, IsNarrowerThanItsTerminal, ()) {
  const auto columns = *rc::gen::inRange<std::size_t>(1, 200);
  std::string activity;
  for (int count = *rc::gen::inRange(1, 150); count > 0; --count)
    activity += *rc::gen::element<std::string>("a", " ", "é", "量");
  const Status status{activity, *rc::gen::inRange(-20, 120) / 100.0, *rc::gen::inRange(-5, 99999)};
  RC_ASSERT(text_width(progress_bar(status, 5, 0, {.columns = columns})) < columns);
}

TEST(LineBreaks, ACommandInASentenceStaysWholeIfItMay) {
  const std::string sentence = "Run (`ecocompute advise --gpu 4090`), or not.";
  using Lines = std::vector<std::string>;
  EXPECT_EQ(break_sentences(sentence, 20, 40),
            (Lines{"Run", "(`ecocompute advise --gpu 4090`),", "or not."}));
  EXPECT_EQ(break_sentences(sentence, 24, 24),
            (Lines{"Run (`ecocompute advise", "--gpu 4090`), or not."}));
}

}  // namespace
}  // namespace ecocompute
