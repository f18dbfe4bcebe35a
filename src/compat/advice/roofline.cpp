#include "advice/roofline.hpp"

#include <algorithm>
#include <cmath>

#include "advice/evidence_index.hpp"

namespace ecocompute {
namespace {

// Round figures from the FP16 rows of the RTX 4090 and the A800; the calibration absorbs their
// error.
constexpr double kPythonSecondsPerLayer = 7e-4;
constexpr double kCompiledSecondsPerLayer = 5e-5;
constexpr double kJoulesPerGbGddr = 0.3;
constexpr double kJoulesPerGbOther = 0.17;
constexpr double kJoulesPerGflop = 1e-3;
constexpr double kReachableBandwidth = 0.85;
/// As a logarithm: three times.
constexpr double kWildFactor = 1.1;

double awake_watts(double rated_watts) { return 15 + (0.12 * rated_watts); }

double closeness(const Setting& asked, const Row& row) {
  const Setting& known = row.setting;
  const auto ratio = [](double a, double b) { return std::min(a, b) / std::max(a, b); };
  double weight = row.weight * std::pow(ratio(asked.model.params_b, known.model.params_b), 3) *
                  std::pow(ratio(asked.batch_size, known.batch_size), 2);
  if (asked.band != known.band && !row.seen->curated()) weight *= 1e-15;
  if (asked.band == known.band && known.band != Band()) weight *= 1e4;
  if (asked.card->id != known.card->id) return weight;
  weight *= known.own ? 1000 : 200;
  return asked.stack_id == known.stack_id ? weight * 20 : weight;
}

}  // namespace

Calibration::Calibration(std::string_view engine, Quantity quantity)
    : host_seconds_per_layer_(engine == "transformers" ? kPythonSecondsPerLayer
                                                       : kCompiledSecondsPerLayer),
      quantity_(quantity) {}

std::optional<double> Calibration::physics(const Setting& setting) const {
  const Card* card = setting.card->bandwidth_gb_s ? setting.card : typical_card(setting.card->arch);
  if (card == nullptr || !card->bandwidth_gb_s || !card->rated_watts) return std::nullopt;
  const ModelShape& model = setting.model;
  const double batch = setting.batch_size;
  // A larger batch reaches more of a mixture's experts.
  const double read_gb =
      2 * model.params_b * (1 - std::pow(1 - (model.active_b / model.params_b), batch));
  const double work =
      (read_gb * (card->memory_kind == "gddr" ? kJoulesPerGbGddr : kJoulesPerGbOther)) +
      (2 * model.active_b * batch * kJoulesPerGflop);
  const double awake = awake_watts(*card->rated_watts);
  const double seconds = std::max({model.layers * host_seconds_per_layer_,
                                   read_gb / (kReachableBandwidth * *card->bandwidth_gb_s),
                                   work / (*card->rated_watts - awake)});
  return quantity_ == Quantity::tokens_per_s ? batch / seconds : ((awake * seconds) + work) / batch;
}

void Calibration::add(const Row& row, std::optional<double> measured) {
  const auto expected = measured > 0 ? physics(row.setting) : std::nullopt;
  if (measured && expected) anchors_.push_back({&row, std::log(*measured / *expected)});
}

std::optional<double> Calibration::estimate(const Setting& setting) const {
  const auto expected = physics(setting);
  if (!expected || anchors_.empty()) return std::nullopt;
  const auto mean_of = [&](const auto& counts) -> std::optional<double> {
    double sum = 0;
    double total = 0;
    for (const Anchor& anchor : anchors_) {
      if (!counts(anchor)) continue;
      const double weight = closeness(setting, *anchor.row);
      sum += weight * anchor.log_factor;
      total += weight;
    }
    return total > 0 ? std::optional(sum / total) : std::nullopt;
  };
  // A slip of the unit on one card must not set the scale for the others.
  const auto published = mean_of([](const Anchor& anchor) { return anchor.row->seen->curated(); });
  const auto log_factor = mean_of([&](const Anchor& anchor) {
    return !published || std::abs(anchor.log_factor - *published) < kWildFactor ||
           anchor.row->seen->curated() || anchor.row->setting.card->id == setting.card->id;
  });
  return *expected * std::exp(log_factor.value_or(0));
}

Figures EvidenceIndex::baseline_figures(const std::string& engine, const Setting& setting) const {
  Calibration energy(engine, Calibration::Quantity::joules_per_token);
  Calibration speed(engine, Calibration::Quantity::tokens_per_s);
  for (const Row& row : rows_) {
    if (row.seen->engine != engine) continue;
    energy.add(row, row.seen->baseline_joules_per_token().value());
    speed.add(row, row.seen->baseline_tokens_per_s);
  }
  Figures figures{.tokens_per_s = speed.estimate(setting)};
  if (const auto joules = energy.estimate(setting)) figures.joules_per_token = Joules(*joules);
  return figures;
}

std::optional<double> EvidenceIndex::quantized_speed(const std::string& engine,
                                                     const Setting& setting) const {
  Calibration speed(engine, Calibration::Quantity::tokens_per_s);
  for (const Row& row : rows_) {
    if (row.seen->engine == engine && row.seen->precision == setting.precision)
      speed.add(row, row.seen->tokens_per_s);
  }
  return speed.estimate(setting);
}

}  // namespace ecocompute
