#include "render/page/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>

#include "base/base64.hpp"
#include "base/file/user_file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "embedded/explorer_script.hpp"
#include "embedded/page_script.hpp"
#include "embedded/page_style.hpp"
#include "render/chart/svg.hpp"

namespace ecocompute::page {
namespace {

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

Markup block_as_html(const Blocks::Block& block) {
  if (const auto* table = std::get_if<Table>(&block)) return table_as_html(*table);
  if (const auto* charts = std::get_if<std::vector<Chart>>(&block)) return charts_as_html(*charts);
  return std::get<Markup>(block);
}

std::string title_as_name(std::string_view title) {
  std::string name = lower(title);
  std::ranges::replace_if(name, [](char c) { return std::isalnum(c & 0xFF) == 0; }, ' ');
  return fmt::to_string(fmt::join(split(name, ' '), "-"));
}

}  // namespace

Blocks::Blocks(Markup text) {
  if (!text.empty()) blocks_.emplace_back(std::move(text));
}

Blocks::Blocks(Table table) {
  if (!table.rows.empty()) blocks_.emplace_back(std::move(table));
}

Blocks::Blocks(Chart chart) {
  std::vector<Chart> alone;
  alone.push_back(std::move(chart));
  *this = std::move(alone);
}

Blocks::Blocks(std::vector<Chart> charts) {
  std::erase_if(charts, [](const Chart& chart) { return chart.empty(); });
  if (!charts.empty()) blocks_.emplace_back(std::move(charts));
}

Blocks& Blocks::operator+=(Blocks more) {
  std::ranges::move(more.blocks_, std::back_inserter(blocks_));
  return *this;
}

Blocks operator+(Blocks first, Blocks second) {
  first += std::move(second);
  return first;
}

std::vector<Chart> page_charts(const Page& page) {
  std::vector<Chart> all;
  for (const Blocks::Block& block : page.body.list()) {
    if (const auto* charts = std::get_if<std::vector<Chart>>(&block))
      all.insert(all.end(), charts->begin(), charts->end());
  }
  std::map<std::string, int> uses;
  for (Chart& chart : all) {
    chart.name = title_as_name(chart.title);
    if (const int use = ++uses[chart.name]; use > 1) chart.name += fmt::format("-{}", use);
  }
  return all;
}

std::string page_as_html(const Page& page) {
  Markup body;
  for (const Blocks::Block& block : page.body.list()) body += block_as_html(block);
  Markup script = Markup::embedded(embedded::page_script);
  script += Markup::embedded(embedded::explorer_script);
  Sha256 digest;
  digest.add(script.source());
  const std::string policy = fmt::format(
      "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
      "script-src 'sha256-{}'{}",
      base64(digest.finish_as_bytes()), page.has_form ? "; connect-src 'self'" : "");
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
              kMadeByUs, policy, kVersion, page.title, Markup::embedded(embedded::page_style), body,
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
              tone_style(tone), name, figure, prose(unit), prose(text));
}

Blocks section(const char* id, const std::string& heading, const Markup& lead, Blocks content) {
  if (content.empty()) return {};
  return html(R"(<section id="{}"><h2>{}</h2>{})", id, heading,
              lead.empty() ? lead : html(R"(<p class="lead">{}</p>)", lead)) +
         std::move(content) + html("</section>\n");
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

Blocks folded(const std::string& summary, Blocks content) {
  if (content.empty()) return {};
  return html("<details><summary>{}</summary>", summary) + std::move(content) +
         html("</details>\n");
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

}  // namespace ecocompute::page
