#include "support/simulated_machine.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/env.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "engine/engine.hpp"
#include "formats/session_file.hpp"
#include "measure/measure_session.hpp"
#include "render/text/session_summary.hpp"
#include "stand_in/simulation.hpp"

namespace ecocompute::simulation {
namespace {

/// It is loaded before any test runs. The product then gets it whenever it opens libnvidia-ml.so.1,
/// so no unit test ever reads a real card.
void* const kStandIn = ::dlopen(NVML_STAND_IN_LIBRARY, RTLD_NOW);

template <typename Function>
Function& stand_in_call(const char* name) {
  if (kStandIn == nullptr) throw std::runtime_error("cannot load " NVML_STAND_IN_LIBRARY);
  return *reinterpret_cast<Function*>(::dlsym(kStandIn, name));
}

void apply_setting(double at_s, int card, std::string_view setting) {
  const std::string line =
      fmt::format("{} {} {}", at_s, card, replace_all(std::string(setting), "=", " "));
  stand_in_call<decltype(nvmlStandInApply)>("nvmlStandInApply")(line.c_str());
}

/// How long a message to the engine takes.
constexpr double kMessageS = 0.001;
/// How long a card stays loaded between requests.
constexpr double kBetweenRequestsS = 1;

std::vector<std::string> measure_command_line(const std::string& flags) {
  std::vector<std::string> words = split("ecocompute measure " + flags, ' ');
  const auto add_unless_given = [&](std::vector<std::string> given, const char* value) {
    if (std::ranges::find_first_of(words, given) == words.end())
      words.insert(words.end(), {given[0], value});
  };
  add_unless_given({"--worker-cmd", "--engine"}, "simulated");
  add_unless_given({"--precision", "--arm"}, "NF4");
  add_unless_given({"--tokens", "--lengths"}, "35");
  add_unless_given({"--iterations", "--lengths"}, "2");
  add_unless_given({"--repeats", "--until-ci"}, "1");
  add_unless_given({"--model"}, "acme/tiny-1b");
  add_unless_given({"--warmup"}, "1");
  add_unless_given({"--cooldown"}, "0");
  add_unless_given({"--seed"}, "1");
  return words;
}

struct KeptLog : Log {
  void note(const std::string& line) override { lines += line + "\n"; }
  void warn(const std::string& line) override { note("warning: " + line); }

  void status(const Status& status) override { statuses.push_back(status); }

  std::string lines;
  std::vector<Status> statuses;
};

const Json& first_of_arm(const Json& entries, const std::string& arm) {
  for (const Json& entry : entries) {
    if (entry.at("arm") == arm) return entry;
  }
  throw std::out_of_range("the session has nothing of " + arm);
}

}  // namespace

class Machine::ScriptedRunner : public Runner {
 public:
  ScriptedRunner(Machine& machine, const std::string& precision, std::vector<int> visible_cards)
      : machine_(machine), script_(machine.arms[precision]) {
    earlier_runs_ = std::ranges::count(machine.runs_, precision, &EngineRun::precision);
    machine.runs_.push_back({precision, machine.clock.now()});
    machine.cards_in_use_ = script_.cards.value_or(std::move(visible_cards));
  }
  ScriptedRunner(const ScriptedRunner&) = delete;
  ScriptedRunner& operator=(const ScriptedRunner&) = delete;

  ~ScriptedRunner() override {
    machine_.leave_cards();
    machine_.receive(Operation::exit);
  }

  LoadedModel load() override {
    machine_.receive(Operation::load);
    work(script_.load_watts, script_.load_s);
    return {.stack = {.engine = "transformers", .engine_version = "4.57.6"},
            .params_b = 1.1,
            .weight_bytes = script_.weight_bytes,
            .doubt = script_.doubt};
  }

  Generation generate(int tokens) override {
    std::vector<TimeSpan>& generations = machine_.runs_.back().generations;
    generations.emplace_back();
    machine_.receive(Operation::generate);
    double seconds = tokens / in_this_run(script_.tokens_per_s);
    if (generations.size() == 1) seconds = script_.first_generation_s.value_or(seconds);
    generations.back() = work(in_this_run(script_.watts), seconds, script_.pulse_period_s);
    if (machine_.loads_inside_window) release_cards();
    return {.tokens = tokens};
  }

