#include "render/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "render/line_breaks.hpp"

namespace ecocompute {
namespace {

constexpr std::string_view kSpinnerFrames = "|/-\\";
constexpr std::size_t kNarrowestWithBar = 60;
constexpr std::size_t kLongestBar = 30;

/// A forecast that has run out says nothing any more.
std::optional<std::string> time_left_text(const Status& status) {
  constexpr double kYearS = 365.0 * 24 * 3600;
  const double seconds = status.seconds_left.value_or(0);
  if (seconds > 0 && seconds < kYearS) return format_duration(std::max(1.0, seconds)) + " left";
  return std::nullopt;
}

std::string filled_bar(double share, std::size_t length) {
  std::string bar(static_cast<std::size_t>(share * static_cast<double>(length)), '=');
  if (bar.size() < length) bar += '>';
  bar.resize(length, ' ');
  return bar;
}

}  // namespace

std::string progress_bar(const Status& status, double seconds_spent, std::size_t frame,
                         const Terminal& terminal) {
  // Some terminals start a new line as soon as their last column is written.
  const std::size_t width = terminal.columns - 1;
  const auto left = time_left_text(status);
  std::string gauge = fmt::format(" {} ", kSpinnerFrames[frame % kSpinnerFrames.size()]);
  if (status.share_done && std::isfinite(*status.share_done)) {
    const double share = std::clamp(*status.share_done, 0.0, 1.0);
    if (terminal.columns >= kNarrowestWithBar)
      gauge += "[" + filled_bar(share, std::min(kLongestBar, terminal.columns / 7)) + "] ";
    gauge += fmt::format("{:.0f}%{}  ", std::floor(100 * share), left ? ", " + *left : "");
  } else if (left) {
    gauge += *left + "  ";
  } else if (seconds_spent >= 1) {
    gauge += format_duration(seconds_spent) + " so far  ";
  }
  gauge = cut_to_width(gauge, width);
  return toned(gauge, Tone::strong, terminal) +
         cut_to_width(status.activity, width - text_width(gauge));
}

std::string progress_sentence(const Status& status, double seconds_spent) {
  if (const auto left = time_left_text(status)) return status.activity + "; about " + *left;
  if (seconds_spent < 1) return status.activity;
  return fmt::format("{}; {} so far", status.activity, format_duration(seconds_spent));
}

}  // namespace ecocompute
