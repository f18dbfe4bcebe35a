// A page as a list of blocks, the pieces of text that it is made of, and its writer.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "render/chart/chart.hpp"
#include "render/markup.hpp"
#include "render/table.hpp"

namespace ecocompute::page {

/// A stretch of a page, in order. Tables and charts stay data until the page is written, so its
/// charts can be listed without drawing them. Whatever has nothing to show adds no block.
class Blocks {
 public:
  /// Charts in one block stand side by side, and share their key.
  using Block = std::variant<Markup, Table, std::vector<Chart>>;

  Blocks() = default;
  Blocks(Markup text);
  Blocks(Table table);
  Blocks(Chart chart);
  Blocks(std::vector<Chart> charts);

  Blocks& operator+=(Blocks more);
  /// Gives each arm one colour in all the charts. It follows the arm's bits where that colour is
  /// free, so that FP16 and Q4_0 also look the same from one page to the next.
  void colour_arms();
  bool empty() const { return blocks_.empty(); }
  const std::vector<Block>& list() const { return blocks_; }

 private:
  std::vector<Block> blocks_;
};

Blocks operator+(Blocks first, Blocks second);

struct Page {
  std::string title;
  Blocks body;
  /// Whether it asks `serve` for advice. Only then may it send requests to the server that it came
  /// from.
  bool asks_server = false;
};

/// One file that needs no other. Its content security policy lets only our own script run.
std::string page_as_html(const Page& page);

/// The page's charts in order, each named after its title: "energy-per-token". The name of a second
/// chart with that title ends in "-2".
std::vector<Chart> page_charts(const Page& page);

/// The parts that are not empty, with dots between them.
std::string dotted(const std::vector<std::string>& parts);

/// The header of the page: what kind of page it is, its headline, and `more` below that.
Markup answer_block(const std::string& kind, const std::string& headline, const Markup& more);
/// A box that shows one figure in large type, with a name above it and an explanation below.
Markup tile(const std::string& name, const std::string& figure, const std::string& unit, Tone tone,
            const std::string& text);
/// A section with a heading and an opening paragraph, `lead`. It is empty if `content` is.
Blocks section(const char* id, const std::string& heading, const Markup& lead, Blocks content);
Markup paragraph(const std::string& text, const char* style = "note");
/// A paragraph of caveats. `about_warnings` is the text of a link to the section of warnings, or
/// empty if there is no such section.
Markup caveats(const std::vector<std::string>& sentences, const std::string& about_warnings);
/// Collapsed content, which a click on `summary` opens. It is empty if `content` is.
Blocks folded(const std::string& summary, Blocks content);
/// A part of the page that is closed until it is wanted, with a heading and a line on what it
/// holds.
Blocks closed_part(const char* id, const std::string& heading, const std::string& about,
                   Blocks content);
Markup bullets(const std::vector<std::string>& items);
/// A list of names, each with its value. Pairs with an empty value are left out, and a long value
/// gets the page's whole width.
Markup facts(const std::vector<std::pair<std::string, std::string>>& pairs);

}  // namespace ecocompute::page
