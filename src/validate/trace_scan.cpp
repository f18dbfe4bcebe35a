#include "validate/trace_scan.hpp"

#include "io/sha256.hpp"

namespace ecocompute {

TraceScan scan_trace(const Sidecar& file, const std::optional<Interval>& rows,
                     const std::optional<Interval>& seconds) {
  TraceScan scan;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) {
      const std::size_t row = scan.all.rows;
      const auto index = static_cast<double>(row);
      if (rows && index >= rows->low && index <= rows->high) scan.by_rows.add(row, sample);
      if (seconds && lies_between(sample.t_s, seconds->low, seconds->high)) {
        scan.by_time.add(row, sample);
      }
      scan.all.add(row, sample);
    }
  });
  Sha256 hash;
  file.stream([&](std::string_view piece) {
    scan.bytes += piece.size();
    hash.add(piece);
    reader.add(piece);
  });
  reader.finish();
  scan.sha256 = hash.finish();
  scan.plain_utf8 = reader.is_plain_utf8();
  scan.fault = reader.fault();
  return scan;
}

}  // namespace ecocompute
