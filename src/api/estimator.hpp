// The three questions that REST and MCP both answer: JSON in, JSON out.
#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "advice/advisor.hpp"
#include "advice/requests.hpp"
#include "advice/words/free_text.hpp"
#include "api/estimator_json.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/setting_table.hpp"

namespace ecocompute {

inline constexpr const char* kServiceName = "ecocompute-estimator";
/// The version of the REST and MCP interface, which is not that of this program.
inline constexpr const char* kServiceVersion = "1.0.0";

/// A question that cannot be answered, with keys that help the asker to correct it.
class Refusal : public Error {
 public:
  Refusal(const std::string& message, Json extra)
      : Error(ExitCode::usage, message), extra_(std::move(extra)) {}

  const Json& extra() const { return extra_; }

 private:
  Json extra_;
};

/// Safe to share between threads. Opens no file that a client names. `values` is an object of
/// parameters.
class Estimator {
 public:
  /// With `env`, it knows the models whose shapes `advise` has read from the hub.
  explicit Estimator(Advisor advisor, std::optional<Env> env = {});

  /// The settings of the two questions, bound to no request, from which the schemas are made.
  const SettingTable& estimate_table() const { return estimate_table_; }
  const SettingTable& optimize_table() const { return optimize_table_; }

  /// Throws a Refusal.
  Json estimate(const Json& values) const;
  /// What `words` name takes the place of the values that say the same. Throws a Refusal.
  Json estimate_with_words(Json values, std::string_view words) const;
  /// Throws a Refusal.
  Json optimize(const Json& values) const;
  const Json& architectures() const;

 private:
  Json answer_estimate(const Json& values, const ReadQuestion* words) const;
  Json answer_optimize(const Json& values) const;
  Refusal refusal(const Error& error, const Json& values, const SettingTable& table) const;

  Advisor advisor_;
  LocalMachine local_;
  Vocabulary vocabulary_;
  SettingTable estimate_table_;
  SettingTable optimize_table_;
  /// Made when first asked for, as it fits every model.
  mutable std::once_flag architectures_made_;
  mutable Json architectures_;
};

}  // namespace ecocompute
