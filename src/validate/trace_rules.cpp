#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "formats/report_reader.hpp"
#include "model/plan.hpp"
#include "validate/energy_rules.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {
namespace {

constexpr double kIntegralToleranceJoules = 1e-6;
/// The reference fills its whole-run traces from a second sampler, which misses by about 2%.
constexpr double kSecondSamplerShare = 0.05;
/// Tools differ in whether the samples at the edges count towards the mean.
constexpr double kMeanPowerShare = 0.01;
constexpr double kDurationShare = 0.02;
constexpr double kRateShare = 0.05;
constexpr double kNotableGapSeconds = 1;

constexpr const char* kRestore = "restore the trace as it was written, or measure again";
constexpr const char* kRederive = "derive the report again from this trace";

std::optional<Interval> find_declared_range(const Json& item, const char* from, const char* to) {
  const auto low = find_number(item, from);
  const auto high = find_number(item, to);
  return low && high ? std::optional(Interval{*low, *high}) : std::nullopt;
}

bool is_window_stream(const Json& item) { return find_string(item, "stream") == "measure_window"; }

/// Checks one item of `power_trace.files` or `power_trace.device_files`.
class TraceRules {
 public:
  TraceRules(const Json& report, const char* list, std::size_t index, RuleFindings& findings)
      : report_(report),
        item_(report.at("power_trace").at(list).at(index)),
        list_(list),
        index_(index),
        findings_(findings),
        name_(string_or_empty(item_, "file")),
        baseline_(find_string(item_, "role") == "fp16_baseline"),
        rows_(
            find_declared_range(item_, "sample_window/first_sample", "sample_window/last_sample")),
        markers_(find_declared_range(item_, "phases/measure_start_s", "phases/measure_end_s")),
        integral_(find_number(item_, "integral/value")) {}

  void check_declaration() {
    check_proof_fields();
    check_counts();
    check_phases();
    if (integral_) check_against_results(*integral_, is_exact(), 0);
    if (baseline_ && is_window_stream(item_)) {
      note("the reference validator refuses a baseline marked measure_window");
    }
  }

  /// Scans the file and checks it against its item. Returns nothing unless it could be read and
  /// parsed.
  std::optional<TraceScan> check_file(const std::optional<fs::path>& folder) {
    try {
      if (!folder && is_inner_path(name_)) return std::nullopt;
      // A path that leaves the folder is refused before anything is opened.
      TraceScan scan = scan_trace(Sidecar(folder.value_or(""), name_), rows_, markers_);
      check_bytes(scan);
      if (scan.fault) {
        violate("4.7.6", *scan.fault, kRestore);
        return std::nullopt;
      }
      check_rows(scan);
      return scan;
    } catch (const Error& error) {
      if (error.code() != ExitCode::invalid_input) throw;
      violate("4.7.5", error.what(), error.remedy());
      if (is_inner_path(name_) && item_.contains("sha256")) {
        note("the reference validator accepts a missing trace only where no sha256 is given");
      }
      return std::nullopt;
    }
  }

  /// Checks the samples of the measured window against what the report says of them.
  void check_window(const TraceScan& scan) {
    const bool whole = !rows_ && is_window_stream(item_);
    const TraceCut& declared = whole ? scan.all : scan.by_rows;
    const TraceCut& cut = rows_ || whole ? declared : scan.by_time;
    if (!rows_ && !whole && !markers_) {
      if (scan.all.seconds() > 0) check_rate(scan.all);
      return note("no sample_window or phases say which rows are the window");
    }
    if (cut.seconds() <= 0 || cut.joules <= 0) {
      return violate("4.1.7", "its window has fewer than two valid power readings",
                     "discard this run and measure it again");
    }
    // Samplers starve while a model loads, so a wider window is judged by its generation alone.
    check_rate(is_generation() || scan.by_time.seconds() <= 0 ? cut : scan.by_time);
    if (!baseline_ && is_exact()) check_mean_power(cut);
    if (!is_generation()) return;
    const double edges_s = 2 / cut.rate_hz();
    if (!integral_) check_against_results(cut.joules, false, edges_s * cut.mean_watts());
    if (!baseline_) check_duration(cut, edges_s);
    if (rows_ && markers_) check_edges(cut, *markers_, edges_s);
  }

 private:
  std::string label() const {
    return fmt::format("power_trace.{}[{}] ({}): ", list_, index_, excerpt(name_));
  }
  void violate(const char* clause, const std::string& message, std::string remedy) {
    findings_.violate(clause, fmt::format("power_trace/{}/{}", list_, index_), label() + message,
                      std::move(remedy));
  }
  void note(const std::string& text) { findings_.note(label() + text); }

  bool is_generation() const {
    const auto window = find_string(report_, "measurement/window");
    return window != "whole-process" && window != "custom";
  }