  std::optional<Quality> score(const std::string& /*text*/, int window) override {
    return Quality{1000 * std::log(10.0), 1000, window};
  }

 private:
  double in_this_run(const std::vector<double>& values) const {
    return values[earlier_runs_ % values.size()];
  }

  void release_cards() const {
    for (const int card : machine_.cards_in_use_) machine_.set("watts=0", 0, card);
  }

  TimeSpan work(double watts, double seconds, std::optional<double> pulse_period_s = {}) {
    const double loaded_s = seconds + kBetweenRequestsS;
    for (const int card : machine_.cards_in_use_) {
      if (!pulse_period_s) machine_.draw(watts, loaded_s, card);
      for (int pulse = 0; pulse_period_s && pulse * *pulse_period_s <= loaded_s; ++pulse)
        machine_.draw(watts, 0.4 * *pulse_period_s, card, pulse * *pulse_period_s);
    }
    const double start_s = machine_.clock.now();
    machine_.clock.sleep(seconds);
    return {start_s, machine_.clock.now()};
  }

  Machine& machine_;
  const ArmScript& script_;
  std::size_t earlier_runs_ = 0;
};

class Machine::ScriptedEngine : public EngineLauncher {
 public:
  ScriptedEngine(Machine& machine, const Plan& plan, const Env& env)
      : EngineLauncher(plan, env), machine_(machine) {}

  EngineDescription describe() override {
    machine_.receive(Operation::describe);
    return {};
  }

  PreparedArm prepare(const Arm& arm) override { return {.model = plan().arm_model(arm)}; }

  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& /*prepared*/) override {
    std::vector<int> cards;
    for (const Device& card : sensor().devices) cards.push_back(card.cuda_index.value());
    return std::make_unique<ScriptedRunner>(machine_, arm.precision, cards);
  }

  bool loads_inside_window() const override { return machine_.loads_inside_window; }

 private:
  Machine& machine_;
};

Machine::Machine(const CardSettings& settings)
    : folder_(fs::temp_directory_path() / fmt::format("ecocompute-machine-{}", ::getpid())) {
  stand_in_call<decltype(nvmlStandInSimulate)>("nvmlStandInSimulate")(
      [](const void* own) { return static_cast<const Clock*>(own)->now(); },
      static_cast<const Clock*>(&clock));
  for (const std::string& line : split(read_bytes(NVML_STAND_IN_DEFAULTS), '\n'))
    apply_setting(0, kEveryCard, trim(line.substr(0, line.find('#'))));
  for (int card = 0; card < 4; ++card) apply_setting(0, card, "uuid=" + card_uuid(card));
  for (const std::string& setting : split(settings, ',')) apply_setting(0, kEveryCard, setting);
}

