// Sessions' results for a paper: tables with n and intervals, their doubts, and the methods.
#pragma once

#include <string>
#include <vector>

#include "render/notation.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

/// A table and its methods for each session. Two sessions of one plan are compared first.
std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation);

}  // namespace ecocompute
