#include "render/latex_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "render/latex_layout.hpp"
#include "render/latex_text.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

// Heights are counted in lines of the table's own type.
constexpr double kSkipLines = 0.35;
/// A caption's type is larger than a table's, by at most this factor.
constexpr double kCaptionScale = 1.5;
/// A group with more rows than this may be split between two pages.
constexpr std::size_t kMostRowsKeptTogether = 8;
/// Longer notes follow the table as a paragraph, which can go on over pages.
constexpr double kMostLinesOfNotes = 16;
constexpr double kNarrowestNotesEm = 30;
/// LaTeX gives up if too many floats wait for their place.
constexpr int kMostWaitingFloats = 16;

constexpr const char* kRuleAndSkip = "\\hline\\noalign{\\smallskip}\n";

/// Some LaTeX, and at least the height that it takes.
struct LatexBlock {
  std::string source;
  double lines = 0;

  LatexBlock& operator+=(const LatexBlock& more) {
    source += more.source;
    lines += more.lines;
    return *this;
  }
};

/// Words leave part of each line empty.
double lines_to_hold(std::string_view text, double width_em) {
  return std::ceil(latex_width_em(text) / (0.8 * width_em));
}

LatexBlock latex_row(const TableRow& cells, double lines = 1) {
  return {fmt::format("{} \\\\\n", fmt::join(cells, " & ")), lines};
}

LatexBlock wrapped_box(const std::string& text, double width_em, const char* style = "") {
  return {fmt::format("\\parbox[t]{{{:.1f}em}}{{\\raggedright{} {}\\strut}}",
                      std::floor(10 * width_em) / 10, style, escape_latex(text, width_em / 2)),
          lines_to_hold(text, width_em)};
}

/// The start of a `tabular`, down to the rule under its headings, which sit on their lowest line.
LatexBlock open_tabular(const LatexPanel& panel) {
  std::string alignments;
  std::size_t height = 0;
  for (const LatexColumn& column : panel.columns) {
    alignments += column.align == Align::left ? 'l' : 'r';
    height = std::max(height, column.heading_lines.size());
  }
  LatexBlock block{fmt::format("\\setlength{{\\tabcolsep}}{{{:.2f}em}}\n"
                               "\\begin{{tabular}}{{@{{}}{}@{{}}}}\n{}",
                               panel.gap_em / 2, alignments, kRuleAndSkip),
                   1 + (4 * kSkipLines)};
  for (std::size_t from_end = height; from_end > 0; --from_end) {
    TableRow cells;
    for (const LatexColumn& column : panel.columns) {
      const std::vector<std::string>& lines = column.heading_lines;
      cells.push_back(from_end > lines.size() ? "" : escape_latex(lines[lines.size() - from_end]));
    }
    block += latex_row(cells);
  }
  return block += {kRuleAndSkip};
}

class LatexTableWriter {
 public:
  LatexTableWriter(const Table& table, const LatexLayout& layout, std::string label)
      : table_(table), layout_(layout), label_(std::move(label)) {}

  /// How many floats write() has made.
  int floats() const { return floats_; }

  std::string write() {
    const std::string notes = fmt::to_string(fmt::join(table_.notes, " "));
    const LatexBlock under_table = notes_block(notes);
    const bool notes_fit = under_table.lines <= kMostLinesOfNotes;
    open_float();
    for (const LatexPanel& panel : layout_.panels)
      add_panel(panel, notes_fit && &panel == &layout_.panels.back() ? under_table.lines : 0);
    if (notes_fit) return source_ + page_.source + under_table.source + "\\end{table}\n";
    return fmt::format(
        "{}{}\\end{{table}}\n\n\\begin{{sloppypar}}\nNotes to Table~\\thetable: {}\n"
        "\\end{{sloppypar}}\n",
        source_, page_.source, escape_latex(notes));
  }

 private:
  LatexBlock notes_block(const std::string& notes) const {
    if (notes.empty()) return {};
    const double width_em = std::max(kNarrowestNotesEm, layout_.panels.front().width_em);
    return {fmt::format("\\parbox{{{:.1f}em}}{{{}}}\n", std::floor(10 * width_em) / 10,
                        escape_latex(notes)),
            lines_to_hold(notes, width_em)};
  }

  void open_float() {
    if (floats_ > 0) source_ += page_.source + "\\end{table}\n";
    if (floats_ > 0 && floats_ % kMostWaitingFloats == 0) source_ += "\\clearpage\n";
    page_ = {"\\begin{table}[htbp]\n\\centering\n", 1.5};
    if (!table_.caption.empty() && floats_ == 0) {
      page_ += {"\\caption{" + escape_latex(table_.caption) + "}\n",
                kCaptionScale * lines_to_hold("Table 10: " + table_.caption, kNarrowestNotesEm)};
      if (!label_.empty()) page_.source += "\\label{" + label_ + "}\n";
    } else if (!table_.caption.empty()) {
      page_ += {"Table~\\thetable, continued.\\par\n", kCaptionScale};
    }
    page_.source += fmt::format("\\smallskip{}\n", layout_.font.command);
    ++floats_;
  }

