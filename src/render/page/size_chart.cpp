#include "render/page/size_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "advice/crossover.hpp"
#include "advice/direct.hpp"
#include "io/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/comparison.hpp"
#include "render/page/layout.hpp"
#include "render/page/plot.hpp"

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
  Rows rows;
  Crossover curve;
  /// Whether any of its rows is the user's, and whether one is from the page's own sessions.
  bool own = false;
  bool of_page = false;
  std::vector<BandPoint> band;

  /// Panels that share their axes.
  std::string family() const { return dotted({curve.engine, curve.precision}); }
};

using Panels = std::vector<Panel>;

Panels all_panels(const EvidenceIndex& index) {
  Panels panels;
  for (const auto& [key, regime] : index.regimes()) {
    // What a mixture costs follows its active part, not its size.
    if (key.mixture_of_experts) continue;
    for (const Series& series : regime.series()) {
      std::set<std::pair<std::string, int>> arms;
      for (const Row& row : series.rows)
        arms.emplace(row.setting.precision, row.setting.batch_size);
      for (const auto& [precision, batch_size] : arms) {
        Panel panel{&series, curve_of(series, precision, batch_size),
                    find_crossover(series, precision, batch_size).value()};
        panel.curve.engine = key.engine;
        panel.own =
            std::ranges::any_of(panel.rows, [](const Row* row) { return row->setting.own; });
        panels.push_back(std::move(panel));
      }
    }
  }
  return panels;
}

/// The user's first, then the best measured precisions, and in each the longest series.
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

std::string finding_of(const Crossover& curve) {
  switch (curve.shape) {
    case CurveShape::always_costs:
      return "Costs at every size measured";
    case CurveShape::always_saves:
      return "Saves at every size measured";
    case CurveShape::ends_in_cost:
      return "Costs at the largest size measured";
    case CurveShape::one_size:
      return "One size measured, so no crossover";
    case CurveShape::crosses:
      break;
  }
  std::string text = "Saves above " + format_parameters(curve.threshold_b.value());
  if (const auto& sizes = curve.interval) {
    text += fmt::format(" (unsure from {} to {})", format_parameters(sizes->low),
                        format_parameters(sizes->high));
  }
  return text;
}

void draw_band(Plot& plot, const std::vector<BandPoint>& band) {
  std::vector<Point> outline;
  std::vector<Point> middle;
  for (const BandPoint& point : band) {
    outline.insert(outline.begin(), plot.at(point.params_b, point.interval.low));
    outline.push_back(plot.at(point.params_b, point.interval.high));
    const Point place = plot.at(point.params_b, point.percent);
    if (place.y > plot.area().top && place.y < plot.area().bottom) middle.push_back(place);
  }
  plot.shade(draw_line(outline, "band"));
  plot.add_line(middle, "predicted");
}

void draw_crossover(Plot& plot, const Crossover& curve) {
  if (!curve.threshold_b) return;
  const Point zero = plot.at(*curve.threshold_b, 0);
  const Point top{zero.x, plot.area().top + 20};
  plot.add_line({top, {zero.x, plot.area().bottom}}, "crossover");
  plot.add_label({{top.x, top.y + 3}, top, {top.x, plot.area().bottom - 10}},
                 format_parameters(*curve.threshold_b));
}

void draw_rows(Plot& plot, const Panel& panel, Key& key) {
  const auto own_rows = std::ranges::count_if(panel.rows, &record::Measurement::own, &Row::seen);
  for (const Row* row : panel.rows) {
    const Comparison measured = comparison_of(*row->seen);
    const double size = row->setting.model.params_b;
    if (const auto& interval = measured.interval; interval && own_rows <= kMostDetailedRows) {
      plot.add_line({plot.at(size, interval->low), plot.at(size, interval->high)},
                    "interval plain");
    }
    plot.add_mark(plot.at(size, measured.percent), measured.mark,
                  own_rows <= kMostDetailedRows ? measured.tip() : "");
    key.add(measured.mark);
    if (row->setting.own && own_rows <= kMostLabelledRows) {
      plot.add_label({plot.at(size, measured.percent)},
                     with_minus_signs(format_percent(measured.percent)));
    }
  }
}

