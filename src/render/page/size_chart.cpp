#include "render/page/size_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "advice/comparisons/averaging.hpp"
#include "advice/crossover.hpp"
#include "base/parallel.hpp"
#include "base/privacy/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/result_charts.hpp"

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostPanels = 24;
constexpr long kMostLabelledRows = 3;
/// With more in a chart, rows lose their intervals and tips.
constexpr long kMostDetailedRows = 24;
constexpr int kBandSteps = 24;
constexpr double kPanelHeight = 232;

struct BandPoint {
  double params_b = 0;
  double percent = 0;
  Interval interval;
};

struct Panel {
  const Series* series = nullptr;
  ComparisonRows rows;
  Crossover curve;
  /// Whether any of its rows is the user's, and whether one is from the page's own sessions.
  bool own = false;
  bool of_page = false;
  std::vector<BandPoint> band;

  /// The engine and the precision. Panels for which these are the same share their axes.
  std::string family() const { return dotted({curve.engine, curve.precision}); }
};

using Panels = std::vector<Panel>;

Panels all_panels(const EvidenceIndex& index) {
  Panels panels;
  for (const auto& [key, comparison_group] : index.comparison_groups()) {
    // The energy of a mixture of experts follows its active parameters, not its total size.
    if (key.mixture_of_experts) continue;
    for (const Series& series : comparison_group.series()) {
      std::set<std::pair<std::string, int>> arms;
      for (const ComparisonRow& row : series.rows)
        arms.emplace(row.scenario.precision, row.scenario.batch_size);
      for (const auto& [precision, batch_size] : arms) {
        Panel panel{&series, curve_rows(series, precision, batch_size),
                    find_crossover(series, precision, batch_size).value()};
        panel.curve.engine = key.engine;
        panel.own = std::ranges::any_of(panel.rows,
                                        [](const ComparisonRow* row) { return row->scenario.own; });
        panels.push_back(std::move(panel));
      }
    }
  }
  return panels;
}

bool holds_rows_of(const Panel& panel, const std::set<std::string>& session_ids) {
  return std::ranges::any_of(panel.rows, [&](const ComparisonRow* row) {
    return row->scenario.own && session_ids.contains(row->seen->session_id);
  });
}

/// Puts the user's panels first, then the precisions with the most measurements, and within each
/// the curves with the most sizes.
void order_panels(Panels& panels) {
  std::map<std::string, long> rows_of_family;
  for (const Panel& panel : panels) rows_of_family[panel.family()] += std::ssize(panel.rows);
  std::ranges::stable_sort(panels, {}, [&](const Panel& panel) {
    return std::tuple(!panel.of_page, !panel.own, -rows_of_family[panel.family()], panel.family(),
                      panel.curve.batch_size, -std::ssize(panel.curve.points));
  });
}

/// What advice predicts on this card and stack, as far as the weights fit the card.
std::vector<BandPoint> predicted_band(const Panel& panel, const Axis& sizes,
                                      const EvidenceIndex& index) {
  std::vector<BandPoint> band;
  for (int step = 0; step <= kBandSteps; ++step) {
    const double size = sizes.value_at(static_cast<double>(step) / kBandSteps);
    const Advice advice = predict_on_curve(panel.curve, *panel.series, size, index);
    if (advice.memory.fits == false) break;
    if (advice.delta_percent && advice.confidence_interval)
      band.push_back({size, *advice.delta_percent, *advice.confidence_interval});
  }
  return band;
}

std::string crossover_caption(const Crossover& curve) {
  switch (curve.shape) {
    case CurveShape::always_costs:
      return "Used more energy at every size measured";
    case CurveShape::always_saves:
      return "Saved energy at every size measured";
    case CurveShape::ends_in_cost:
      return "Used more energy at the largest size measured";
    case CurveShape::one_size:
      return "Only one size was measured";
    case CurveShape::crosses:
      break;
  }
  std::string text = "Saves above " + format_parameters(curve.threshold_b.value());
  if (const auto& sizes = curve.interval) {
    text += fmt::format(" (95% interval: {} to {})", format_parameters(sizes->low),
                        format_parameters(sizes->high));
  }
  return text;
}

void add_band(Chart& chart, const std::vector<BandPoint>& band) {
  Line outline{{}, "band", "95% band for a new measurement"};
  Line middle{{}, "predicted", "predicted"};
  for (const auto& [params_b, percent, interval] : band) {
    outline.points.insert(outline.points.begin(), {params_b, interval.low});
    outline.points.push_back({params_b, interval.high});
    if (chart.y.shows(percent)) middle.points.push_back({params_b, percent});
  }
  chart.areas.push_back(std::move(outline));
  chart.lines.push_back(std::move(middle));
}

/// The line stops short of the top, which leaves room for its label.
void add_crossover(Chart& chart, double params_b) {
  const auto at = [&](double share) { return Point{params_b, chart.y.value_at(share)}; };
  chart.lines.push_back({{at(0.88), at(0)}, "crossover", "size at which saving begins"});
  chart.labels.push_back({{at(0.862), at(0.88), at(0.06)}, format_parameters(params_b)});
}

