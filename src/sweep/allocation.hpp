// Where a cell can run: on which cards, and alone or beside others.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/plan.hpp"
#include "io/env.hpp"

namespace ecocompute {

struct Allocation {
  /// What a cell occupies there. With no cards, it needs the whole machine to itself.
  std::vector<Device> cards;
  /// For the cell's --device, where the sweep chose the card.
  std::optional<std::string> device;
  bool has_sensor = true;
  bool on_cpu = false;

  bool collides_with(const Allocation& other) const;
};

/// The allocations of this machine. Reads the cards' names, and neither locks nor loads them.
class Allocations {
 public:
  /// `shared` is --cards: indices, UUIDs or "all". Empty leaves each cell where `measure` would be.
  Allocations(std::vector<std::string> shared, const Env& env);

  /// Those that a cell of this plan may take: at least one. They live as long as this does.
  const std::vector<Allocation>& open_to(const Plan& plan);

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