  /// How many of the leading group columns a row shares with the row before it.
  std::size_t shared_with_previous(std::size_t row) const {
    const auto& groups = layout_.group_columns;
    const auto differs = [&](std::size_t at) {
      return table_.rows[row][at] != table_.rows[row - 1][at];
    };
    return static_cast<std::size_t>(std::ranges::find_if(groups, differs) - groups.begin());
  }

  std::size_t end_of_group(std::size_t first) const {
    std::size_t end = first + 1;
    while (end < table_.rows.size() && end - first < kMostRowsKeptTogether &&
           shared_with_previous(end) == layout_.group_columns.size()) {
      ++end;
    }
    return end;
  }

  /// "Model: Qwen2-7B; Batch: 8", across the panel.
  LatexBlock group_heading(const LatexPanel& panel, const TableRow& row) const {
    std::vector<std::string> parts;
    for (std::size_t group = 0; group < layout_.as_headings; ++group) {
      const std::size_t at = layout_.group_columns[group];
      if (row[at] != kNoValueMark) parts.push_back(table_.columns[at].heading + ": " + row[at]);
    }
    const std::string text = fmt::to_string(fmt::join(parts, "; "));
    // Italics are wider than upright letters.
    const LatexBlock words = 1.1 * latex_width_em(text) > panel.width_em
                                 ? wrapped_box(text, panel.width_em, "\\itshape")
                                 : LatexBlock{"\\itshape " + escape_latex(text, HUGE_VAL), 1};
    return {fmt::format("\\multicolumn{{{}}}{{@{{}}l@{{}}}}{{{}}} \\\\\n", panel.columns.size(),
                        words.source),
            words.lines};
  }

  /// One row of the table, which takes a second line if its intervals are under their figures. The
  /// first `shared` group columns are left blank.
  LatexBlock row_block(const LatexPanel& panel, const TableRow& row, std::size_t shared) const {
    TableRow cells;
    TableRow below(panel.columns.size());
    double lines = 1;
    for (const LatexColumn& column : panel.columns) {
      const std::string& cell = row[column.index];
      const std::size_t position = layout_.as_headings + cells.size();
      if (column.align == Align::right) {
        const auto [figure, interval] = split_at_bracket(cell);
        if (column.part == CellPart::figure_over_interval)
          below[cells.size()] = escape_latex(with_minus_signs(interval));
        cells.push_back(
            escape_latex(with_minus_signs(column.part == CellPart::interval ? interval : figure)));
      } else if (position >= layout_.group_columns.size() && latex_width_em(cell) > kWidestNameEm) {
        const LatexBlock box = wrapped_box(cell, kWidestNameEm);
        cells.push_back(box.source);
        lines = std::max(lines, box.lines);
      } else {
        cells.push_back(position < shared ? "" : escape_latex(cell, HUGE_VAL));
      }
    }
    LatexBlock block = latex_row(cells, lines);
    if (!std::ranges::all_of(below, &std::string::empty)) block += latex_row(below);
    return block;
  }

  /// The rows from `first` to `end`, which are of one group. At the top of a `tabular` they show
  /// all their conditions again.
  LatexBlock group_block(const LatexPanel& panel, std::size_t first, std::size_t end,
                         bool is_at_top) const {
    const std::size_t groups = layout_.group_columns.size();
    const std::size_t shared = is_at_top ? 0 : shared_with_previous(first);
    LatexBlock block;
    if (!is_at_top && shared < groups) block += {"\\noalign{\\smallskip}\n", kSkipLines};
    if (shared < layout_.as_headings) block += group_heading(panel, table_.rows[first]);
    for (std::size_t row = first; row < end; ++row)
      block += row_block(panel, table_.rows[row], row == first ? shared : groups);
    return block;
  }

  /// `lines_after` must fit on the same page as the last rows.
  void add_panel(const LatexPanel& panel, double lines_after) {
    const LatexBlock closing{"\\hline\n\\end{tabular}\\par\\medskip\n"};
    const LatexBlock opening = open_tabular(panel);
    for (std::size_t first = 0, end = 0; first < table_.rows.size(); first = end) {
      end = end_of_group(first);
      LatexBlock block = first == 0 ? opening : LatexBlock();
      block += group_block(panel, first, end, first == 0);
      const double needed = block.lines + (end == table_.rows.size() ? lines_after : 0);
      if (std::exchange(has_rows_, true) && page_.lines + needed > layout_.font.page_lines) {
        if (first > 0) page_ += closing;
        open_float();
        block = opening;
        block += group_block(panel, first, end, true);
      }
      page_ += block;
    }
    if (!table_.rows.empty()) page_ += closing;
  }

  const Table& table_;
  const LatexLayout& layout_;
  std::string label_;
  /// The floats that are full, and the one that is being filled.
  std::string source_;
  LatexBlock page_;
  int floats_ = 0;
  bool has_rows_ = false;
};

}  // namespace

std::string table_as_latex(const Table& table, const std::string& label) {
  std::string best;
  int fewest_floats = std::numeric_limits<int>::max();
  for (const LatexLayout& layout : fitting_layouts(table)) {
    LatexTableWriter writer(table, layout, label);
    std::string source = writer.write();
    if (writer.floats() == 1) return source;
    if (writer.floats() < fewest_floats && (best.empty() || !layout.font.is_last_resort)) {
      fewest_floats = writer.floats();
      best = std::move(source);
    }
  }
  return best;
}

}  // namespace ecocompute
