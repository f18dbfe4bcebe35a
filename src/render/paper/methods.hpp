// How results were measured, as a paper's methods section would say it.
#pragma once

#include <string>

#include "render/markup.hpp"
#include "render/paper/rows.hpp"

namespace ecocompute {

/// One paragraph for all the sessions, made from what they recorded. It gives every value of what
/// varies, and the table says which row had which. In LaTeX it cites the protocol by the key that
/// `ecocompute cite` gives it.
std::string methods_paragraph(const PaperRows& paper, Notation notation);

}  // namespace ecocompute
