#include "sensor/external_meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr double kLeastMove = 0.02;
/// A reading that stands still for this long is level. It covers a meter that refreshes every 10 s.
constexpr double kUnknownRefreshWaitS = 11;
/// Three times the longest mean that a server's management controller is known to take.
constexpr double kLongestResponseS = 180;

}  // namespace

MeterResponse::MeterResponse(double start_s, std::optional<double> watts)
    : start_s_(start_s), lowest_w_(watts), highest_w_(watts) {
  changes_.saw(start_s, watts);
  if (watts) moves_.push_back({start_s, *watts});
}

void MeterResponse::saw(double t_s, double watts) {
  changes_.saw(t_s, watts);
  if (lowest_w_ && highest_w_ && watts >= (1 - kLeastMove) * *lowest_w_ &&
      watts <= (1 + kLeastMove) * *highest_w_) {
    return;
  }
  lowest_w_ = std::min(watts, lowest_w_.value_or(watts));
  highest_w_ = std::max(watts, highest_w_.value_or(watts));
  longest_wait_s_ = std::max(longest_wait_s_, t_s - moved_at_s_.value_or(start_s_));
  moved_at_s_ = t_s;
  moves_.push_back({t_s, watts});
}

bool MeterResponse::has_settled(double now_s, std::optional<double> known_refresh_s) const {
  // A long mean climbs in small steps, so the next move may take as long as the slowest so far.
  double wait_s =
      std::max(1.5 * longest_wait_s_, 2 * std::max(refresh_s(), known_refresh_s.value_or(0)));
  if (!known_refresh_s || !moved_at_s_) wait_s = std::max(wait_s, kUnknownRefreshWaitS);
  return now_s - moved_at_s_.value_or(start_s_) >= wait_s || now_s - start_s_ >= kLongestResponseS;
}

double MeterResponse::refresh_s() const { return changes_.period_s().value_or(longest_wait_s_); }

double MeterResponse::reached_at_s(double share) const {
  if (moves_.empty()) return start_s_;
  const double top_w = std::ranges::max(moves_, {}, &PowerSample::watts).watts;
  const double watts = std::lerp(moves_.front().watts, top_w, share);
  return std::ranges::find_if(moves_, [&](const auto& move) { return move.watts >= watts; })->t_s;
}

double MeterResponse::rise_s() const {
  // Only the middle is timed: an engine may start late, and the highest reading is partly noise.
  return (reached_at_s(0.8) - reached_at_s(0.2)) / 0.6;
}

double MeterResponse::arrival_s() const { return 1.4 * (reached_at_s(0.8) - start_s_); }

namespace {

/// A command that exits at once is started this often at most, since it runs on the metered host.
constexpr double kShortestRestartS = 0.2;
constexpr double kListenS = 0.05;
/// Lines that come closer together than this were printed at once.
constexpr double kPrintedAtOnceS = 0.002;
/// This many lines, or runs of the command, without a reading show that none will come.
constexpr int kMostUselessAnswers = 5;
constexpr std::size_t kLongestQuotedLine = 80;
constexpr const char* kHowToPrint =
    "It must print watts, one number a line, and flush each line; docs/sensors.md has examples.";

/// "135.2" or "135.2 W". A machine that is switched on draws something, so zero is no reading.
std::optional<double> watts_in(std::string_view line) {
  line = trim(line);
  if (line.ends_with('W')) line = trim(line.substr(0, line.size() - 1));
  const auto watts = parse_number(line);
  return watts > 0 ? watts : std::nullopt;
}

/// What the command has done so far.
struct CommandOutput {
  std::optional<double> watts;
  double line_at_s = 0;
  double reading_at_s = 0;
  int readings = 0;
  /// Readings that came at the same moment as another with a different value.
  int simultaneous = 0;
  double longest_pause_s = 0;
  /// Lines and runs that gave no reading, and what the last of them did.
  int useless_answers = 0;
  std::string last_fault;
};

class CommandSensor : public Sensor {
 public:
  CommandSensor(const std::string& command, const SensorInfo& card, const Env& env)
      : env_(env),
        thread_([this, command](const std::stop_token& stop) { keep_running(command, stop); }) {
    info_.kind = "command";
    info_.source = "--sensor-cmd";
    info_.scope = "equipment that the command meters";
    if (card.present()) *info_.scope += ", on a machine with " + card.devices.at(0).name;
    // Not the card's name, or advice would take a whole machine's energy for the card's.
    info_.devices = {{.uuid = "sensor-cmd", .name = "external meter"}};
  }

