// From named settings, as a command line or a query gives them, to a Search.
#pragma once

#include <vector>

#include "advice/optimizer.hpp"
#include "advice/question_flags.hpp"

namespace ecocompute {

std::vector<Flag> search_flags();

/// Throws a usage error, as question_from does.
Search search_from(const Arguments& arguments, const Advisor& advisor,
                   const LocalMachine& local = {});

}  // namespace ecocompute
