// A machine on which a whole measurement takes milliseconds.
//
// Its clock is simulated, its cards are the stand-in NVML with its known true power, and its engine
// takes simulated time to generate. All the rest is the product's own code: the flags, the NVML
// sensor, the sampler, the protocol with its guards, the analysis and the files.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/file/files.hpp"
#include "base/json.hpp"
#include "model/trace.hpp"
#include "support/simulated_clock.hpp"

namespace ecocompute::simulation {

/// The stand-in's settings, written as "idle_watts=20, name=NVIDIA H100". stand_in/defaults.txt
/// lists them, and "return.CALL=CODE" makes a call of NVML fail.
using CardSettings = std::string;

inline const CardSettings kNoInstantPower = "return.field186=3";
inline const CardSettings kNoCounter = "return.GetTotalEnergyConsumption=3";
inline const CardSettings kNoUtilization = "return.GetUtilizationRates=3";
inline const CardSettings kNoThermometer = "return.GetTemperature=3";
inline constexpr int kEveryCard = -1;
/// By default the first generation is the warm-up, and the second and third are the window.
inline constexpr int kFirstCallInWindow = 2;

/// How the engine runs one precision. A list gives each of its runs a value, and then repeats.
struct ArmScript {
  std::vector<double> watts{200};
  std::vector<double> tokens_per_s{100};
  /// Absent: the first generation takes as long as the others.
  std::optional<double> first_generation_s;
  /// If set, a generation loads the card for 40% of each such period.
  std::optional<double> pulse_period_s;
  double load_s = 0;
  double load_watts = 60;
  std::int64_t weight_bytes = 2'200'000'000;
  /// Absent: those that the engine was confined to.
  std::optional<std::vector<int>> cards;
  std::optional<std::string> doubt;
};

enum class Operation { describe, load, generate, exit };

/// Matches requests to the engine. Counts start at 1, and what is absent matches anything.
struct Trigger {
  Operation operation = Operation::generate;
  std::optional<std::string> precision;
  /// Counts the loads of all precisions.
  std::optional<int> run;
  /// Counts the generations of one run.
  std::optional<int> call;
};

struct TimeSpan {
  double start_s = 0;
  double end_s = 0;
};

/// What the engine really did in one run.
struct EngineRun {
  std::string precision;
  double loaded_s = 0;
  std::vector<TimeSpan> generations;
};

/// What `measure` left behind. Its files are there for as long as the machine is.
struct Measured {
  fs::path folder;
  Json session;
  /// What the command would print on stdout, and on stderr.
  std::string text, log;
  std::vector<Status> statuses;

  const Json& runs() const { return session.at("runs"); }
  const Json& run(const std::string& arm) const;
  const Json& result(const std::string& arm) const;
  std::string warnings() const;
  double mean_watts(const std::string& arm) const;
  /// These three read the files of the arm's first run, and its flat report.
  Json energy(const std::string& arm) const;
  Trace window_trace(const std::string& arm) const;
  Json flat_report(const std::string& arm) const;
};

/// Only one may exist at a time, since a process has one NVML.
class Machine {
 public:
  explicit Machine(const CardSettings& settings = {});
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  SimulatedClock clock;
  /// FP16 and any other precision draw 200 W, but NF4 draws 100 W.
  std::map<std::string, ArmScript> arms{{"NF4", {.watts = {100}, .weight_bytes = 700'000'000}}};
  /// Each generation is then a whole process, as that of a command is.
  bool loads_inside_window = false;

  /// Changes settings from `delay_s` after now. A card's own value wins over that of every card.
  void set(const CardSettings& settings, double delay_s = 0, int card = kEveryCard) const;
  /// Loads a card from `delay_s` after now.
  void draw(double watts, double seconds, int card = 0, double delay_s = 0) const;
  /// What work leaves behind: raised power for 2 s from now, which is gone after 6 s.
  void linger(double watts) const;
  /// The energy that the first card really used.
  double true_joules(const TimeSpan& span) const;

  /// Calls `action` when the engine receives a matching request. An Error that it throws is the
  /// engine's.
  void when(Trigger trigger, std::function<void()> action);
  /// For such an action: the engine computes on the CPU for the rest of its run, without a word.
  void leave_cards();

  /// Runs `ecocompute measure` with these flags, and fails the test unless it ends with `expected`.
  /// Unless the flags say otherwise, FP16 and NF4 run once each with no cooldown, and a window has
  /// two generations of 35 tokens. Only --resume takes the folder of the call before.
  Measured measure(const std::string& flags = {}, ExitCode expected = ExitCode::done);

  /// In the order of their loading.
  const std::vector<EngineRun>& engine_runs() const { return runs_; }
  /// The span of the last `generations` of the first run at that precision.
  TimeSpan last_generations(const std::string& precision, int generations) const;

 private:
  class ScriptedEngine;
  class ScriptedRunner;

  void receive(Operation operation);

  fs::path folder_;
  int sessions_ = 0;
  std::vector<std::pair<Trigger, std::function<void()>>> actions_;
  std::vector<EngineRun> runs_;
  std::vector<int> cards_in_use_;
};

std::string card_uuid(int card);

/// Whether `text` is a string that holds `words`.
testing::AssertionResult says(const Json& text, std::string_view words);

}  // namespace ecocompute::simulation
