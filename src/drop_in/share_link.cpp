#include "drop_in/share_link.hpp"

#include <openssl/evp.h>

#include <vector>

#include "core/text.hpp"

namespace ecocompute {
namespace {

std::string unpadded_base64url(std::string_view text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  std::vector<unsigned char> encoded((4 * (bytes.size() / 3 + 1)) + 1);
  const int length = EVP_EncodeBlock(encoded.data(), bytes.data(), static_cast<int>(bytes.size()));
  const std::string standard(encoded.begin(), encoded.begin() + length);
  return replace_all(replace_all(replace_all(standard, "=", ""), "+", "-"), "/", "_");
}

}  // namespace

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
  return site + "/?tab=run&overlay=" + unpadded_base64url(trim(to_line(overlay)));
}

}  // namespace ecocompute
