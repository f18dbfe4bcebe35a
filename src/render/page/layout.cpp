#include "render/page/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/version.hpp"
#include "embedded/explorer_script.hpp"
#include "embedded/page_script.hpp"
#include "embedded/page_style.hpp"
#include "io/base64.hpp"
#include "io/sha256.hpp"
#include "io/user_file.hpp"

namespace ecocompute::page {
namespace {

constexpr double kPhoneWidth = 340;

/// A sentence as the terminal has it, with `commands` set as code and "n = 4" kept on one line.
Markup prose(const std::string& sentence) {
  const std::string text = replace_all(sentence, "n = ", "n\u00A0=\u00A0");
  Markup set;
  std::size_t done = 0;
  for (std::size_t open = 0; (open = text.find('`', done)) != std::string::npos;) {
    const std::size_t close = text.find('`', open + 1);
    if (close == std::string::npos) break;
    set += html("{}<code>{}</code>", text.substr(done, open - done),
                text.substr(open + 1, close - open - 1));
    done = close + 1;
  }
  return set += text.substr(done);
}

const char* class_of(Span span) {
  if (span == Span::full) return "full";
  return span == Span::half ? "half" : "third";
}

}  // namespace

std::string whole_page(const std::string& title, const Markup& body, bool has_form) {
  Markup script = Markup::embedded(embedded::page_script);
  script += Markup::embedded(embedded::explorer_script);
  Sha256 digest;
  digest.add(script.source());
  const std::string policy = fmt::format(
      "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
      "script-src 'sha256-{}'{}",
      base64(digest.finish_as_bytes()), has_form ? "; connect-src 'self'" : "");
  return html(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><!-- {} -->
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="ecocompute {}">
<link rel="icon" href="data:,">
<title>{}</title>
<style>{}</style></head>
<body><main>
{}</main>
<footer>Made by ecocompute {}, an independent implementation of the EcoCompute protocol.
Not an MLPerf result, nor any other certified benchmark.</footer>
<script>{}</script></body></html>
)",
              kMadeByUs, policy, kVersion, title, Markup::embedded(embedded::page_style), body,
              kVersion, script)
      .source();
}

std::string dotted(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) {
    if (!part.empty()) text += (text.empty() ? "" : " · ") + part;
  }
  return text;
}

Markup answer_block(const std::string& kind, const std::string& headline, const Markup& more) {
  return html(R"(<header id="answer"><p class="kind"><b>ecocompute</b> {}</p><h1>{}</h1>{}</header>
)",
              kind, headline, more);
}

Markup tile(const std::string& name, const std::string& figure, const std::string& unit, Tone tone,
            const std::string& text) {
  return html(R"(<div class="tile {}"><b>{}</b><p class="figure"><strong>{}</strong> {}</p>)"
              "<p>{}</p></div>",
              class_of(tone), name, figure, prose(unit), prose(text));
}

Markup section(const char* id, const std::string& heading, const Markup& lead,
               const Markup& content) {
  if (content.empty()) return {};
  return html("<section id=\"{}\"><h2>{}</h2>{}{}</section>\n", id, heading,
              lead.empty() ? lead : html(R"(<p class="lead">{}</p>)", lead), content);
}

Markup paragraph(const std::string& text, const char* style) {
  return text.empty() ? Markup() : html(R"(<p class="{}">{}</p>)", style, prose(text));
}

Markup caveats(const std::vector<std::string>& sentences, const std::string& about_warnings) {
  Markup all;
  for (const std::string& sentence : sentences) all += html("{} ", prose(sentence));
  if (!about_warnings.empty()) all += html(R"(<a href="#warnings">{}</a>)", about_warnings);
  return all.empty() ? all : html(R"(<p class="caveat">{}</p>)", all);
}

Markup folded(const std::string& summary, const Markup& content) {
  if (content.empty()) return {};
  return html("<details><summary>{}</summary>{}</details>\n", summary, content);
}

Markup bullets(const std::vector<std::string>& items) {
  Markup list;
  for (const std::string& item : items) list += html("<li>{}</li>", prose(item));
  return list.empty() ? list : html(R"(<ul class="bullets">{}</ul>)", list);
}

Markup facts(const std::vector<std::pair<std::string, std::string>>& pairs) {
  Markup list;
  for (const auto& [name, value] : pairs) {
    if (!value.empty()) list += html("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  }
  return html("<dl>{}</dl>", list);
}

Markup figure(const Caption& caption, Span span, const std::function<Markup(double width)>& draw) {
  Markup drawings = draw(static_cast<double>(span));
  if (span != Span::third) drawings += draw(kPhoneWidth);
  return html("<figure><figcaption><b>{}</b> <span>{}</span></figcaption>{}</figure>\n",
              caption.title, caption.detail, drawings);
}

void Key::add_entry(int rank, const Markup& sample, const char* meaning) {
  if (std::ranges::find(entries_, meaning, &Entry::meaning) != entries_.end()) return;
  const auto place = std::ranges::upper_bound(entries_, rank, {}, &Entry::rank);
  entries_.insert(place, {rank, meaning, sample});
}

void Key::add(const Mark& mark) {
  using enum Mark::Shape;
  constexpr Point kMiddle{11, 7};
  const char* meaning = mark.shape == own ? "measured by you" : "measured, published";
  if (mark.shape == doubtful) meaning = "measured, with doubts";
  add_entry(static_cast<int>(mark.shape), draw_mark(kMiddle, {.shape = mark.shape}), meaning);
  if (mark.single) {
    add_entry(3, draw_mark(kMiddle, {.shape = mark.shape == own ? own : published, .single = true}),
              "hollow: n = 1");
  }
}

void Key::add_line(const char* style, const char* meaning) {
  add_entry(4, draw_line({{0, 7}, {22, 7}}, style), meaning);
}

void Key::add_area(const char* style, const char* meaning) {
  add_entry(4, draw_box({0, 1, 22, 13}, style), meaning);
}

Markup Key::markup() const {
  Markup list;
  for (const Entry& entry : entries_) {
    list += html("<li>{}{}</li>", draw_svg(22, 14, entry.sample), entry.meaning);
  }
  return html(R"(<ul class="key">{}</ul>)", list);
}

Markup charts(Span span, const Markup& figures, const Key& key) {
  if (figures.empty()) return {};
  return html(R"(<div class="charts"><div class="{}">{}</div>{}</div>)", class_of(span), figures,
              key.markup());
}

}  // namespace ecocompute::page
