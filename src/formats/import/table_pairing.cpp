#include "formats/import/table_pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/statistics.hpp"
#include "base/date_time.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

/// This limit keeps the search linear. With more baselines, only one with the very same conditions
/// is found.
constexpr std::size_t kMostBaselinesTried = 200;

/// Rows with equal conditions.
struct Repeats {
  const Measurement* first = nullptr;
  std::vector<std::size_t> rows;
};

/// The rows of one session, card, model and batch, by their conditions and precision.
using RepeatsByKey = std::map<std::pair<std::string, std::string>, Repeats>;

/// Without a session's name, only the date tells sessions apart.
std::string session_day(const Measurement& row) {
  return row.session_id.empty() ? row.timestamp.substr(0, 10) : "";
}

/// A session may run past midnight.
bool are_near(const std::string& day, const std::string& other) {
  if (day.empty() || other.empty() || day == other) return true;
  const auto seconds = [](const std::string& text) {
    return parse_date_time(text).value().unix_seconds();
  };
  return std::abs(seconds(day) - seconds(other)) <= 24 * 3600;
}

bool may_pair(const Measurement& row, const Measurement& baseline) {
  const std::string& wanted = row.comparison.baseline;
  const std::string& precision = baseline.conditions.precision;
  if (wanted.empty() ? !Precision(precision).is_16_bit() : precision != wanted) return false;
  Conditions conditions = row.conditions;
  if (conditions.engine.empty())
    conditions.engine = home_engine(conditions.precision).value_or(Engine()).name;
  // Beside a limit that someone wrote down, an empty cell means the card's own.
  return are_near(session_day(row), session_day(baseline)) &&
         conditions.power_limit_w.has_value() == baseline.conditions.power_limit_w.has_value() &&
         !contradict(conditions, baseline.conditions, {Aspect::card, Aspect::precision});
}

const Repeats* find_baseline_repeats(const RepeatsByKey::value_type& arm,
                                     const RepeatsByKey& baselines) {
  const Measurement& row = *arm.second.first;
  std::vector<const Repeats*> found;
  for (auto each = baselines.lower_bound({arm.first.first, ""});
       each != baselines.end() && each->first.first == arm.first.first; ++each) {
    if (may_pair(row, *each->second.first)) found.push_back(&each->second);
  }
  if (found.empty() && baselines.size() <= kMostBaselinesTried) {
    for (const auto& [key, repeats] : baselines) {
      if (may_pair(row, *repeats.first)) found.push_back(&repeats);
    }
  }
  const auto other_than_fp16 = [](const Repeats* of) {
    return of->first->conditions.precision != kFp16;
  };
  if (!std::ranges::all_of(found, other_than_fp16)) std::erase_if(found, other_than_fp16);
  return found.size() == 1 ? found[0] : nullptr;
}

Measurement average_repeats(const Repeats& repeats, const std::vector<Measurement>& rows) {
  // A run that failed and was repeated does not spoil the others.
  std::vector<std::size_t> used = repeats.rows;
  const auto is_withheld = [&](std::size_t index) { return rows[index].has_flag(kWithheld); };
  if (!std::ranges::all_of(used, is_withheld)) std::erase_if(used, is_withheld);
  Measurement mean = rows[used[0]];
  if (used.size() == 1) return mean;
  std::vector<double> joules;
  std::vector<double> speeds;
  for (const std::size_t index : used) {
    const Measurement& row = rows[index];
    if (row.joules_per_token) joules.push_back(row.joules_per_token->value());
    if (row.tokens_per_s) speeds.push_back(*row.tokens_per_s);
    if (!mean.perplexity) mean.perplexity = row.perplexity;
    for (const std::string& doubt : doubts_among(row.flags)) mean.add_flag(doubt);
  }
  if (!joules.empty()) mean.joules_per_token = Joules(geometric_mean(joules));
  if (!speeds.empty()) mean.tokens_per_s = geometric_mean(speeds);
  mean.n = std::max(mean.n, static_cast<int>(used.size()));
  return mean;
}

}  // namespace

bool is_baseline_row(const Measurement& row) {
  const Comparison& stated = row.comparison;
  const std::string& precision = row.conditions.precision;
  return (stated.baseline.empty() ? Precision(precision).is_16_bit()
                                  : precision == stated.baseline) &&
         stated.delta_percent.value_or(0) == 0 && stated.differs_in.empty();
}

void pair_rows(const std::vector<Measurement>& rows, NameCache& names,
               const std::function<void(std::size_t, const Measurement&)>& pair) {
  std::set<std::string> named;
  for (const Measurement& row : rows) named.insert(row.comparison.baseline);
  const auto serves = [&](const Measurement& row) {
    return is_baseline_row(row) ||
           (row.comparison.baseline.empty() && named.contains(row.conditions.precision));
  };
  if (std::ranges::none_of(rows, serves)) return;

  struct Setup {
    RepeatsByKey arms, baselines;
  };
  std::map<std::string, Setup> setups;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Measurement& row = rows[i];
    const Conditions& of = row.conditions;
    Setup& setup = setups[fmt::format("{}\n{}\n{}\n{}", row.session_id, names.card(of.gpu_model).id,
                                      lower(of.model), of.batch_size)];
    const bool is_baseline = serves(row);
    Repeats& repeats = (is_baseline ? setup.baselines : setup.arms)[{
        fmt::format("{}{}\n{}", pooling_key(of, {Aspect::card, Aspect::precision}),
                    session_day(row), of.params_b.value_or(0)),
        is_baseline ? of.precision : fmt::format("{}\n{}", of.precision, row.comparison.baseline)}];
    if (repeats.rows.empty()) repeats.first = &row;
    repeats.rows.push_back(i);
  }
  for (const auto& [key, setup] : setups) {
    std::map<const Repeats*, Measurement> means;
    for (const auto& arm : setup.arms) {
      const Repeats* baseline = find_baseline_repeats(arm, setup.baselines);
      if (baseline == nullptr) continue;
      const std::vector<std::size_t>& indices = arm.second.rows;
      const bool in_order = indices.size() == baseline->rows.size();
      if (!in_order && !means.contains(baseline))
        means[baseline] = average_repeats(*baseline, rows);
      for (std::size_t i = 0; i < indices.size(); ++i)
        pair(indices[i], in_order ? rows[baseline->rows[i]] : means[baseline]);
    }
  }
}

}  // namespace ecocompute
