#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "catalog/engine.hpp"
#include "core/plan.hpp"
#include "report/excerpt.hpp"
#include "report/report_reader.hpp"
#include "validate/energy_rules.hpp"

namespace ecocompute {
namespace {

constexpr int kMainPoolContext = 2048;

bool has_synthetic_weights(const Json& report) {
  return find(report, "workload/synthetic_weights") == true ||
         is_synthetic(find_string(report, "workload/model_name").value_or(""));
}

void check_traces(const Json& report, bool traces_opened, RuleFindings& findings) {
  const Json& files = find(report, "power_trace/files");
  const auto is_primary = [](const Json& item) { return find_string(item, "role") == "primary"; };
  if (std::none_of(files.begin(), files.end(), is_primary)) {
    findings.violate("4.5/4.4.3", "power_trace/files",
                     "power_trace.files has no trace of this arm, but level C needs one",
                     "measure again and keep the traces");
  } else if (!traces_opened) {
    findings.violate("4.5/4.4.3", "power_trace/files",
                     "power_trace.files were not opened, and level C rests on them",
                     "run `ecocompute validate` in the folder that holds the traces");
  }
}

void check_environment(const Json& report, RuleFindings& findings) {
  const Json& environment = find(report, "environment");
  std::vector<std::string> lacking;
  if (!find_string(environment, "gpu_uuid").value_or("").starts_with("GPU-")) {
    lacking.emplace_back("gpu_uuid");
  }
  for (const char* place :
       {"power_limit_w", "clocks_mhz/sm_start", "clocks_mhz/mem_start", "clocks_mhz/sm_end",
        "clocks_mhz/mem_end", "temperature_c/idle_before"}) {
    if (find_number(environment, place).value_or(0) <= 0) lacking.push_back(dotted_place(place));
  }
  if (lacking.empty()) return;
  findings.violate("5", "environment",
                   fmt::format("environment has no usable {}, but level C needs a complete block",
                               fmt::join(lacking, ", ")),
                   "record the card as found: UUID, power limit, clocks and idle temperature");
}

}  // namespace

void check_dataset_rules(const Json& report, bool traces_opened, RuleFindings& findings) {
  check_traces(report, traces_opened, findings);
  if (!is_measured(report)) {
    findings.violate("4.C", "results/basis", "results.basis is not \"measured\", as level C needs",
                     "measure on a card");
  }
  if (const auto reason = why_withheld(report)) {
    findings.violate("4.C", "withheld",
                     fmt::format("its session doubted it ({}), but level C needs a sound run",
                                 excerpt(*reason, 200)),
                     "remove the cause, and measure again");
  }
  if (engine_of(report) != kTransformers) {
    findings.violate("4.C", "engine/name",
                     fmt::format("engine.name is {}, but level C takes only transformers",
                                 excerpt(engine_of(report))),
                     "submit it as an exploratory result");
  }
  check_environment(report, findings);
}

std::vector<std::string> main_pool_obstacles(const Json& report) {
  std::vector<std::string> obstacles;
  const Json& context = find(report, "workload/context_length");
  if (context != kMainPoolContext) {
    obstacles.push_back(
        fmt::format("a prompt of {} tokens; this one is {} (`measure --preset submission`)",
                    kMainPoolContext, shown(context)));
  }
  if (engine_of(report) != kTransformers) obstacles.emplace_back("the transformers engine");
  if (find(report, "workload/batch_size") != 1) obstacles.emplace_back("batch size 1");
  if (has_synthetic_weights(report)) obstacles.emplace_back("real weights, not synthetic ones");
  if (report.contains("recut")) obstacles.emplace_back("the original report, not a re-cut");
  return obstacles;
}

}  // namespace ecocompute
