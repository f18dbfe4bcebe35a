// Where a cell can run: on which cards, and alone or beside others.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/plan.hpp"
#include "core/progress.hpp"

namespace ecocompute {

struct Seat {
  /// What a cell occupies there. With no cards, it needs the whole machine to itself.
  std::vector<Device> cards;
  /// For the cell's --device, where the sweep chose the card.
  std::optional<std::string> device;
  bool has_sensor = true;
  bool on_cpu = false;

  bool collides_with(const Seat& other) const;
};

/// The seats of this machine. Reads the cards' names, and neither locks nor loads them.
class Seating {
 public:
  /// `shared` is --cards: indices, UUIDs or "all". Empty leaves each cell where `measure` would be.
  Seating(std::vector<std::string> shared, Progress& progress);

  /// Never empty. They live as long as this does.
  const std::vector<Seat>& seats_for(const Plan& plan);

 private:
  std::vector<Seat> shared_seats(const Plan& plan) const;
  Seat own_seat(const Plan& plan) const;

  std::vector<std::string> shared_;
  Progress& progress_;
  std::map<std::vector<std::string>, std::vector<Seat>> known_;
};

/// A card known only by name, for planning away from it. Throws a usage error.
Seat seat_named(const std::string& gpu);

/// The card that Slurm gave the job that we run in. Throws measurement_failed if that is unclear.
Seat seat_of_job(const Plan& plan);

}  // namespace ecocompute
