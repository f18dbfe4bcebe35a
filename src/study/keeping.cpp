#include "study/keeping.hpp"

#include <functional>

#include "advice/advisor.hpp"
#include "core/error.hpp"
#include "evidence/evidence.hpp"
#include "evidence/intake.hpp"
#include "evidence/result_store.hpp"
#include "evidence/store_writing.hpp"

namespace ecocompute {
namespace {

Evidence evidence_around(const std::vector<record::Measurement>& results, const fs::path& store) {
  try {
    return with_bundled(results, store);
  } catch (const std::runtime_error&) {
    // keep_in_store meets the same fault, and reports it.
    return with_bundled(results);
  }
}

}  // namespace

std::map<std::string, WiderFacts> wider_facts(const Session& session, bool use_store,
                                              const Env& env) {
  std::vector<record::Measurement> results = complete_measurements(session);
  std::erase_if(results, std::not_fn(&record::Measurement::compares_energy));
  std::map<std::string, WiderFacts> facts;
  if (results.empty()) return facts;
  const Advisor advisor =
      Advisor::from(use_store ? evidence_around(results, env.store_path()) : with_bundled(results));
  for (const record::Measurement& row : results)
    facts[row.arm] = {row.conditions.stack_id, advisor.crossover_threshold_b(row)};
  return facts;
}

void keep_in_store(const Session& session, const fs::path& folder, const Env& env) {
  try {
    store_files(env.store_path(), {measured_rows(session, folder)});
  } catch (const std::runtime_error& fault) {
    env.warn(std::string("The results are saved, but not in the store: ") + fault.what() +
             ". `ecocompute import` can add the session's folder later.");
  }
}

}  // namespace ecocompute
