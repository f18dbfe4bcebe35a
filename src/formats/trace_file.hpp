// Writes and reads a power trace as the CSV file that lies beside a report.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "model/trace.hpp"

namespace ecocompute {

std::string trace_to_csv(std::span<const PowerSample> trace);

/// The keys of a `power_trace.files` item that prove the file: its name, rows, size and digest.
Json describe_trace_file(const std::string& name, std::size_t samples, const std::string& csv);

/// Adds the keys `sample_window` and `integral` to a trace's item, for the `count` rows from
/// `first`. A validator recomputes the energy from them.
void add_window_proof(Json& item, std::size_t first, std::size_t count, Joules integral);

// Reads a trace's CSV as it streams by, in constant memory.

/// Takes the header `t_s,power_w` and rows of finite numbers, with time never falling and power
/// never negative. Any line end, a byte-order mark and UTF-16 read as the plain file does.
class TraceReader {
 public:
  using Consumer = std::function<void(std::span<const PowerSample>)>;

  static constexpr std::size_t kLongestLine = 4096;

  explicit TraceReader(Consumer consume) : consume_(std::move(consume)) {}

  /// Takes the file's next bytes, which may be cut anywhere. After a fault they are ignored.
  void add(std::string_view bytes);
  void finish();

  /// The first fault, with its line.
  const std::optional<std::string>& fault() const { return fault_; }
  bool is_plain_utf8() const { return plain_; }

 private:
  void add_undecoded();
  void add_text(std::string_view text);
  /// A quick way through whole, sound rows as meters write them. Returns the text that is left.
  std::string_view add_plain_rows(std::string_view text);
  void add_line(std::string_view line);
  void add_row(std::string_view line, std::string_view time, std::string_view power);
  void fail(const std::string& cause);

  Consumer consume_;
  /// The file's encoding, which is empty until the first bytes show it.
  std::string encoding_;
  bool plain_ = false;
  /// Bytes that wait for the encoding to show, or for the rest of their character.
  std::string undecoded_;
  std::string unfinished_line_;
  bool after_cr_ = false;
  bool header_seen_ = false;
  std::size_t line_number_ = 1;
  std::optional<double> last_time_;
  Trace batch_;
  std::optional<std::string> fault_;
};

/// The figures of consecutive rows of a trace, added one at a time.
struct TraceCut {
  std::size_t first_row = 0;
  std::size_t rows = 0;
  PowerSample first;
  PowerSample last;
  /// The integral of the power by the trapezoid rule, which the protocol calls trapezoid-csv-v1.
  double joules = 0;
  double watts_sum = 0;
  double longest_gap_s = 0;

  void add(std::size_t row, const PowerSample& sample);

  double seconds() const { return last.t_s - first.t_s; }
  /// These two need seconds() > 0.
  double rate_hz() const { return static_cast<double>(rows - 1) / seconds(); }
  double mean_watts() const { return watts_sum / static_cast<double>(rows); }
};

/// Whether a row at `t_s` lies between two phase markers. Rows are rounded to the millisecond.
constexpr bool lies_between(double t_s, double from_s, double to_s) {
  return t_s >= from_s - 0.0005 && t_s <= to_s + 0.0005;
}

}  // namespace ecocompute