  /// Whether the report's figures were taken from these very rows.
  bool is_exact() const { return is_window_stream(item_) || (rows_ && report_.contains("recut")); }

  void check_proof_fields() {
    if (find_string(report_, "power_trace/l0_revision") == "1.3-r7" && !item_.contains("sha256")) {
      violate("4.7.1", "revision 1.3-r7 promises a sha256 on every file", "add the file's digest");
    }
    if (!is_window_stream(item_)) return;
    for (const char* key : {"sha256", "bytes", "sample_window", "integral"}) {
      if (!item_.contains(key)) {
        violate("4.7.2", fmt::format("a measure_window file needs {}", key), "add it");
      }
    }
  }

  void check_counts() {
    const double samples = find_number(item_, "samples").value_or(0);
    if (rows_ && !(0 <= rows_->low && rows_->low <= rows_->high && rows_->high < samples)) {
      violate("4.7.4",
              fmt::format("sample_window {} to {} does not lie in its {} samples", rows_->low,
                          rows_->high, samples),
              "count data rows from 0, and include both ends");
    }
    if (samples < 2) {
      violate("4.1.7", "an integral needs two samples or more",
              "discard this run and measure it again");
    }
    if (!item_.contains("dropped_samples")) {
      violate("4.1.7", "dropped_samples is missing", "count the failed reads, 0 included");
    }
    if (find(item_, "sample_window/first_sample").is_number_float() ||
        find(item_, "sample_window/last_sample").is_number_float()) {
      note("the reference validator fails on row numbers with a decimal point");
    }
  }

  void check_phases() {
    const Json& phases = find(item_, "phases");
    const char* previous = nullptr;
    for (const char* phase : {"trace_start_s", "load_start_s", "model_ready_s", "warmup_end_s",
                              "measure_start_s", "measure_end_s", "trace_end_s"}) {
      const auto time = find_number(phases, phase);
      if (!time) continue;
      if (previous != nullptr && time < find_number(phases, previous)) {
        violate("4.4.1", fmt::format("the phase {} comes before {}", phase, previous),
                "finish loading and warming up before the window opens");
      }
      previous = phase;
    }
  }

  /// Compares a trace's energy with the report's. The baseline's trace is compared with the
  /// baseline's figure, never with the report's own.
  void check_against_results(double joules, bool exact, double margin) {
    const bool by_total = !baseline_ && find_number(report_, "results/total_energy_joules");
    const char* per_token =
        baseline_ ? "results/fp16_energy_per_token_mj" : "results/energy_per_token_mj";
    const char* place = by_total ? "results/total_energy_joules" : per_token;
    const auto figure = find_number(report_, place);
    const auto baselines = baseline_ && is_extended(report_)
                               ? find_positive(report_, "results/fp16_tokens_generated")
                               : std::nullopt;
    const auto tokens = baselines ? baselines : reported_tokens(report_);
    if (!figure || (!by_total && !tokens)) return;
    const double to_joules = by_total ? 1 : tokens.value_or(0) / 1e3;
    const Interval claimed = scaled(before_rounding(*figure, 3), to_joules);
    const double total_rounding = by_total ? 0 : 5e-4;
    if (overlap({joules, joules},
                widened(claimed, exact ? 0 : kSecondSamplerShare, margin + total_rounding))) {
      return;
    }
    violate(exact ? "4.7.7" : "4.1.3",
            fmt::format("its window holds {} J, but {} makes it {} J", rounded(joules, 6),
                        dotted_place(place), rounded(*figure * to_joules, 6)),
            kRederive);
  }

  void check_bytes(const TraceScan& scan) {
    const auto digest = find_string(item_, "sha256");
    const auto size = static_cast<double>(scan.bytes);
    const double declared = find_number(item_, "bytes").value_or(size);
    if (digest && *digest != scan.sha256) {
      const char* resized = size < declared ? "truncated" : "extended";
      violate("4.7.5",
              fmt::format("the file is {}: its sha256 is {}",
                          size == declared ? "tampered" : resized, scan.sha256),
              size == declared ? kRestore
                               : "restore it; Git and editors change line ends unless told not to");
    } else if (size != declared) {
      violate("4.7.5", fmt::format("bytes is {}, but the file has {}", declared, size),
              "give the file's size");
      findings_.violations.back().place += "/bytes";
    }
    if (!scan.plain_utf8) {
      note("the reference validator refuses a trace with a byte-order mark (BOM) or in UTF-16");
    }
  }

