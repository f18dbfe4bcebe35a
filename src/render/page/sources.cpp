#include "render/page/sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "evidence/citations.hpp"
#include "render/text/citations.hpp"

namespace ecocompute::page {

Blocks sources_section(const std::vector<const Measurement*>& rows) {
  std::set<std::string> dois{artifacts_for_topic("protocol").at(0).doi};
  std::set<std::string> credits;
  for (const Measurement* row : rows) {
    if (row->own()) continue;
    dois.insert(row->source.doi);
    if (!row->source.credit.empty()) credits.insert(row->source.credit);
  }
  std::vector<Artifact> cited;
  Markup list;
  for (const Artifact& artifact : known_artifacts()) {
    if (!dois.contains(artifact.doi)) continue;
    cited.push_back(artifact);
    list += html(R"(<li>{}, {} ({}). <cite>{}</cite>. <a href="https://doi.org/{}">doi:{}</a>)"
                 "<span>Cite it for {}.</span></li>",
                 kAuthorFamily, kAuthorGiven, artifact.year, artifact.title, artifact.doi,
                 artifact.doi, artifact.purpose);
  }
  Blocks content = html(R"(<ol class="sources">{}</ol>)", list);
  if (!credits.empty()) {
    content += paragraph(fmt::format("Published measurements by: {}.", fmt::join(credits, "; ")));
  }
  content += folded("BibTeX", html("<pre>{}</pre>", citations_as_bibtex(cited)));
  return section("citations", "Citations", {}, std::move(content));
}

}  // namespace ecocompute::page