Machine::~Machine() {
  stand_in_call<decltype(nvmlStandInSimulate)>("nvmlStandInSimulate")(nullptr, nullptr);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Machine::set(const CardSettings& settings, double delay_s, int card) const {
  for (const std::string& setting : split(settings, ','))
    apply_setting(clock.now() + delay_s, card, setting);
}

void Machine::draw(double watts, double seconds, int card, double delay_s) const {
  set(fmt::format("watts={}", watts), delay_s, card);
  set("watts=0", delay_s + seconds, card);
}

void Machine::linger(double watts) const {
  for (const auto& [delay_s, share] :
       {std::pair{0.0, 1.0}, {2, 0.7}, {3, 0.35}, {4, 0.15}, {5, 0.05}, {6, 0}}) {
    set(fmt::format("context_watts={}", share * watts), delay_s);
  }
}

double Machine::true_joules(const TimeSpan& span) const {
  return stand_in_call<decltype(nvmlStandInJoules)>("nvmlStandInJoules")(0, span.start_s,
                                                                         span.end_s);
}

void Machine::when(Trigger trigger, std::function<void()> action) {
  actions_.emplace_back(std::move(trigger), std::move(action));
}

void Machine::leave_cards() {
  for (const int card : std::exchange(cards_in_use_, {})) set("watts=0", 0, card);
}

void Machine::receive(Operation operation) {
  clock.sleep(kMessageS);
  for (const auto& [trigger, action] : actions_) {
    if (trigger.operation == operation && (!trigger.run || trigger.run == std::ssize(runs_)) &&
        (!trigger.precision || trigger.precision == runs_.back().precision) &&
        (!trigger.call || trigger.call == std::ssize(runs_.back().generations))) {
      action();
    }
  }
}

Measured Machine::measure(const std::string& flags, ExitCode expected) {
  const std::vector<std::string> words = measure_command_line(flags);
  std::vector<const char*> argv(words.size());
  std::ranges::transform(words, argv.begin(), &std::string::c_str);
  const std::vector<Subcommand> commands = subcommands();
  const auto invocation =
      parse_command_line(commands, static_cast<int>(argv.size()), argv.data(), Terminal());

  const bool resume = contains(flags, "--resume");
  if (!resume) ++sessions_;
  const StudyOptions options{.out = folder_ / std::to_string(sessions_),
                             .resume = resume,
                             .make_engine = [this](const Plan& plan, const Env& env) {
                               return std::make_unique<ScriptedEngine>(*this, plan, env);
                             }};
  KeptLog log;
  const Env env(clock, {{"ECOCOMPUTE_HOME", folder_},
                        {"ECOCOMPUTE_LOCKS", folder_ / "locks"},
                        {"ECOCOMPUTE_SYSFS", folder_ / "sys"}});
  const auto no_wider_facts = [](const Session&) { return std::map<std::string, EvidenceFacts>(); };
  Measured measured{.folder = options.out};
  ExitCode code = ExitCode::done;
  try {
    const Session session = measure_session(read_plan_request(invocation.value().arguments.flags),
                                            options, no_wider_facts, env.with_log(log));
    code = session_exit_code(session);
    measured.text = session_summary(session, Wording::brief, {.columns = 10000}).text();
    measured.session = Json::parse(read_bytes(options.out / kSessionFileName));
  } catch (const Error& error) {
    code = error.code();
    log.note("error: " + error.describe());
  }
  measured.log = log.lines;
  measured.statuses = std::move(log.statuses);
  EXPECT_EQ(static_cast<int>(code), static_cast<int>(expected)) << measured.log;
  return measured;
}

TimeSpan Machine::last_generations(const std::string& precision, int generations) const {
  const auto& all = std::ranges::find(runs_, precision, &EngineRun::precision)->generations;
  return {all.at(all.size() - generations).start_s, all.back().end_s};
}

const Json& Measured::run(const std::string& arm) const { return first_of_arm(runs(), arm); }

const Json& Measured::result(const std::string& arm) const {
  return first_of_arm(session.at("results"), arm);
}

std::string Measured::warnings() const {
  std::string lines;
  for (const Json& warning : session.at("warnings")) lines += warning.get<std::string>() + "\n";
  return lines;
}

double Measured::mean_watts(const std::string& arm) const {
  return run(arm).at("joules").get<double>() / run(arm).at("seconds").get<double>();
}

Json Measured::energy(const std::string& arm) const {
  return Json::parse(read_bytes(folder / run(arm).at("energy_json").get<std::string>()));
}

Trace Measured::window_trace(const std::string& arm) const {
  const Json report = energy(arm);
  const fs::path beside = folder / run(arm).at("energy_json").get<std::string>();
  Trace trace;
  for (const Json& item : report.at("power_trace").at("files")) {
    if (item.at("stream") != "measure_window" || item.at("role") != "primary") continue;
    const auto rows =
        split(read_bytes(beside.parent_path() / item.at("file").get<std::string>()), '\n');
    for (std::size_t row = 1; row < rows.size(); ++row)
      trace.push_back({std::stod(rows[row]), std::stod(split(rows[row], ',').at(1))});
  }
  return trace;
}

Json Measured::flat_report(const std::string& arm) const {
  return Json::parse(read_bytes(folder / result(arm).at("report").get<std::string>()));
}

std::string card_uuid(int card) {
  return fmt::format("GPU-{:x}1b2c3d4-5e6f-4a70-8b91-{:012x}", card + 10, card);
}

testing::AssertionResult says(const Json& text, std::string_view words) {
  const bool holds = text.is_string() && contains(text.get<std::string>(), words);
  return testing::AssertionResult(holds) << "looked for '" << words << "' in " << text.dump();
}

}  // namespace ecocompute::simulation
