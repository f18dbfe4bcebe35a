#include "render/text/citations.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace ecocompute {
namespace {

std::string as_tex(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "_", "\\_"), "\u2014", "---"), "\u2013", "--");
}

std::string month_macro(int month) {
  return split("jan feb mar apr may jun jul aug sep oct nov dec", ' ')
      .at(static_cast<std::size_t>(month - 1));
}

}  // namespace

std::string citations_as_bibtex(const std::vector<Artifact>& artifacts) {
  std::string text;
  for (const Artifact& artifact : artifacts) {
    const auto field = [&](const char* name, const std::string& value) {
      if (!value.empty()) text += fmt::format(",\n  {:<11} = {{{}}}", name, value);
    };
    text += fmt::format("{}@{}{{{}", text.empty() ? "" : "\n", artifact.entry, artifact.key);
    // The second braces keep a style from lowering the capitals.
    field("title", "{" + as_tex(artifact.title) + "}");
    field("author", artifact.author.empty() ? fmt::format("{}, {}", kAuthorFamily, kAuthorGiven)
                                            : "{" + artifact.author + "}");
    field("year", artifact.year == 0 ? "" : std::to_string(artifact.year));
    // Without braces it is BibTeX's own name for the month, which each style spells in its way.
    if (artifact.month)
      text += fmt::format(",\n  {:<11} = {}", "month", month_macro(*artifact.month));
    field(artifact.entry == "techreport" ? "institution" : "publisher", artifact.publisher);
    field("version", artifact.version);
    field("note", as_tex(artifact.note));
    field("doi", artifact.doi);
    field("url", artifact.url);
    text += "\n}\n";
  }
  return text;
}

Json citations_as_csl(const std::vector<Artifact>& artifacts) {
  Json items = Json::array();
  for (const Artifact& artifact : artifacts) {
    Json date = Json::array({artifact.year});
    if (artifact.month) date.push_back(*artifact.month);
    Json item{{"id", artifact.key},
              {"type", artifact.entry == "techreport" ? "report" : artifact.entry},
              {"title", artifact.title},
              {"author", Json::array({{{"family", kAuthorFamily}, {"given", kAuthorGiven}}})},
              {"issued", {{"date-parts", Json::array({date})}}},
              {"DOI", artifact.doi},
              {"URL", artifact.url}};
    if (!artifact.author.empty()) {
      item["type"] = "dataset";
      item["author"] = Json::array({{{"literal", artifact.author}}});
      item.erase("issued");
      item.erase("DOI");
    }
    for (const auto& [key, text] : {std::pair{"publisher", artifact.publisher},
                                    {"version", artifact.version},
                                    {"note", artifact.note}}) {
      if (!text.empty()) item[key] = text;
    }
    items.push_back(std::move(item));
  }
  return items;
}

std::string citations_as_text(const std::vector<Artifact>& artifacts) {
  std::string text;
  for (const Artifact& artifact : artifacts) {
    if (!artifact.author.empty()) {
      text += fmt::format("{}{}{}. {}. {}\n  Cite it for {}.\n", text.empty() ? "" : "\n",
                          artifact.title,
                          artifact.version.empty() ? "" : " (commit " + artifact.version + ")",
                          artifact.note, artifact.url, artifact.purpose);
      continue;
    }
    text += fmt::format("{}{}, {} ({}). {}{}. {}. https://doi.org/{}\n  Cite it for {}.\n",
                        text.empty() ? "" : "\n", kAuthorFamily, kAuthorGiven, artifact.year,
                        artifact.title,
                        artifact.version.empty() ? "" : " (version " + artifact.version + ")",
                        artifact.publisher.empty() ? artifact.note : artifact.publisher,
                        artifact.doi, artifact.purpose);
  }
  return text;
}

}  // namespace ecocompute
