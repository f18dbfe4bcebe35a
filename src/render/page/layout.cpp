#include "render/page/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>
#include <set>

#include "base/base64.hpp"
#include "base/file/user_file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "catalog/precision.hpp"
#include "embedded/explorer_script.hpp"
#include "embedded/page_script.hpp"
#include "embedded/page_style.hpp"
#include "embedded/question_script.hpp"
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

void for_each_arm(Chart& chart, const auto& visit) {
  const auto visit_lanes = [&](std::vector<Lane>& lanes) {
    for (Lane& lane : lanes) {
      for (Mark& mark : lane.marks) visit(mark.arm);
    }
  };
  for (Line& line : chart.lines) visit(line.arm);
  for (Mark& mark : chart.marks) visit(mark.arm);
  visit_lanes(chart.lanes);
  for (BarGroup& group : chart.bar_groups) visit_lanes(group.bars);
}

/// The place in the palette that an arm takes if that is free.
int usual_colour(const std::string& label) {
  const auto bits = Precision(label).named_bits();
  if (!bits || *bits >= 16) return 0;
  if (*bits == 4) return 1;
  return *bits == 8 ? 2 : 3;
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

void Blocks::colour_arms() {
  std::map<std::string, int> colours;
  std::set<int> taken;
  const auto colour = [&](ArmStyle& arm) {
    if (arm.label.empty()) return;
    const auto [place, is_new] = colours.try_emplace(arm.label);
    if (is_new) {
      place->second = usual_colour(arm.label);
      while (!taken.insert(place->second).second) ++place->second;
    }
    arm.colour = place->second;
  };
  for (Block& block : blocks_) {
    if (auto* charts = std::get_if<std::vector<Chart>>(&block)) {
      for (Chart& chart : *charts) for_each_arm(chart, colour);
    }
  }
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
  script += Markup::embedded(embedded::question_script);
  Sha256 digest;
  digest.add(script.source());
  const std::string policy = fmt::format(
      "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
      "script-src 'sha256-{}'{}",
      base64(digest.finish_as_bytes()), page.asks_server ? "; connect-src 'self'" : "");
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
<footer>This page was made by ecocompute {}, an independent implementation of the EcoCompute protocol.
It is not an MLPerf result, nor that of any other certified benchmark.</footer>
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
  constexpr std::size_t kLongestLargeHeadline = 90;
  return html(R"(<header id="answer"><p class="kind"><b>ecocompute</b> {}</p>)"
              R"(<h1 class="{}">{}</h1>{}</header>)"
              "\n",
              kind, headline.size() > kLongestLargeHeadline ? "long" : "", prose(headline), more);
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

Blocks closed_part(const char* id, const std::string& heading, const std::string& about,
                   Blocks content) {
  if (content.empty()) return {};
  return html(R"(<details class="part" id="{}"><summary><b>{}</b> <span>{}</span></summary>)", id,
              heading, about) +
         std::move(content) + html("</details>\n");
}

Markup bullets(const std::vector<std::string>& items) {
  Markup list;
  for (const std::string& item : items) list += html("<li>{}</li>", prose(item));
  return list.empty() ? list : html(R"(<ul class="bullets">{}</ul>)", list);
}

Markup facts(const std::vector<std::pair<std::string, std::string>>& pairs) {
  constexpr std::size_t kLongestNarrowFact = 110;
  Markup list;
  for (const auto& [name, value] : pairs) {
    if (value.empty()) continue;
    list += html(R"(<div class="{}"><dt>{}</dt><dd>{}</dd></div>)",
                 value.size() > kLongestNarrowFact ? "wide" : "", name, value);
  }
  return html("<dl>{}</dl>", list);
}

}  // namespace ecocompute::page
