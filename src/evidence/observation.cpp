#include "evidence/observation.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>

#include "core/text.hpp"
#include "report/report_facts.hpp"

namespace ecocompute {
namespace {

struct Doubt {
  std::string_view flag;
  double weight;
};

constexpr auto kDoubts = std::to_array<Doubt>({
    {"sign_only", 0.02},
    {kWithheld, 0.05},
    {"idle_subtracted", 0.3},
    {"conflicting_metadata", 0.5},
    {"sparse_sampling", 0.5},
    {"short_generation", 0.5},
    {"baseline_back_derived", 0.5},
    {"called_outlier", 0.5},
});

}  // namespace

const char* name_of(Origin origin) {
  if (origin == Origin::published) return "published";
  return origin == Origin::measured ? "measured" : "imported";
}

bool Observation::has_flag(std::string_view flag) const {
  return std::ranges::find(flags, flag) != flags.end();
}

std::vector<std::string> doubts_of(const Observation& row) {
  std::vector<std::string> doubts;
  for (const Doubt& doubt : kDoubts) {
    if (row.has_flag(doubt.flag)) doubts.emplace_back(doubt.flag);
  }
  return doubts;
}

double weight_of(const Observation& row) {
  double weight = 1;
  for (const Doubt& doubt : kDoubts) {
    if (row.has_flag(doubt.flag)) weight = std::min(weight, doubt.weight);
  }
  return weight;
}

std::optional<std::string> implausibility(const Observation& row) {
  const double joules = row.joules_per_token.value();
  if (!(joules >= 1e-7 && joules <= 1e6)) {
    return fmt::format("{:g} joules per token cannot be right", joules);
  }
  if (!(row.ratio() >= 1e-3 && row.ratio() <= 1e3)) {
    return fmt::format("a change of {:g}% cannot be right", row.delta_percent);
  }
  if (row.params_b && !(*row.params_b >= 1e-6 && *row.params_b <= 1e4)) {
    return fmt::format("a size of {:g} billion parameters cannot be right", *row.params_b);
  }
  return std::nullopt;
}

std::optional<std::string> unit_slip(const Observation& row) {
  // Refusing takes more than doubting: a slow CPU can pass the bound, but not ten times over.
  const double joules = row.joules_per_token.value();
  if (joules <= 10 * most_plausible_joules(row.params_b.value_or(7))) return std::nullopt;
  return fmt::format("{:g} joules per token cannot be right; if those are millijoules, write {:g}",
                     joules, joules / 1e3);
}

std::string canonical_timestamp(std::string_view text) {
  const std::string typed = upper(replace_all(std::string(trim(text)), " ", "T"));
  std::tm time{};
  const char* rest = ::strptime(typed.c_str(), "%Y-%m-%d", &time);
  if (rest == nullptr || typed.find('-') != 4) return {};
  rest = ::strptime(rest, "T%H:%M:%S", &time);
  if (rest == nullptr) return fmt::format("{:%F}", time);

  std::tm zone{};
  if (const char* sign = std::strpbrk(rest, "+-")) ::strptime(sign, "%z", &zone);
  const std::time_t utc = ::timegm(&time) - zone.tm_gmtoff;
  ::gmtime_r(&utc, &time);
  return fmt::format("{:%FT%T}", time);
}

bool is_16_bit(std::string_view precision) {
  const std::string name = upper(precision);
  return name == kFp16 || name == "F16" || name == "BF16" || name == "16-BIT";
}

std::string canonical_engine(std::string_view name) {
  std::string engine = lower(trim(name));
  for (const char* library : {"transformers", "bitsandbytes", "torchao", "huggingface"}) {
    if (engine.starts_with(library)) return "transformers";
  }
  for (const char* spelling : {"llama.cpp", "llamacpp", "llama_cpp", "llama-cpp"}) {
    if (engine.starts_with(spelling)) return "llama.cpp";
  }
  return engine == "hf" || engine == "bnb" ? "transformers" : engine;
}

std::string canonical_precision(std::string_view name, std::string_view engine) {
  std::string precision = upper(trim(name));
  if (precision == "F16") return kFp16;
  if (precision == "AWQ" || precision == "GPTQ") return precision + "_INT4";
  if (precision == "INT8_DEFAULT") return "INT8";
  return precision == "FP8" && engine == "transformers" ? "FP8_WO" : precision;
}

std::optional<std::string> engine_of_precision(std::string_view name) {
  const std::string precision = canonical_precision(name, "transformers");
  if (precision == "FP4") return "transformers";
  const auto known = find_precision(precision);
  if (!known || known->family == PrecisionFamily::unquantized) return std::nullopt;
  return known->family == PrecisionFamily::gguf ? "llama.cpp" : "transformers";
}

}  // namespace ecocompute
