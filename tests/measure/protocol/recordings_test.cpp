// The right verdict on other people's logs of real cards, replayed through the stand-in.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

const fs::path kRecordingsFolder = RECORDINGS_FOLDER;
const CardSettings kNoClocksNorThermometer = "return.GetClockInfo=3, " + kNoThermometer;
constexpr const char* kDesktopLog = "rtx4090_desktop_idle.csv";
constexpr const char* kServerLog = "rtx4090_vllm_heat_cool.csv";

/// A line of a log: its fields by their headings.
using LogLine = std::map<std::string, std::string>;

std::vector<LogLine> read_card_log(const std::string& name) {
  const std::vector<std::string> lines = split(read_bytes(kRecordingsFolder / name), '\n');
  const char delimiter = name.ends_with(".log") ? ' ' : ',';
  const std::vector<std::string> headings = split(lines.at(0), delimiter);
  std::vector<LogLine> log;
  for (const std::string& line : lines) {
    if (name.ends_with(".jsonl")) {
      const Json object = Json::parse(line);
      LogLine& fields = log.emplace_back();
      for (const auto& [key, value] : object.items())
        fields[key] = replace_all(value.dump(), "\"", "");
    } else if (line != lines[0] && !contains(line, "\"")) {  // A line in quotes is a marker.
      const std::vector<std::string> values = split(line, delimiter);
      LogLine& fields = log.emplace_back();
      for (std::size_t i = 0; i < headings.size(); ++i) fields[headings[i]] = values.at(i);
    }
  }
  return log;
}

/// A stamp is a count of seconds, or a date and a time of day. No log runs past a month's end.
double stamp_seconds(const std::string& stamp) {
  if (const auto seconds = parse_number(stamp)) return *seconds;
  const auto field = [&](std::size_t at) { return std::stod(stamp.substr(at)); };
  return (86400 * field(8)) + (3600 * field(11)) + (60 * field(14)) + field(17);
}

CardSettings shown_in(const LogLine& line) {
  CardSettings settings;
  const auto take = [&](const char* setting, std::initializer_list<const char*> headings) {
    const auto found =
        std::ranges::find_if(headings, [&](auto each) { return line.contains(each); });
    if (found != headings.end()) settings += fmt::format("{}={},", setting, line.at(*found));
  };
  // The counter counts the truth, for which the instant reading is the best that we have.
  for (const char* setting : {"shown_watts", "idle_watts"})
    take(setting, {"power.draw.instant [W]", "gpu_instant", "power.draw [W]", "power_w"});
  take("shown_mean_watts", {"power.draw.average [W]", "gpu_average"});
  take("shown_utilization", {"utilization.gpu [%]", "util_gpu_pct", "gpu_util_pct"});
  take("shown_temperature_c", {"temperature.gpu", "temp_c", "gpu_temp_c"});
  take("shown_sm_mhz", {"clocks.current.sm [MHz]", "clock_sm_mhz", "sm_clock_mhz"});
  return settings;
}

/// Each change in what a card shows, with its seconds from the start. The last one stays.
using Replay = std::vector<std::pair<double, CardSettings>>;

Replay replay_lines(const std::vector<LogLine>& log, double start_s, double end_s,
                    double speed = 1) {
  const double first_s = stamp_seconds(log.at(0).at("timestamp"));
  Replay replay;
  for (const LogLine& line : log) {
    const double t_s = stamp_seconds(line.at("timestamp")) - first_s;
    if (t_s < start_s || t_s > end_s) continue;
    if (replay.empty() || replay.back().second != shown_in(line))
      replay.emplace_back(replay.empty() ? 0 : (t_s - start_s) / speed, shown_in(line));
  }
  return replay;
}

Replay replay_log(const std::string& name, double start_s = 0, double end_s = HUGE_VAL) {
  return replay_lines(read_card_log(name), start_s, end_s);
}

/// Its card shows `rest` between runs and `work` in them. NF4 is twice as fast as FP16.
struct ReplayingMachine : Machine {
  ReplayingMachine(const CardSettings& card, const Replay& rest, const Replay& work)
      : Machine(card) {
    arms["NF4"].tokens_per_s = {200};
    show(rest);
    when({.call = 1}, [this, work] {
      leave_cards();
      show(work);
    });
    when({Operation::exit}, [this, rest] { show(rest); });
  }

  void show(const Replay& replay) const {
    for (const auto& [delay_s, settings] : replay) set(settings, delay_s);
  }
};

/// The L40S is bare between runs, and has an empty context in them. Its lines are 30 s apart.
ReplayingMachine l40s_machine(const CardSettings& card) {
  std::vector<LogLine> bare, with_context;
  for (const LogLine& line : read_card_log("l40s_context_only.jsonl"))
    (std::stod(line.at("power_w")) < 40 ? bare : with_context).push_back(line);
  return {"name=NVIDIA L40S, power_limit_w=350, default_power_limit_w=350, " + card,
          replay_lines(bare, 0, HUGE_VAL, 300), replay_lines(with_context, 0, HUGE_VAL, 300)};
}

ReplayingMachine a100_machine() {
  const char* name = "a100_square_wave.csv";
  return {"name=NVIDIA A100-PCIE-40GB, architecture=7", replay_log(name, 0, 1.4),
          replay_log(name, 1.6, 9.3)};
}

void expect_nf4_is_advised(const Measured& measured) {
  const Json& result = measured.result("NF4");
  EXPECT_EQ(result.at("withheld"), nullptr);
  EXPECT_NEAR(result.at("delta_percent"), -50, 6);
  EXPECT_EQ(result.at("recommendation"), "quantize");
}

