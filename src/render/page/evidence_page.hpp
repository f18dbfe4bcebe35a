// The interactive parts of the page of evidence: the form that asks a server for advice, which
// page.js sends, and the explorer of all measurements. page.hpp declares the page itself.
#pragma once

#include "advice/comparisons/row.hpp"
#include "evidence/evidence.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// The form. It offers the cards, precisions, engines and stacks found in `rows` and the catalogue.
Blocks advice_form(const MeasurementList& rows);

// Every row of the evidence, to filter, plot, sort and download.

/// The explorer's section. Its HTML holds a table of the sources and the rows as CSV, from which
/// explorer.js builds the filters and the plot.
Blocks explorer(const Evidence& evidence);

}  // namespace ecocompute::page