Markup draw_panel(const Panel& panel, const Axis& sizes, const Axis& changes, Key& key) {
  const Crossover& curve = panel.curve;
  if (curve.threshold_b) key.add_line("crossover", "crossover");
  const std::string batch = curve.batch_size == 1 ? "" : fmt::format("batch {}", curve.batch_size);
  const Caption caption{
      dotted({curve.precision + " on " + curve.gpu_model, batch, shareable_text(curve.conditions)}),
      finding_of(curve) + "\n" + (panel.own ? "Yours: " : "") + curve.stack_id};
  return figure(caption, Span::third, [&](double width) {
    Plot plot(width, kPanelHeight, sizes, changes);
    draw_band(plot, panel.band);
    draw_crossover(plot, curve);
    draw_rows(plot, panel, key);
    return plot.finish();
  });
}

Markup draw_panels(Panels panels, const EvidenceIndex& index, MeasurementList& shown) {
  const std::size_t count = panels.size();
  panels.resize(std::min(count, kMostPanels));
  std::map<std::string, Extent> sizes;
  for (const Panel& panel : panels) {
    for (const Row* row : panel.rows) sizes[panel.family()].add(row->setting.model.params_b);
  }
  std::map<std::string, Extent> changes;
  for (Panel& panel : panels) {
    add_interval(panel.curve, *panel.series, index);
    panel.band = predicted_band(panel, Axis::sizes(sizes[panel.family()]), index);
    Extent& extent = changes[panel.family()];
    for (const Row* row : panel.rows) {
      extent.add(row->seen->comparison.delta_percent.value());
      shown.push_back(row->seen);
    }
    for (const BandPoint& point : panel.band) extent.add(point.interval);
  }
  Key key;
  key.add_line("predicted", "predicted");
  key.add_area("band", "95% band for a new measurement");
  Markup figures;
  for (const Panel& panel : panels) {
    figures += draw_panel(panel, Axis::sizes(sizes[panel.family()]),
                          Axis::changes(changes[panel.family()], "Energy per token"), key);
  }
  Markup all = charts(Span::third, figures, key);
  if (count > panels.size()) {
    all += paragraph(fmt::format("These are {} of {}; `ecocompute crossover` lists them all.",
                                 panels.size(), count));
  }
  return all;
}

Markup size_section(const Markup& content) {
  return section("size", "Model size",
                 "Energy against the 16-bit baseline, for each card and software stack apart. "
                 "Charts of one precision share their axes.",
                 content);
}

}  // namespace

SizeSection sizes_of_all(const EvidenceIndex& index) {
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
  Markup content = draw_panels(curves, index, result.shown);
  content += folded(fmt::format("{} more, measured at one size", lone_sizes.size()),
                    draw_panels(lone_sizes, index, result.shown));
  result.markup = size_section(content);
  return result;
}

SizeSection sizes_around(const EvidenceIndex& index, const std::set<std::string>& session_ids) {
  const auto topic = [](const Panel& panel) {
    return std::tuple(panel.series->card, panel.family(), panel.curve.batch_size);
  };
  Panels panels = all_panels(index);
  std::set<decltype(topic(Panel()))> topics;
  for (Panel& panel : panels) {
    panel.of_page = std::ranges::any_of(panel.rows, [&](const Row* row) {
      return row->setting.own && session_ids.contains(row->seen->session_id);
    });
    if (panel.of_page) topics.insert(topic(panel));
  }
  std::erase_if(panels, [&](const Panel& panel) {
    return !panel.of_page && (!topics.contains(topic(panel)) || panel.curve.points.size() == 1);
  });
  order_panels(panels);
  SizeSection result;
  result.markup = size_section(draw_panels(panels, index, result.shown));
  return result;
}

}  // namespace ecocompute::page
