// How charts show a measurement against its baseline, whether it is from a session or from the
// evidence: its name, its symbol, and the charts of changes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/measurement.hpp"
#include "model/session.hpp"
#include "render/chart/chart.hpp"

namespace ecocompute::page {

enum class Quantity { energy, time };

/// Energy if the session had an energy sensor, and otherwise time.
Quantity measured_quantity(const Session& session);

/// A measurement, with what a chart calls it. That depends on what else is in the chart.
struct NamedResult {
  const Measurement* result = nullptr;
  std::string name;
  /// The lane that it shares where there are too many results for a lane each.
  std::string group;
  /// The label of its arm, if it is from one of the page's sessions.
  std::string arm;
};

using NamedResults = std::vector<NamedResult>;

/// What these results' plotted changes are in: "Energy per token", "Time per answer".
std::string quantity_title(Quantity quantity, const NamedResults& results);

/// The title of an axis of changes in `quantity`. It names the baseline if a phone has room for
/// that.
std::string change_axis_title(const std::string& quantity, const std::string& baseline);

/// Names a row of the evidence by its precision, model, card and workload.
NamedResult named_by_conditions(const Measurement& row);
/// The arms of a fixed batch that have a change to show, under their labels.
NamedResults compared_arms(const Session& session);

/// The time per token over the baseline's: from paired runs, or else from the two speeds.
std::optional<double> time_ratio(const Measurement& result);
/// Whether there is a change in the quantity that the session measured. A baseline has none.
bool has_change(const Session& session, const Measurement& result);
/// The change in percent that charts show: in energy, or in time where energy was not measured. It
/// is for each answer where prompts were answered, and else for each token.
double plotted_change(const Measurement& result);
std::optional<Interval> plotted_interval(const Measurement& result);

/// The plotted change, its interval and the number of repeats: "+16.6% (+14.3 to +19.0), n = 3".
std::string change_summary(const Measurement& result);
/// A mark's tooltip: the result's name, followed by its change_summary.
std::string change_tip(const NamedResult& named);

/// Whether the result is withheld, or has a flag that casts doubt on its energy. Such a result is
/// shown, but no headline or count of savings draws on it.
bool is_in_doubt(const Measurement& result);

/// A symbol's tone is that of the card's change, but the verdict follows the wall where it is
/// known.
Tone verdict_tone(const Measurement& result);
Symbol result_symbol(const Measurement& result);

// Changes against the baseline, in lanes over one axis. With no results, the chart is empty.

/// A lane for each result, with its confidence interval. Too many results give a spread_chart.
Chart interval_chart(const NamedResults& results, Quantity quantity, const std::string& baseline);

/// A lane for each group, with a mark for each result: nothing is averaged.
Chart spread_chart(const NamedResults& results, Quantity quantity, const std::string& baseline);

}  // namespace ecocompute::page
