#include "derive/recut_window.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {

Moment Moment::parse(std::string_view text) {
  constexpr std::array phases{"trace_start",   "load_start",  "model_ready",   "warmup_end",
                              "measure_start", "measure_end", "quality_start", "quality_end",
                              "work_end",      "trace_end"};
  if (const auto seconds = parse_number(text)) return {"trace_start", *seconds};
  const std::string name = lower(trim(text));
  for (const std::string_view phase : phases) {
    if (!replace_all(name, "-", "_").starts_with(phase)) continue;
    std::string_view rest = std::string_view(name).substr(phase.size());
    if (rest.starts_with("_s")) rest.remove_prefix(2);
    if (rest.empty()) return {std::string(phase)};
    const auto offset = parse_number(rest);
    if (offset && (rest[0] == '+' || rest[0] == '-')) return {std::string(phase), *offset};
  }
  throw usage_error(fmt::format("'{}' is no moment of a run", excerpt(text)),
                    fmt::format("Give one of {}, with +SECONDS or -SECONDS if you like.",
                                fmt::join(phases, ", ")));
}

std::string Moment::text() const {
  return offset_s == 0 ? phase : fmt::format("{}{:+}", phase, offset_s);
}

const char* RecutWindow::name() const {
  if (*this == generation()) return "generation";
  return *this == whole_process() ? "whole-process" : "custom";
}

}  // namespace ecocompute
