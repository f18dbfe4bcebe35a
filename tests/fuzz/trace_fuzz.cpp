// A trace must read the same wherever its bytes are cut, and give only samples that make sense.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "formats/trace_file.hpp"

namespace {

auto read_in_pieces(std::string_view bytes, std::size_t piece) {
  using namespace ecocompute;
  std::vector<double> numbers;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) {
      if (!std::isfinite(sample.t_s) || !std::isfinite(sample.watts)) std::abort();
      if (sample.watts < 0 || (!numbers.empty() && sample.t_s < numbers.back())) std::abort();
      numbers.insert(numbers.end(), {sample.watts, sample.t_s});
    }
  });
  for (std::size_t at = 0; at < bytes.size(); at += piece) reader.add(bytes.substr(at, piece));
  reader.finish();
  return std::tuple(numbers, reader.fault(), reader.is_plain_utf8());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (read_in_pieces(bytes, size) != read_in_pieces(bytes, 1 + (size % 7))) std::abort();
  return 0;
}
