// The page's frame, and the blocks that fill it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "render/page/markup.hpp"
#include "render/page/shapes.hpp"

namespace ecocompute::page {

/// Its content security policy lets only our own script run, and only a page with the form ask
/// anything of the server that sent it.
std::string whole_page(const std::string& title, const Markup& body, bool has_form = false);

/// The parts that are not empty, with dots between them.
std::string dotted(const std::vector<std::string>& parts);

/// The top of the page.
Markup answer_block(const std::string& kind, const std::string& headline, const Markup& more);
/// One large figure, with what it is of and what it means.
Markup tile(const std::string& name, const std::string& figure, const std::string& unit, Tone tone,
            const std::string& text);
/// Empty if `content` is.
Markup section(const char* id, const std::string& heading, const Markup& lead,
               const Markup& content);
Markup paragraph(const std::string& text, const char* style = "note");
/// What weakens the answer. `about_warnings` links to their section, and is empty without one.
Markup caveats(const std::vector<std::string>& sentences, const std::string& about_warnings);
Markup folded(const std::string& summary, const Markup& content);
Markup bullets(const std::vector<std::string>& items);
/// Pairs without a value are left out.
Markup facts(const std::vector<std::pair<std::string, std::string>>& pairs);

/// The width in pixels that a chart has on a large screen.
enum class Span { third = 304, half = 464, full = 960 };

struct Caption {
  std::string title;
  std::string detail;
};

/// Text in a shrunken chart would be unreadable, so a wide one is drawn again for phones.
Markup figure(const Caption& caption, Span span, const std::function<Markup(double width)>& draw);

/// What the marks and lines of a group of charts mean. A saved chart takes it along.
class Key {
 public:
  void add(const Mark& mark);
  void add_line(const char* style, const char* meaning);
  void add_area(const char* style, const char* meaning);

  Markup markup() const;

 private:
  void add_entry(int rank, const Markup& sample, const char* meaning);

  struct Entry {
    int rank;
    std::string meaning;
    Markup sample;
  };
  std::vector<Entry> entries_;
};

/// Figures of one span, side by side, with their key. Empty if `figures` is.
Markup charts(Span span, const Markup& figures, const Key& key);

}  // namespace ecocompute::page
