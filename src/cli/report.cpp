#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/missing_results.hpp"
#include "base/file/user_file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "formats/session_file.hpp"
#include "formats/sweep_table.hpp"
#include "render/chart/svg.hpp"
#include "render/numbers.hpp"
#include "render/page/page.hpp"
#include "render/paper.hpp"
#include "render/table.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {
namespace {

/// The format to write: that of --format, or else what --chart and the name of the file call for.
std::string report_format(const Arguments& arguments) {
  static const std::map<std::string, std::string> by_extension{
      {".html", "html"},   {".htm", "html"},          {".svg", "svg"},
      {".md", "markdown"}, {".markdown", "markdown"}, {".tex", "latex"}};
  const fs::path out = arguments.text("out").value_or("");
  const std::string extension = lower(out.extension().string());
  const auto named = by_extension.find(extension);
  const bool is_named = named != by_extension.end();
  std::string format = is_named ? named->second : "html";
  if (arguments.has("chart")) format = "svg";
  format = arguments.text("format").value_or(format);
  if (arguments.has("chart") && format != "svg")
    throw usage_error("--chart writes SVG, not " + format, "Leave --format out.");
  const bool is_foreign =
      std::ranges::count(split(".pdf .png .jpg .jpeg .eps", ' '), extension) > 0;
  if (is_named ? named->second != format : is_foreign) {
    throw usage_error(fmt::format("--out {} would not hold what its name says", out.string()),
                      "A page ends in .html, a chart in .svg, and a table in .md or .tex.");
  }
  return format;
}

/// The file that --out names, or else `usual`, once it is sure that nothing would be lost.
fs::path report_file(const Arguments& arguments, const std::string& usual) {
  fs::path out = arguments.text("out").value_or(usual);
  if (!out.has_filename() || fs::is_directory(out)) {
    throw usage_error(
        "--out must name the file to write",
        fmt::format("For example: --out {}", usual.ends_with(".svg") ? usual : kPageFileName));
  }
  if (out == "-" && arguments.has("json")) {
    throw usage_error("--out - and --json both need stdout", "Name a file with --out.");
  }
  if (out != "-" && !arguments.has("force") && holds_users_data(out)) {
    throw usage_error(
        fmt::format(
            "--out {} would replace a file that is not a page, chart or table as we left it",
            out.string()),
        "Choose a new name, or add --force to overwrite it.");
  }
  return out;
}

/// What the operands name. It is empty for the page of the evidence.
struct ReportedSessions {
  std::vector<page::SavedSession> saved;
  std::vector<MissingCell> missing;
};

ReportedSessions read_reported_sessions(const Arguments& arguments, const Env& env) {
  std::vector<fs::path> paths;
  // Whoever names a cell by itself has chosen it, so only a whole sweep can lack cells.
  std::vector<fs::path> found_in_folders;
  for (const std::string& operand : arguments.operands) {
    for (const fs::path& path : find_sessions(operand)) {
      paths.push_back(path);
      if (path != operand) found_in_folders.push_back(path);
    }
  }
  SweepCoverage coverage = sweep_coverage(found_in_folders, env);
  if (coverage.unlisted > 0) {
    env.warn(fmt::format(
        "This includes {} that the sweep's {} leaves out, probably from an earlier version of its "
        "plan. If that is not what you want, move {} out of the sweep's folder.",
        format_count(coverage.unlisted, "session"), kResultsFileName,
        coverage.unlisted == 1 ? "it" : "them"));
  }
  return {page::read_sessions(paths), std::move(coverage.missing)};
}

page::Page requested_page(const Arguments& arguments, const ReportedSessions& sessions,
                          const Env& env) {
  if (!sessions.saved.empty())
    return page::sessions_page(sessions.saved, env, {.missing = sessions.missing});
  return page::evidence_page(advisor_from(arguments, env), {.local_card = local_card_name(env)});
}

Error no_chart_error(const ReportedSessions& sessions) {
  for (const auto& [folder, session] : sessions.saved) {
    for (const Measurement& result : session.results) {
      if (const auto missing = why_no_figures(session, result))
        return invalid_input("there is no chart, because " + missing->cause, missing->remedy);
    }
  }
  if (sessions.saved.empty()) {
    return invalid_input("there is no chart, because the evidence has no comparison with 16 bits",
                         "`ecocompute list --all` shows what it has.");
  }
  return invalid_input("there is no chart, because no format was compared with a baseline",
                       "--format markdown gives the figures that were measured.");
}

std::vector<page::Chart> requested_charts(const Arguments& arguments,
                                          const ReportedSessions& sessions, const Env& env) {
  std::vector<page::Chart> charts = page_charts(requested_page(arguments, sessions, env));
  if (!charts.empty()) return charts;
  if (!arguments.has("list-charts")) throw no_chart_error(sessions);
  env.note(fmt::format("The list is empty: {}.", no_chart_error(sessions).what()));
  return charts;
}

std::vector<std::string> chart_names(const std::vector<page::Chart>& charts) {
  std::vector<std::string> names(charts.size());
  std::ranges::transform(charts, names.begin(), &page::Chart::name);
  return names;
}

/// The chart of that name, or the first chart if no name is given.
page::Chart chart_named(const std::optional<std::string>& name, std::vector<page::Chart> charts) {
  for (page::Chart& chart : charts) {
    if (!name || equals_ignoring_case(*name, chart.name)) return std::move(chart);
  }
  throw usage_error(fmt::format("there is no chart '{}'", *name),
                    fmt::format("Choose one of: {}.", fmt::join(chart_names(charts), ", ")));
}

std::string chart_list_text(const std::vector<page::Chart>& charts, const Terminal& terminal) {
  Table table{table_columns({"chart", "shows"})};
  for (const page::Chart& chart : charts) {
    const std::string& about = chart.caption.empty() ? chart.title : chart.caption;
    table.rows.push_back({chart.name, replace_all(about, "\n", "; ")});
  }
  TerminalText text(terminal);
  text.table(table);
  return text.text();
}

ExitCode run_report(const Arguments& arguments, const Env& env) {
  if (arguments.has("evidence") && !arguments.operands.empty()) {
    throw usage_error("--evidence is for the page of the evidence",
                      "Leave it or the sessions out.");
  }
  const ReportedSessions sessions = read_reported_sessions(arguments, env);
  if (arguments.has("list-charts")) {
    const auto charts = requested_charts(arguments, sessions, env);
    print(arguments.has("json") ? to_text(chart_names(charts))
                                : chart_list_text(charts, output_terminal(env)));
    return ExitCode::done;
  }
  const std::string format = report_format(arguments);
  const bool is_table = format == "markdown" || format == "latex";
  std::optional<page::Chart> chart;
  if (format == "svg")
    chart = chart_named(arguments.text("chart"), requested_charts(arguments, sessions, env));
  const fs::path out = report_file(arguments, chart ? chart->name + ".svg" : (is_table ? "-" : ""));
  if (is_table && sessions.saved.empty())
    throw usage_error("a table needs a session", "`ecocompute list` has the evidence as a table.");
  std::string text;
  if (is_table) {
    text = results_tables(sessions.saved, sessions.missing,
                          format == "latex" ? Notation::latex : Notation::markdown);
  } else {
    text = chart ? chart_as_svg(*chart) : page_as_html(requested_page(arguments, sessions, env));
  }
  if (out == "-") {
    print(text);
    return ExitCode::done;
  }
  if (format == "latex") text.insert(0, fmt::format("% {}\n", kMadeByUs));
  if (format == "markdown") text.insert(0, fmt::format("<!-- {} -->\n\n", kMadeByUs));
  const std::size_t bytes = write_user_file(
      out, std::move(text), arguments.has("force") ? Overwrite::anything : Overwrite::only_our_own);
  env.note("Wrote " + shell_quote(out.string()));
  if (arguments.has("json")) print(to_text({{"page", out.string()}, {"bytes", bytes}}));
  return ExitCode::done;
}

}  // namespace

