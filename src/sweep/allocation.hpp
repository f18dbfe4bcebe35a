// Where a cell can run: on which cards, and alone or beside others.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/device.hpp"
#include "model/plan.hpp"

namespace ecocompute {

struct Allocation {
  /// The cards that a cell occupies. If there are none, it needs the whole machine to itself.
  std::vector<Device> cards;
  /// For the cell's --device, where the sweep chose the card.
  std::optional<std::string> device;
  bool has_sensor = true;
  bool on_cpu = false;

  bool collides_with(const Allocation& other) const;
};

/// Finds the places on this machine where cells can run. It only reads the cards' descriptions, and
/// neither locks them nor puts work on them.
class Allocations {
 public:
  /// `shared` is --cards: indices, UUIDs or "all". Empty leaves each cell where `measure` would be.
  Allocations(std::vector<std::string> shared, const Env& env);

  /// The allocations that a cell of this plan may use; there is at least one. They stay valid for
  /// as long as this object lives.
  const std::vector<Allocation>& candidates(const Plan& plan);

 private:
  std::vector<Allocation> shared_allocations(const Plan& plan) const;
  Allocation own_allocation(const Plan& plan) const;

  std::vector<std::string> shared_;
  Env env_;
  std::map<std::vector<std::string>, std::vector<Allocation>> known_;
};

/// A card known only by name, for planning away from it. Throws a usage error.
Allocation allocation_named(const std::string& gpu);

/// The card that Slurm gave the job that we run in. Throws measurement_failed if that is unclear.
Allocation allocation_of_job(const Plan& plan, const Env& env);

}  // namespace ecocompute
