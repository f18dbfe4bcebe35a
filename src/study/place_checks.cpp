#include "study/place_checks.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "engine/server/server_endpoint.hpp"
#include "sensor/choice.hpp"
#include "study/card_watch.hpp"

namespace ecocompute {
namespace {

class PlaceCheckedRunner : public Runner {
 public:
  PlaceCheckedRunner(std::unique_ptr<Runner> runner, const SensorInfo& sensor,
                     std::vector<UnmeteredCard>& cards)
      : runner_(std::move(runner)), sensor_(sensor), cards_(cards) {}

  LoadedModel load() override {
    LoadedModel loaded = runner_->load();
    require_metered_place(sensor_, {loaded.stack.backend, loaded.devices});
    return loaded;
  }

  Generation generate(int tokens) override {
    if (!watch_ && !cards_.empty()) watch_.emplace(cards_);
    Generation generation = runner_->generate(tokens);
    if (watch_) watch_->require_no_work();
    return generation;
  }

  std::shared_ptr<ServerEndpoint> endpoint() override {
    auto endpoint = runner_->endpoint();
    if (!endpoint || cards_.empty()) return endpoint;
    watch_.emplace(cards_);
    endpoint->watch = [this, watch_server = endpoint->watch] {
      watch_server();
      watch_->require_no_work();
    };
    return endpoint;
  }

  int allowed_overshoot() const override { return runner_->allowed_overshoot(); }
  std::optional<Quality> score(const std::string& text, int window) override {
    return runner_->score(text, window);
  }
  std::string last_words() const override { return runner_->last_words(); }

 private:
  std::unique_ptr<Runner> runner_;
  const SensorInfo& sensor_;
  std::vector<UnmeteredCard>& cards_;
  std::optional<CardWatch> watch_;
};

class PlaceCheckedEngine : public Engine {
 public:
  PlaceCheckedEngine(Engine& engine, const Plan& plan, const SensorInfo& sensor, bool on_cpu,
                     Progress& progress)
      : Engine(plan, progress), engine_(engine), metered_(sensor) {
    if (sensor.kind == "rapl" && !on_cpu) cards_ = cards_at_rest(progress);
  }

  PreparedArm prepare(const Arm& arm) override { return engine_.prepare(arm); }
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override {
    return std::make_unique<PlaceCheckedRunner>(engine_.start(arm, prepared), metered_, cards_);
  }
  bool loads_inside_window() const override { return engine_.loads_inside_window(); }

 private:
  Engine& engine_;
  const SensorInfo& metered_;
  std::vector<UnmeteredCard> cards_;
};

}  // namespace

std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine) {
  const SensorInfo& unused = sensor.meters_gpu() ? sensor : card;
  if (!unused.present()) return std::nullopt;
  const std::string& name = unused.devices.at(0).name;
  if (plan.sensor == "rapl") {
    return fmt::format(
        "--sensor rapl meters the CPU alone, so {} is hidden from the engine. Leave --sensor out "
        "to "
        "measure on the card.",
        name);
  }
  if (!EnginePlace{engine.backend}.on_cpu()) return std::nullopt;
  return std::string(trim(
      fmt::format("The engine runs on the CPU, so {} is {}. {}", name,
                  sensor.meters_gpu() ? "metered but does no work" : "neither used nor metered",
                  engine.way_to_card)));
}

std::unique_ptr<Engine> with_place_checks(Engine& engine, const Plan& plan,
                                          const SensorInfo& sensor, bool on_cpu,
                                          Progress& progress) {
  return std::make_unique<PlaceCheckedEngine>(engine, plan, sensor, on_cpu, progress);
}

}  // namespace ecocompute
