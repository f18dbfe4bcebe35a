// What a paper's table and its paragraph on the methods say of sessions that differ.
#include "render/paper.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/results.hpp"
#include "base/text.hpp"
#include "render/latex_layout.hpp"
#include "render/latex_table.hpp"
#include "render/latex_text.hpp"
#include "render/missing_cells.hpp"
#include "render/paper/methods.hpp"
#include "render/paper/tables.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace {

using Words = std::vector<std::string>;

/// NF4 uses `ratio` times the energy of FP16.
Session paper_session(const Plan& plan = {}, double ratio = 0.5, int repeats = 3) {
  Session session = built::session_with_arms({"FP16", "NF4"}, plan);
  session.stack = {
      .engine = "transformers", .engine_version = "4.57.6", .packages = {{"torch", "2.5.1"}}};
  session.sensor.scope = "GPU board";
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    for (const LoadLevel& level : plan.levels()) {
      built::add_run(session, "FP16", repeat, 100, 20'000, level);
      built::add_run(session, "NF4", repeat, 100, (20'000 * ratio) + repeat, level);
    }
  }
  return session;
}

struct WrittenPaper {
  Words varying;
  Table table;
  std::string methods;

  Words column(const std::string& heading) const {
    const auto found = std::ranges::find_if(
        table.columns, [&](const TableColumn& each) { return each.heading.starts_with(heading); });
    Words cells;
    for (const TableRow& row : table.rows)
      cells.push_back(row.at(static_cast<std::size_t>(found - table.columns.begin())));
    return cells;
  }
};

WrittenPaper written_paper(std::vector<Session> sessions) {
  std::vector<NamedSession> named;
  for (Session& session : sessions) {
    compute_results(session);
    named.push_back({&session, "the-same-name"});
  }
  const PaperRows rows = arrange_rows(named);
  const std::vector<Table> tables = paper_tables(rows, Notation::markdown);
  EXPECT_EQ(tables.size(), 1U);
  WrittenPaper paper{.table = tables.at(0), .methods = methods_paragraph(rows, Notation::markdown)};
  for (const VaryingCondition& condition : rows.varying) paper.varying.push_back(condition.heading);
  return paper;
}

void expect_methods_say(const WrittenPaper& paper, const Words& phrases) {
  for (const std::string& phrase : phrases)
    EXPECT_TRUE(contains(paper.methods, phrase)) << phrase << "\nis not in\n" << paper.methods;
}

TEST(Paper, WhatVariesIsAColumnAndNothingIsAveraged) {
  const WrittenPaper paper = written_paper(
      {paper_session({.batch_size = 16}, 1.2), paper_session({.batch_size = 2}, 0.5, 4)});
  EXPECT_EQ(paper.varying, Words{"Batch"});
  EXPECT_EQ(paper.column("Batch"), (Words{"2", "2", "16", "16"}));
  EXPECT_EQ(paper.column("Energy (J/token)"), (Words{"2.00", "1.00", "2.00", "2.40"}));
  EXPECT_EQ(paper.column("n"), (Words{"4", "4", "3", "3"}));
  EXPECT_EQ(paper.column("Energy change").at(3), "+20.0% (+20.0 to +20.0)");
  expect_methods_say(paper, {"at batch size 2 or 16", "n = 3 or 4 repeats", "of 2 sessions"});
}

TEST(Paper, ADriverThatComesWithItsCardIsInTheParagraphAlone) {
  std::vector sessions{paper_session(), paper_session()};
  sessions[0].sensor.driver = "570";
  sessions[1].sensor.driver = "580";
  EXPECT_EQ(written_paper(sessions).varying, Words{"Driver"});
  sessions[1].sensor.devices[0].name = "NVIDIA H100";
  const WrittenPaper paper = written_paper(sessions);
  EXPECT_EQ(paper.varying, Words{"GPU"});
  expect_methods_say(paper, {"NVIDIA H100 (driver 580) and NVIDIA L40S (driver 570)"});
}

TEST(Paper, OnlyTheVersionsThatDifferAreInTheTable) {
  std::vector sessions{paper_session(), paper_session(), paper_session()};
  sessions[1].stack->packages["torch"] = "2.6.0";
  sessions[2].stack = {.engine = "llama.cpp", .engine_version = "b7000"};
  const WrittenPaper paper = written_paper(sessions);
  EXPECT_EQ(paper.column("Software"),
            (Words{"–", "–", "torch 2.5.1", "torch 2.5.1", "torch 2.6.0", "torch 2.6.0"}));
  expect_methods_say(paper, {"llama.cpp b7000 and transformers 4.57.6 (torch 2.5.1 or 2.6.0)"});
}

TEST(Paper, EachSensorIsDescribedWithWhatItMetered) {
  std::vector sessions{paper_session(), paper_session(), paper_session()};
  sessions[1].sensor = {.kind = "rapl", .scope = "CPU packages", .devices = {{"0", "Xeon"}}};
  sessions[2].sensor = {};
  for (ecocompute::Run& run : sessions[2].runs) run.figures->joules.reset();
  const WrittenPaper paper = written_paper(sessions);
  EXPECT_EQ(paper.varying, Words{"Device"});
  EXPECT_EQ(paper.column("Energy (J/token)").back(), "–");
  EXPECT_EQ(paper.column("Time change").back(), "+0.0% (+0.0 to +0.0)");
  expect_methods_say(
      paper, {"the GPU board (NVML power, polled) on NVIDIA L40S and the CPU packages (RAPL",
              "In 1 session, energy was not measured"});
}

TEST(Paper, SessionsThatNothingElseTellsApartAreNumbered) {
  EXPECT_EQ(written_paper({paper_session(), paper_session()}).column("Session"),
            (Words{"1", "1", "2", "2"}));
  EXPECT_EQ(written_paper({paper_session(), paper_session({.iterations = 5})}).varying,
            Words{"Iterations"});
}

TEST(Paper, ASessionThatFailedIsARowButIsNotCalledMeasured) {
  Session failed = paper_session({.batch_size = 64}, 0.5, 0);
  failed.status = SessionStatus::failed;
  failed.stack.reset();
  failed.runs.push_back({.arm = "FP16", .repeat = 1, .error = "out of memory"});
  Session doubted = paper_session({.batch_size = 8});
  doubted.runs[1].doubt = "the card was busy";
  const WrittenPaper paper = written_paper({paper_session(), doubted, failed});
  EXPECT_EQ(paper.varying, Words{"Batch"});
  EXPECT_EQ(paper.column("Note"), (Words{"", "", "", "a", "b", "c"}));
  EXPECT_TRUE(paper.table.notes.at(1).ends_with("no conclusion is drawn: the card was busy."));
  EXPECT_TRUE(paper.table.notes.at(3).ends_with("every run of FP16 failed (out of memory)."));
  expect_methods_say(
      paper, {"at batch size 1 or 8,", "1 did not complete", "No run succeeded in 1 session"});
}

TEST(Paper, LoadAndAFixedBatchAreDescribedApart) {
  const WrittenPaper paper =
      written_paper({paper_session({.host_watts = 90}), paper_session({.rates = {2, 16}})});
  EXPECT_EQ(paper.column("Rate"), (Words{"–", "–", "2", "2", "16", "16"}));
  EXPECT_EQ(paper.column("At the wall").at(3), "–");
  expect_methods_say(
      paper, {"In 1 session, each run generated", "2 or 16 requests a second", "a constant 90 W"});
}

TEST(Paper, AFailedSessionKeepsTheEngineThatItWasMeantToUse) {
  Session failed = paper_session({}, 0.5, 0);
  failed.plan.engine = "llama.cpp";
  failed.stack.reset();
  EXPECT_EQ(written_paper({paper_session(), failed}).column("Engine"),
            (Words{"llama.cpp", "llama.cpp", "transformers", "transformers"}));
}

TEST(Paper, GivesEachRateOfPollingButNoneForACounter) {
  std::vector sessions{paper_session({.sample_rate = 10}), paper_session({.sample_rate = 50})};
  for (Session& session : sessions) {
    for (ecocompute::Run& run : session.runs)
      run.figures->achieved_rate_hz = session.plan.sample_rate;
  }
  expect_methods_say(written_paper(sessions), {"polled at 10 or 50 Hz)"});
  for (Session& session : sessions) session.sensor.kind = "nvml-counter";
  expect_methods_say(written_paper(sessions), {"read at the window's edges)"});
}

TEST(Paper, SaysThatOtherProgramsKeptTheCpuBusy) {
  std::vector sessions{paper_session(), paper_session({.batch_size = 8})};
  sessions[1].runs[0].host_load = {.busy_percent = 100, .others_percent = 90};
  expect_methods_say(written_paper(sessions), {"In 1 session, programs", "up to 90% of the CPU"});
}

TEST(Paper, SaysWhichRowsSharedTheirMachine) {
  std::vector sessions{paper_session(), paper_session({.batch_size = 8})};
  sessions[1].side_by_side = true;
  EXPECT_EQ(written_paper(sessions).column("Note"), (Words{"", "", "", "a"}));
  sessions[0].side_by_side = true;
  EXPECT_EQ(written_paper(sessions).column("Note"), (Words{"", "", "", ""}));
}

TEST(Paper, OnlyLatexLeavesAColumnOutAndSaysSo) {
  std::vector<page::SavedSession> saved{
      {"a", paper_session({.tokens = 64, .batch_size = 1, .host_watts = 90})},
      {"b", paper_session({.tokens = 128, .batch_size = 8, .host_watts = 90})}};
  for (page::SavedSession& each : saved) compute_results(each.session);
  EXPECT_TRUE(contains(results_tables(saved, {}, Notation::markdown), "| Power (W) |"));
  EXPECT_TRUE(results_tables(saved, {}, Notation::latex)
                  .starts_with("% To fit the page, this table leaves out Power (W)."));
}

TEST(MissingCells, AreCountedInFullThoughOnlySomeAreNamed) {
  EXPECT_EQ(missing_cells_sentences({}), Words{});
  const Words sentences = missing_cells_sentences(std::vector(20, MissingCell{"m", "it failed"}));
  ASSERT_EQ(sentences.size(), 3U);
  EXPECT_TRUE(contains(sentences[0], "20 sessions") && sentences[2].ends_with("the other 8."));
}

Table table_of_changes(std::size_t rows, std::size_t changes, const std::string& model) {
  Table table{.columns = table_columns({"Model", "Format"}, Words(changes, "Change (95% CI)")),
              .caption = "Results."};
  for (std::size_t row = 0; row < rows; ++row) {
    table.rows.push_back({model + std::to_string(row / 2), row % 2 == 0 ? "Q8_0" : "Q4_0"});
    table.rows.back().resize(2 + changes, "-17.7% (-19.0 to -16.4)");
  }
  return table;
}

TEST(LatexTable, ShowsAGroupsNameOnceAndIntervalsInAColumn) {
  Table table = table_of_changes(3, 1, "m");
  table.notes = {"n = 3."};
  EXPECT_EQ(table_as_latex(table), R"(\begin{table}[htbp]
\centering
\caption{Results.}
\smallskip\small
\setlength{\tabcolsep}{0.60em}
\begin{tabular}{@{}llrr@{}}
\hline\noalign{\smallskip}
Model & Format & Change & (95\% CI) \\
\hline\noalign{\smallskip}
m0 & Q8\_0 & $-$17.7\% & ($-$19.0 to $-$16.4) \\
 & Q4\_0 & $-$17.7\% & ($-$19.0 to $-$16.4) \\
\noalign{\smallskip}
m1 & Q8\_0 & $-$17.7\% & ($-$19.0 to $-$16.4) \\
\hline
\end{tabular}\par\medskip
\parbox{30.0em}{n = 3.}
\end{table}
)");
}

LatexLayout best_latex_layout(const Table& table) { return fitting_layouts(table).front(); }

TEST(LatexTable, GivesUpAsLittleAsItMust) {
  const LatexLayout stacked = best_latex_layout(table_of_changes(2, 3, "m"));
  EXPECT_EQ(stacked.panels.at(0).columns.back().part, CellPart::figure_over_interval);
  EXPECT_EQ(stacked.as_headings, 0U);
  const LatexLayout headed = best_latex_layout(table_of_changes(2, 1, std::string(40, 'm')));
  EXPECT_EQ(headed.panels.at(0).columns.back().part, CellPart::interval);
  EXPECT_EQ(headed.as_headings, 1U);
  EXPECT_EQ(best_latex_layout(table_of_changes(2, 7, "m")).panels.size(), 2U);
}

TEST(LatexTable, ALongOneGoesOnUnderOneCaptionAndLosesNoRow) {
  const Words lines = split(table_as_latex(table_of_changes(60, 1, "m")), '\n');
  const auto count = [&](const char* words) {
    return std::ranges::count_if(lines,
                                 [&](const std::string& line) { return contains(line, words); });
  };
  EXPECT_EQ(count("17.7"), 60);
  EXPECT_EQ(count("\\caption"), 1);
  EXPECT_EQ(count("continued"), 1);
  EXPECT_EQ(count("Model & Format"), 2);
}

TEST(LatexTable, AHugeOneLetsLatexPlaceItsFloats) {
  EXPECT_TRUE(contains(table_as_latex(table_of_changes(700, 1, "m")), "\\clearpage"));
}

TEST(LatexText, NamesWhatTheFontsLackAndBreaksOnlyLongWords) {
  EXPECT_EQ(escape_latex("é 模 ą"), "é {[U+6A21]} {[U+0105]}");
  EXPECT_EQ(escape_latex("HuggingFaceTB/SmolLM2-135M"), "HuggingFaceTB/SmolLM2-135M");
  EXPECT_EQ(escape_latex("aaaa/bb", 3), "aaa\\allowbreak{}a/\\allowbreak{}bb");
}

}  // namespace
}  // namespace ecocompute
