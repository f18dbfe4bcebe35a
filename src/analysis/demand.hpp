// Works out, from a session under load, how many replicas of each arm a given demand would need,
// and what they would use in a year.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

inline constexpr double kHoursInYear = 8760;

struct Demand {
  double requests_per_s = 0;
  /// The power usage effectiveness: the building's power divided by that of its machines.
  double pue = 1;
  std::optional<double> price_per_kwh;
  std::optional<double> grams_co2_per_kwh;
  /// What each replica's machine draws beside what was metered.
  std::optional<double> host_watts;
};

struct PerYear {
  std::optional<double> kwh;
  std::optional<double> money;
  std::optional<double> kg_co2;
};

/// Replicas of one arm that share the demand evenly.
struct Fleet {
  std::string arm;
  /// The requests a second that one replica can serve. It is absent, like the figures that follow,
  /// if the arm kept up at no level of load.
  std::optional<double> capacity;
  std::optional<double> replicas;
  std::optional<double> rate_per_replica;
  /// The power of one replica, including its host's if that is given.
  std::optional<double> watts;
  /// That power at the measured levels on either side, if the replica's rate lies between two.
  std::optional<Interval> watts_around;
  /// Whether the replica's rate is under the lowest measured level. That level's power is then
  /// used, so the figures are upper bounds.
  bool below_measured = false;
  /// The number of repeats behind the figures.
  int n = 0;
  PerYear per_year;
  /// Its highest level that was not used because its figures are in doubt, and why.
  std::optional<std::string> passed_over;
  /// Why it cannot be recommended.
  std::optional<std::string> ruled_out;
  /// Why its energy at that rate cannot be set against the baseline's.
  std::optional<std::string> withheld;
};

struct Provision {
  Demand demand;
  /// The fleets are sorted by energy, or by replicas if there was no sensor. Those that are ruled
  /// out come last.
  std::vector<Fleet> fleets;
  /// The arms that the session cannot tell apart from that of the first fleet.
  std::vector<std::string> tied_with;

  const Fleet* recommended() const { return fleets.at(0).ruled_out ? nullptr : fleets.data(); }
};

/// Throws invalid_input unless the session was under load.
Provision provision(const Session& session, const Demand& demand);

}  // namespace ecocompute
