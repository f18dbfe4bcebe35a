// The interactive parts of the page of evidence: the form that asks a server for advice, which
// page.js sends, and the explorer of all measurements. page.hpp declares the page itself.
#pragma once

#include "advice/setting.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// The form. It offers the cards, precisions, engines and stacks found in `rows` and the catalogue.
Blocks advice_form(const MeasurementList& rows);

}  // namespace ecocompute::page
