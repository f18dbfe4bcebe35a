// The form that asks a server for advice; page.js sends it and shows the answer.
#pragma once

#include "advice/setting.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// It offers the cards, precisions, engines and stacks that `rows` and the table of cards know.
Blocks advice_form(const MeasurementList& rows);

}  // namespace ecocompute::page
