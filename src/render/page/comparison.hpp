// One arm against its baseline, as charts show it, whether from a session or from the evidence.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/session.hpp"
#include "record/measurement.hpp"
#include "render/page/shapes.hpp"

namespace ecocompute::page {

struct Comparison {
  std::string name;
  /// What it shares a line with where there are too many for a line each.
  std::string group;
  /// In energy per token; in time per token where there was no sensor.
  double percent = 0;
  std::optional<Interval> interval;
  int n = 0;
  std::optional<double> time_ratio;
  std::optional<double> perplexity_percent;
  Mark mark;

  /// All of it in a line.
  std::string tip() const;
};

using Comparisons = std::vector<Comparison>;

enum class Quantity { energy, time };

/// "Energy per token", "Time per token".
std::string title_of(Quantity quantity);
/// Energy wherever there was a sensor.
Quantity quantity_of(const Session& session);

Comparison comparison_of(const record::Measurement& row);
/// Named after the arm. Nothing for the baseline, and for an arm without a result.
std::optional<Comparison> comparison_of(const Session& session, const Measurement& result);
Comparisons comparisons_of(const Session& session);

}  // namespace ecocompute::page
