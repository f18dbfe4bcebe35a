// The engines of a plan's arms, behind one launcher. Arms with the same engine settings share one.
#pragma once

#include <list>

#include "engine/engine.hpp"

namespace ecocompute {

class ArmEngines : public EngineLauncher {
 public:
  /// Starts and installs nothing yet. The plan must outlive this.
  ArmEngines(Plan& plan, const EngineFactory& make, const Env& env);

  /// Refuses a precision that an arm's engine lacks, gives the plan that
  /// engine's spelling of it, and refuses arms that no one sensor could meter.
  EngineDescription describe() override;
  std::string default_model() override { return groups_.front().engine->default_model(); }
  PreparedArm prepare(const Arm& arm) override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;
  bool loads_inside_window() const override {
    return groups_.front().engine->loads_inside_window();
  }

 private:
  struct Group {
    /// Positions among the session's arms.
    std::vector<std::size_t> arms;
    /// The group's own plan, to which `engine` holds a reference.
    Plan plan;
    std::unique_ptr<EngineLauncher> engine;
  };

  /// The group's engine, with the plan and the cards as they now stand.
  EngineLauncher& updated(Group& group);
  Group& find_group(const Arm& arm);

  Plan& whole_;
  std::list<Group> groups_;
};

}  // namespace ecocompute
