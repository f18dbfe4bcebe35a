#include "report/trace_file.hpp"

#include <fmt/format.h>

#include <iterator>

#include "io/sha256.hpp"

namespace ecocompute {

std::string trace_to_csv(std::span<const PowerSample> trace) {
  std::string csv = "t_s,power_w\n";
  for (const PowerSample& sample : trace) {
    fmt::format_to(std::back_inserter(csv), "{:.3f},{:.3f}\n", sample.t_s, sample.watts);
  }
  return csv;
}

Json describe_trace_file(const std::string& name, std::size_t samples, const std::string& csv) {
  return {{"file", name}, {"samples", samples}, {"sha256", sha256(csv)}, {"bytes", csv.size()}};
}

void add_window_proof(Json& item, std::size_t first, std::size_t count, Joules integral) {
  item["sample_window"] = {{"first_sample", first}, {"last_sample", first + count - 1}};
  item["integral"] = {
      {"rule", "trapezoid-csv-v1"}, {"value", rounded(integral.value(), 6)}, {"unit", "joules"}};
}

}  // namespace ecocompute