  /// Waits until the command has shown how often it prints.
  void learn_pace(double patience_s) {
    const auto shows_pace = [&](const CommandOutput& seen) {
      return seen.readings >= (seen.longest_pause_s >= 1 ? 2 : 4) && clock_.seconds() >= 0.5;
    };
    CommandOutput seen;
    for (; !shows_pace(seen); seen = output()) {
      if ((seen.readings == 0 && seen.useless_answers >= kMostUselessAnswers) ||
          clock_.seconds() - seen.reading_at_s > patience_s) {
        throw measurement_failed(
            fmt::format("--sensor-cmd gave {} in {:.0f} s{}",
                        seen.readings == 0 ? "no reading" : "too few readings", clock_.seconds(),
                        seen.last_fault.empty() ? "" : ": it " + seen.last_fault),
            kHowToPrint);
      }
      env_.status("Waiting for the first readings of --sensor-cmd");
      env_.pause(kListenS);
    }
    if (3 * seen.simultaneous >= seen.readings) {
      throw measurement_failed("--sensor-cmd prints several different readings at once",
                               "If they are of several devices, print their sum. If a pipe holds "
                               "them back, flush each line.");
    }
    line_period_s_ = seen.longest_pause_s;
  }

  bool polled() const override { return true; }
  double lag_s() const override { return (2 * line_period_s_) + 0.2; }
  std::optional<double> refresh_s() const override {
    return learnt_refresh_s_.value_or(line_period_s_);
  }
  double rise_s() const override { return rise_s_; }

  std::optional<double> read_watts(std::size_t /*device*/) override {
    const std::scoped_lock lock(mutex_);
    const bool overdue = clock_.seconds() - output_.line_at_s > (1.5 * line_period_s_) + 0.5;
    return overdue ? std::nullopt : output_.watts;
  }

  void load_begins() override {
    const std::scoped_lock lock(mutex_);
    load_began_s_ = clock_.seconds();
    response_.emplace(load_began_s_, output_.watts);
  }

  bool has_caught_up() override {
    const std::scoped_lock lock(mutex_);
    if (!response_) return true;
    // A slow reading may stand still, or only jitter, while it shows what came before.
    if (clock_.seconds() - load_began_s_ < arrival_s_) return false;
    if (!response_->has_settled(clock_.seconds(), learnt_refresh_s_)) return false;
    // Only the first load begins with a reading of the machine at rest.
    if (!learnt_refresh_s_) {
      rise_s_ = response_->rise_s();
      arrival_s_ = response_->arrival_s();
    }
    learnt_refresh_s_ = std::max(refresh_s().value_or(0), response_->refresh_s());
    response_.reset();
    return true;
  }

  std::string gap_remedy() const override {
    const std::string fault = output().last_fault;
    return fmt::format(
        "A reading is missing whenever --sensor-cmd prints nothing or a zero, so check the "
        "meter.{}",
        fault.empty() ? "" : " The command " + fault);
  }

 private:
  CommandOutput output() const {
    const std::scoped_lock lock(mutex_);
    return output_;
  }

  void note_fault(std::string fault) {
    const std::scoped_lock lock(mutex_);
    ++output_.useless_answers;
    output_.last_fault = std::move(fault);
  }

  void take_line(const std::string& line) {
    const auto watts = watts_in(line);
    if (!watts) {
      note_fault(fmt::format("printed '{}'", one_line(line.substr(0, kLongestQuotedLine))));
    }
    const std::scoped_lock lock(mutex_);
    const double now_s = clock_.seconds();
    const double pause_s = now_s - output_.line_at_s;
    if (output_.readings > 0) output_.longest_pause_s = std::max(output_.longest_pause_s, pause_s);
    if (watts && output_.watts && watts != output_.watts && pause_s < kPrintedAtOnceS) {
      ++output_.simultaneous;
    }
    output_.watts = watts;
    output_.line_at_s = now_s;
    if (!watts) return;
    ++output_.readings;
    output_.reading_at_s = now_s;
    if (response_) response_->saw(now_s, *watts);
  }

  void run_once(const std::string& command, const std::stop_token& stop) {
    Command reader = Command::shell(command);
    reader.outlasts_engines = true;
    ChildProcess child(reader, env_);
    child.close_input();
    bool printed = false;
    while (!stop.stop_requested()) {
      const auto line = child.read_line(kListenS);
      if (!line && child.exit_code()) {
        if (!printed) note_fault(child.describe_exit() + " and printed nothing" + child.log_tail());
        return;
      }
      if (!line || trim(*line).empty()) continue;
      printed = true;
      take_line(*line);
    }
  }

  void keep_running(const std::string& command, const std::stop_token& stop) {
    while (!stop.stop_requested() && !env_.stop_requested()) {
      const Stopwatch since_start(env_.clock());
      try {
        run_once(command, stop);
      } catch (const Error& error) {
        note_fault(std::string("could not be run: ") + error.what());
      }
      env_.clock().sleep(kShortestRestartS - since_start.seconds());
    }
  }

  const Env env_;
  const Stopwatch clock_{env_.clock()};
  double line_period_s_ = 0;
  std::optional<double> learnt_refresh_s_;
  double rise_s_ = 0;
  double arrival_s_ = 0;
  double load_began_s_ = 0;
  mutable std::mutex mutex_;
  CommandOutput output_;
  std::optional<MeterResponse> response_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Sensor> open_command_sensor(const std::string& command, const SensorInfo& card,
                                            double patience_s, const Env& env) {
  auto sensor = std::make_unique<CommandSensor>(command, card, env);
  sensor->learn_pace(patience_s);
  return sensor;
}

}  // namespace ecocompute