Subcommand report_command() {
  return {
      .name = "report",
      .summary = "Write a web page, a chart or a table of results or evidence",
      .operands = {"SESSION_DIR", "Sessions, or folders of them; with none, the evidence", 0,
                   Operands::kAny},
      .flags =
          {{"out", "FILE",
            "The file to write, or - for stdout. By default a chart goes to NAME.svg, and a table "
            "to stdout"},
           {"format",
            "FORMAT",
            "By default, as --out ends: .html, .svg, .md or .tex",
            {"html", "svg", "markdown", "latex"}},
           {"chart", "NAME",
            "Write this chart of the page as SVG for a paper, with no title (default: the first)"},
           {"force", "", "Overwrite --out even if it is not an unchanged file of ours"},
           {"list-charts", "", "Print the names of the page's charts"},
           {"evidence", "DIR", "Show only DIR/sessions.csv and DIR/observations.csv"},
           json_flag()},
      .examples =
          "Examples:\n"
          "  ecocompute report --out evidence.html\n"
          "  ecocompute report qwen-1.5b qwen-7b --out sizes.html\n"
          "  ecocompute report qwen-7b --chart power-against-time --out why.svg\n"
          "  ecocompute report qwen-7b --format latex",
      .run = run_report};
}

}  // namespace ecocompute
