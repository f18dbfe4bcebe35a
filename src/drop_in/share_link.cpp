#include "drop_in/share_link.hpp"

#include "core/text.hpp"
#include "io/base64.hpp"

namespace ecocompute {

std::optional<std::string> share_link(const Json& report, std::string site) {
  const auto delta = find_number(report, "results/vs_fp16_energy_pct");
  if (!delta) return std::nullopt;
  auto size = find_number(report, "workload/params_b");
  if (!size) size = find_number(report, "estimate/params_b");
  const Json overlay{{"m", find(report, "workload/model_name")},
                     {"N", rounded(size, 4)},
                     {"a", find(report, "system_under_test/gpu_arch")},
                     {"p", find(report, "workload/precision")},
                     {"e", rounded(*delta, 2)},
                     {"b", find(report, "results/basis")},
                     {"g", find(report, "system_under_test/gpu")}};
  site.erase(site.find_last_not_of('/') + 1);
  return site + "/?tab=run&overlay=" + base64_for_url(trim(to_line(overlay)));
}

}  // namespace ecocompute