  void check_rows(const TraceScan& scan) {
    const auto rows = static_cast<double>(scan.all.rows);
    if (find_number(item_, "samples") != rows) {
      violate("4.7.8",
              fmt::format("samples is {}, but the file has {} rows", shown(find(item_, "samples")),
                          rows),
              "count the data rows, without the header");
    }
    if (rows_ && rows_->high >= rows) {
      violate("4.7.8", fmt::format("sample_window ends at row {}, of {}", rows_->high, rows),
              kRederive);
    }
    if (integral_ && rows_ &&
        !(std::abs(scan.by_rows.joules - *integral_) <= kIntegralToleranceJoules)) {
      violate("4.7.6",
              fmt::format("integral.value is {}, but the rows give {:.6f} J", *integral_,
                          scan.by_rows.joules),
              "sum the trapezoids of the rows as the file holds them");
    }
  }

  /// The declared rate is a whole number, so 9.5 Hz may be called 10.
  void check_rate(const TraceCut& cut) {
    const double rate = cut.rate_hz();
    if (cut.longest_gap_s > kNotableGapSeconds && rate > 1) {
      note(fmt::format("its window has a gap of {:.1f} s", cut.longest_gap_s));
    }
    if (!(rate >= before_rounding(kProtocolMinimumRateHz, 0).low)) {
      return violate("4.1.2", fmt::format("its window is sampled at {:.1f} Hz, below 10 Hz", rate),
                     "sample faster, and report the rate obtained");
    }
    if (baseline_) return;
    // Tools count the samples at the edges in different ways.
    const Interval real = widened({rate, rate}, kRateShare, 2 / cut.seconds());
    for (const char* place : {"measurement/sample_rate_hz", "power_trace/sample_rate_hz"}) {
      const auto declared = find_number(report_, place);
      if (declared && !overlap(before_rounding(*declared, 0), real)) {
        violate("4.1.2",
                fmt::format("its window is sampled at {:.1f} Hz, but {} is {}", rate,
                            dotted_place(place), *declared),
                "report the rate obtained, not the one asked for");
      }
    }
  }

  void check_mean_power(const TraceCut& cut) {
    const auto watts = find_number(report_, "results/avg_power_watts");
    const auto [low, high] = std::minmax({cut.mean_watts(), cut.joules / cut.seconds()});
    if (!watts || overlap(before_rounding(*watts, 1), widened({low, high}, kMeanPowerShare)))
      return;
    violate("4.5.1",
            fmt::format("its mean is {:.1f} W, but results.avg_power_watts is {}", cut.mean_watts(),
                        *watts),
            kRederive);
  }

  void check_duration(const TraceCut& cut, double edges_s) {
    const auto speed = find_number(report_, "results/throughput_tokens_per_s");
    const auto tokens = reported_tokens(report_);
    if (!speed || *speed <= 0 || !tokens) return;
    const Interval loop = quotient({*tokens, *tokens}, before_rounding(*speed, 1));
    if (overlap({cut.seconds(), cut.seconds()}, widened(loop, kDurationShare, edges_s))) return;
    violate("4.1.8",
            fmt::format("its window lasts {:.2f} s, but {} tokens at {} a second take {:.2f} s",
                        cut.seconds(), *tokens, *speed, *tokens / *speed),
            "integrate over the whole loop and nothing else");
  }

  void check_edges(const TraceCut& cut, const Interval& markers, double edges_s) {
    if (std::abs(cut.first.t_s - markers.low) <= edges_s &&
        std::abs(cut.last.t_s - markers.high) <= edges_s) {
      return;
    }
    violate("4.1.6",
            fmt::format("sample_window runs from {} s to {} s, but the phases from {} s to {} s",
                        cut.first.t_s, cut.last.t_s, markers.low, markers.high),
            "make sample_window run from the first to the last sample inside the window");
  }

  const Json& report_;
  const Json& item_;
  const char* list_;
  std::size_t index_;
  RuleFindings& findings_;
  std::string name_;
  bool baseline_;
  std::optional<Interval> rows_;
  std::optional<Interval> markers_;
  std::optional<double> integral_;
};

std::size_t array_length(const Json& list) { return list.is_array() ? list.size() : 0; }

}  // namespace

void check_trace_rules(const Json& report, const std::optional<fs::path>& folder,
                       RuleFindings& findings) {
  const std::size_t files = array_length(find(report, "power_trace/files"));
  const std::size_t devices = array_length(find(report, "power_trace/device_files"));
  if (files + devices > kMostTraceFiles) {
    throw unreadable_input(fmt::format("it is past the limit of {} trace files", kMostTraceFiles),
                           "A report describes one run.");
  }
  for (std::size_t i = 0; i < files; ++i) {
    TraceRules rules(report, "files", i, findings);
    rules.check_declaration();
    if (const auto scan = rules.check_file(folder)) rules.check_window(*scan);
  }
  for (std::size_t i = 0; i < devices; ++i) {
    TraceRules(report, "device_files", i, findings).check_file(folder);
  }
  if (!folder && files > 0) {
    findings.note("the trace files were not opened, so their digests, rows and rate are unchecked");
  }
}

}  // namespace ecocompute
