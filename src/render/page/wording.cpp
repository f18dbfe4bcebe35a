#include "render/page/wording.hpp"

#include <fmt/format.h>

#include <cmath>

#include "render/table.hpp"

namespace ecocompute::page {
namespace {

std::string with_sign(double percent) {
  const double size = std::abs(percent);
  const char* sign = percent < 0 ? "−" : "+";
  if (size >= 1e6) return fmt::format("{}{:.2g}", sign, size);
  return fmt::format("{}{:.{}f}", sign, size, size < 99.95 ? 1 : 0);
}

}  // namespace

std::string percent_text(double percent) { return with_sign(percent) + "%"; }

std::string interval_text(const Interval& percent) {
  return with_sign(percent.low) + " to " + with_sign(percent.high);
}

std::string change_text(double percent, const std::optional<Interval>& interval) {
  return percent_text(percent) + (interval ? " (" + interval_text(*interval) + ")" : "");
}

std::string size_text(double params_b) {
  return fmt::format("{:.{}g}B", params_b, params_b < 9.95 ? 2 : (params_b < 999.5 ? 3 : 5));
}

std::string figure_text(std::optional<double> value, int digits) {
  if (!value || !std::isfinite(*value)) return "";
  return std::abs(*value) < 1e9 ? format_figure(*value, digits) : fmt::format("{:.3g}", *value);
}

std::string count_text(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string dotted(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) {
    if (!part.empty()) text += (text.empty() ? "" : " · ") + part;
  }
  return text;
}

}  // namespace ecocompute::page
