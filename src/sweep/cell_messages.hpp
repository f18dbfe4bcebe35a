// How the process of one cell tells the sweep that started it what it is doing: a line of JSON on
// its stdout for each note, warning and status.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/env.hpp"

namespace ecocompute {

/// A sweep sets this variable for the processes of its cells.
inline constexpr const char* kReportToSweepVariable = "ECOCOMPUTE_REPORT_TO_SWEEP";

struct CellMessage {
  enum class Kind { status, note, warning };

  Kind kind = Kind::status;
  std::string text;
  /// A status may have the cell's own forecast.
  std::optional<double> seconds_left;
};

/// Nothing for a line that is no such message.
std::optional<CellMessage> parse_cell_message(const std::string& line);

/// The log of a cell's process, which writes those messages.
class LogToSweep : public Log {
 public:
  void note(const std::string& line) override { send({CellMessage::Kind::note, line}); }
  void warn(const std::string& line) override { send({CellMessage::Kind::warning, line}); }
  /// A status is dropped if the sweep is not reading, so that it never holds a measurement up.
  void status(const Status& status) override;

 private:
  void send(const CellMessage& message);

  std::mutex mutex_;
};

}  // namespace ecocompute
