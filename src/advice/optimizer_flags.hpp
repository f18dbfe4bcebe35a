// The settings of a search, and how a request for one becomes a Search.
#pragma once

#include <string>
#include <vector>

#include "advice/optimizer.hpp"
#include "advice/question_flags.hpp"

namespace ecocompute {

/// A search as its asker put it. A list that is empty was not given.
struct SearchRequest {
  /// The card, the model, the software and the workload.
  QuestionRequest subject;
  std::string objective = objective_names().front();
  Limits limits;
  std::vector<std::string> precisions;
  std::vector<int> batches;
  std::vector<int> contexts;
};

SettingTable search_settings(SearchRequest& request);

/// Throws a usage error, as question_from does.
Search search_from(const SearchRequest& request, const Advisor& advisor,
                   const LocalMachine& local = {});

}  // namespace ecocompute
