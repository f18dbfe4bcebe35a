#include "evidence/duplicates.hpp"

#include <algorithm>
#include <cmath>

#include "evidence/cards.hpp"
#include "evidence/models.hpp"

namespace ecocompute {
namespace {

/// Reports print the delta to one decimal.
constexpr double kDeltaTolerance = 0.06;
/// How far one run lies from the mean of its session, at most, in the published tables.
constexpr double kRunSpread = 0.04;
constexpr std::size_t kDateLength = 10;

bool same_figures(const Observation& a, const Observation& b) {
  return std::abs((a.joules_per_token - b.joules_per_token).value()) <= kCopyTolerance &&
         std::abs(a.delta_percent - b.delta_percent) <= kDeltaTolerance;
}

/// As far as both tell: a date agrees with any time on that day.
bool same_time(const Observation& a, const Observation& b) {
  return a.timestamp.starts_with(b.timestamp) || b.timestamp.starts_with(a.timestamp);
}

bool may_be_same_stack(const Observation& a, const Observation& b) {
  return a.stack_id == b.stack_id || a.stack_id.starts_with("unresolved-") ||
         b.stack_id.starts_with("unresolved-");
}

bool same_setup(const Observation& a, const Observation& b) {
  // The flat report has one name for both kinds of FP8.
  const bool same_precision = a.precision == b.precision ||
                              (a.precision.starts_with("FP8") && b.precision.starts_with("FP8"));
  const bool same_size =
      !a.params_b || !b.params_b || std::abs(*a.params_b / *b.params_b - 1) < 1e-3;
  return same_precision && same_size && a.batch_size == b.batch_size &&
         (a.model == b.model || facts_from_name(a.model).key == facts_from_name(b.model).key) &&
         (a.gpu_model == b.gpu_model ||
          card_named(a.gpu_model, "").id == card_named(b.gpu_model, "").id);
}

}  // namespace

bool is_same_measurement(const Observation& a, const Observation& b) {
  if (!same_figures(a, b)) return false;
  // The reports of one arm of a session are written at different times.
  const bool same_arm = !a.arm.empty() && a.arm == b.arm && a.session_id == b.session_id;
  return (same_arm || same_time(a, b)) && may_be_same_stack(a, b) && same_setup(a, b);
}

bool is_copy_of_published(const Observation& row, const Observation& published) {
  if (same_figures(row, published))
    return may_be_same_stack(row, published) && same_setup(row, published);
  return published.n > 1 && row.n == 1 && row.stack_id == published.stack_id &&
         std::min(row.timestamp.size(), published.timestamp.size()) >= kDateLength &&
         same_time(row, published) &&
         std::abs((row.joules_per_token / published.joules_per_token) - 1) <= kRunSpread &&
         row.precision == published.precision && same_setup(row, published);
}

}  // namespace ecocompute