void add_measured_sizes(Chart& chart, const ComparisonRows& rows) {
  const auto own_rows = std::ranges::count_if(rows, &Measurement::own, &ComparisonRow::seen);
  for (const ComparisonRow* row : rows) {
    const Measurement& result = *row->seen;
    Mark mark{{row->scenario.params_b(), plotted_change(result)}, result_symbol(result)};
    if (result.own()) mark.arm = {result.arm.empty() ? result.conditions.precision : result.arm};
    if (own_rows <= kMostDetailedRows) {
      mark.tip = change_tip(named_by_conditions(result));
      mark.interval = plotted_interval(result);
    }
    if (row->scenario.own && own_rows <= kMostLabelledRows)
      chart.labels.push_back({{mark.at}, with_minus_signs(format_percent(mark.at.y))});
    chart.marks.push_back(std::move(mark));
  }
}

Chart panel_chart(const Panel& panel, const Extent& sizes, const Extent& changes) {
  const Crossover& curve = panel.curve;
  const std::string batch = curve.batch_size == 1 ? "" : fmt::format("batch {}", curve.batch_size);
  const std::string finding = (curve.doubtful ? "In doubt: " : "") + crossover_caption(curve);
  Chart chart{.title = dotted({curve.precision + " on " + curve.gpu_model, batch,
                               shareable_text(curve.conditions)}),
              .caption = finding + "\n" + (panel.own ? "Yours: " : "") + curve.stack_id,
              .span = Span::third,
              .height = kPanelHeight,
              .x = Axis::sizes(sizes),
              .y = Axis::changes(changes, "Energy per token against 16 bits")};
  add_band(chart, panel.band);
  // An exported chart has no caption that could say that its crossover is in doubt.
  if (curve.threshold_b && !curve.doubtful) add_crossover(chart, *curve.threshold_b);
  add_measured_sizes(chart, panel.rows);
  return chart;
}

Blocks panel_charts(Panels panels, const EvidenceIndex& index, MeasurementList& shown) {
  const std::size_t count = panels.size();
  panels.resize(std::min(count, kMostPanels));
  std::map<std::string, Extent> sizes;
  for (const Panel& panel : panels) {
    for (const ComparisonRow* row : panel.rows) sizes[panel.family()].add(row->scenario.params_b());
  }
  run_in_parallel(panels.size(), [&](std::size_t at) {
    Panel& panel = panels[at];
    add_uncertainty(panel.curve, *panel.series, index);
    panel.band = predicted_band(panel, Axis::sizes(sizes.at(panel.family())), index);
  });
  std::map<std::string, Extent> changes;
  for (const Panel& panel : panels) {
    Extent& extent = changes[panel.family()];
    for (const ComparisonRow* row : panel.rows) {
      extent.add(row->seen->comparison.delta_percent.value());
      shown.push_back(row->seen);
    }
    for (const BandPoint& point : panel.band) extent.add(point.interval);
  }
  std::vector<Chart> charts;
  for (const Panel& panel : panels)
    charts.push_back(panel_chart(panel, sizes[panel.family()], changes[panel.family()]));
  Blocks all = std::move(charts);
  if (count > panels.size()) {
    all += paragraph(fmt::format("These are {} of {}; `ecocompute crossover` lists them all.",
                                 panels.size(), count));
  }
  return all;
}

Blocks size_section(Blocks content) {
  return section("size", "How the model's size changes the answer",
                 "Each chart compares one format with 16 bits, on one card and one set of software "
                 "versions. Below zero, the format saves energy.",
                 std::move(content));
}

}  // namespace

SizeSection evidence_size_section(const EvidenceIndex& index) {
  Panels curves;
  Panels lone_sizes;
  for (Panel& panel : all_panels(index)) {
    if (panel.own || panel.curve.points.size() > 1) {
      curves.push_back(std::move(panel));
    } else if (panel.curve.batch_size == 1) {
      lone_sizes.push_back(std::move(panel));
    }
  }
  order_panels(curves);
  order_panels(lone_sizes);
  SizeSection result;
  Blocks content = panel_charts(curves, index, result.shown);
  content +=
      folded(fmt::format("Show {} more charts, each with only one model size", lone_sizes.size()),
             panel_charts(lone_sizes, index, result.shown));
  result.blocks = size_section(std::move(content));
  return result;
}

SizeSection sessions_size_section(const EvidenceIndex& index,
                                  const std::set<std::string>& session_ids) {
  const auto topic = [](const Panel& panel) {
    return std::tuple(panel.series->card, panel.family(), panel.curve.batch_size);
  };
  Panels panels = all_panels(index);
  std::set<decltype(topic(Panel()))> topics;
  for (Panel& panel : panels) {
    panel.of_page = holds_rows_of(panel, session_ids);
    if (panel.of_page) topics.insert(topic(panel));
  }
  std::erase_if(panels, [&](const Panel& panel) {
    return !panel.of_page && (!topics.contains(topic(panel)) || panel.curve.points.size() == 1);
  });
  order_panels(panels);
  SizeSection result;
  result.blocks = size_section(panel_charts(panels, index, result.shown));
  return result;
}

std::vector<Crossover> charted_crossovers(const EvidenceIndex& index,
                                          const std::set<std::string>& session_ids) {
  Panels panels = all_panels(index);
  std::erase_if(panels, [&](const Panel& panel) { return !holds_rows_of(panel, session_ids); });
  run_in_parallel(panels.size(), [&](std::size_t at) {
    add_uncertainty(panels[at].curve, *panels[at].series, index);
  });
  std::vector<Crossover> curves;
  for (Panel& panel : panels) curves.push_back(std::move(panel.curve));
  std::ranges::stable_sort(curves, {}, [](const Crossover& curve) {
    return std::tie(curve.batch_size, curve.gpu_model, curve.engine, curve.precision);
  });
  return curves;
}

}  // namespace ecocompute::page