void expect_no_work(const Measured& measured) {
  EXPECT_FALSE(measured.runs().empty());
  for (const Json& run : measured.runs()) EXPECT_TRUE(says(run.at("error"), "did no work"));
  EXPECT_FALSE(says(measured.text, "saves"));
}

class Recordings : public testing::Test {
  void SetUp() override {
    if (!fs::exists(kRecordingsFolder)) GTEST_SKIP() << "there is no " << kRecordingsFolder;
  }
};

// The cards read 5% and 0.9% under an external meter; the means are of their own readings.
TEST_F(Recordings, AStepAboveAnOpenContext) {
  for (const auto& [name, card, idle_w, watts] :
       {std::tuple{"rtx3090_step.csv", CardSettings(), 127, 417.0},
        {"rtx3090_step.csv", kNoInstantPower, 127, 417},
        {"rtx4090_step.csv", kNoInstantPower, 52, 384.5}}) {
    SCOPED_TRACE(name + (" " + card));
    ReplayingMachine machine("compute_pids=4100000, " + card, replay_log(name, 0, 1.1),
                             replay_log(name, 1.25, 7));
    const Measured measured = machine.measure("--tokens 140 --repeats 3");
    expect_nf4_is_advised(measured);
    for (const Json& run : measured.runs()) {
      EXPECT_NEAR(run.at("idle_watts"), idle_w, 1.5);
      EXPECT_NEAR(run.at("joules").get<double>() / run.at("seconds").get<double>(), watts,
                  0.01 * watts);
    }
  }
}

TEST_F(Recordings, ACardThatGivesOnlyPower) {
  const char* name = "rtx4000ada_instant_average.log";
  for (const CardSettings& card : {CardSettings(), kNoInstantPower}) {
    SCOPED_TRACE(card);
    ReplayingMachine machine(fmt::format("name=NVIDIA RTX 4000 Ada Generation, power_limit_w=130, "
                                         "default_power_limit_w=130, {}, {}, {}",
                                         kNoUtilization, kNoClocksNorThermometer, card),
                             replay_log(name, 3, 10), replay_log(name, 10.6, 12));
    const Measured measured = machine.measure("--tokens 100 --repeats 3");
    expect_nf4_is_advised(measured);
    EXPECT_NEAR(measured.mean_watts("NF4"), 122.5, 1.225);
  }
}

TEST_F(Recordings, AnOpenContextIsNoWork) {
  expect_no_work(l40s_machine("").measure("--repeats 2", ExitCode::measurement_failed));
}

TEST_F(Recordings, WithoutUtilizationAnOpenContextGivesNoRecommendation) {
  const Measured measured = l40s_machine(kNoUtilization).measure("--repeats 2");
  EXPECT_TRUE(says(measured.result("NF4").at("withheld"), "context"));
  EXPECT_EQ(measured.result("NF4").at("eco_gate"), "lock_fp16");
}

TEST_F(Recordings, ADesktopIsNoWork) {
  for (const CardSettings& card : {CardSettings(), kNoClocksNorThermometer}) {
    SCOPED_TRACE(card);
    ReplayingMachine machine(card, replay_log(kDesktopLog), replay_log(kDesktopLog, 61));
    expect_no_work(machine.measure("--tokens 150", ExitCode::measurement_failed));
  }
}

TEST_F(Recordings, ADesktopIsNoNeighbour) {
  // Alone, and beside a server that is at rest.
  for (const auto& [rest, server] : {std::pair{replay_log(kDesktopLog, 63, 69.5), CardSettings()},
                                     {replay_log(kServerLog, 0, 8.5), "compute_pids=4100002"}}) {
    SCOPED_TRACE(server);
    ReplayingMachine machine("graphics_pids=4100000 4100001, " + server, rest,
                             replay_log(kServerLog, 12.3, 40));
    const Measured measured = machine.measure("--tokens 100 --repeats 3");
    expect_nf4_is_advised(measured);
    EXPECT_NEAR(measured.runs().at(0).at("idle_watts"), 19.5, 1.5);
    EXPECT_TRUE(says(measured.warnings(), "desktop"));
  }
}

TEST_F(Recordings, SteadyModeWaitsOutSlowHeating) {
  ReplayingMachine machine("", replay_log(kServerLog, 4, 9.2), replay_log(kServerLog, 9.6, 46));
  const Measured measured = machine.measure("--precision FP16 --thermal steady");
  EXPECT_GE(measured.run("FP16").at("thermal").at("steady_c"), 70);
}

TEST_F(Recordings, APeriodicLoadThatTheSensorHalfSeesIsWarnedOf) {
  const Measured measured = a100_machine().measure("--precision FP16 --tokens 200 --iterations 1");
  // The external meter gave 129.2 W.
  EXPECT_GT(measured.run("FP16").at("swing_error_percent"),
            100 * std::abs((measured.mean_watts("FP16") / 129.2) - 1));
  EXPECT_TRUE(says(measured.warnings(), "short for this sensor"));
}

TEST_F(Recordings, ASwingLargerThanTheChangeGivesNoRecommendation) {
  // Both arms draw the same for as long, but their windows catch other parts of the beat.
  ReplayingMachine machine = a100_machine();
  machine.arms["INT8"].first_generation_s = 2.4;
  const Measured measured =
      machine.measure("--precision INT8 --tokens 200 --iterations 1 --repeats 3");
  EXPECT_EQ(measured.result("INT8").at("recommendation"), "uncertain");
}

}  // namespace
}  // namespace ecocompute::simulation
