#include "load/request_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/csv/csv_writer.hpp"
#include "base/error.hpp"
#include "base/file/descriptor.hpp"

namespace ecocompute {
namespace {

/// A busy host may pause a server for less.
constexpr double kShortestHangS = 0.5;
/// Requests that end within this time are remembered as one, so that memory does not grow with
/// them.
constexpr double kEndTimeResolutionS = 0.05;

}  // namespace

void HungRequests::add_success(double sent_s, double ended_s) {
  durations_.add(1e3 * (ended_s - sent_s));
  latest_sent_s_ = std::max(latest_sent_s_, sent_s);
  if (!level_.concurrency) return;
  const auto moment = [](double t_s) { return std::floor(t_s / kEndTimeResolutionS); };
  if (successes_.empty() || moment(successes_.back().ended_s) != moment(ended_s)) {
    successes_.emplace_back();
  }
  successes_.back() = {std::max(successes_.back().sent_s, sent_s), ended_s};
}

void HungRequests::add_silence(const Silence& silence, bool unbroken) {
  // In an open loop a late request is still served, and its wait is in the latencies.
  if (silence.seconds() < kShortestHangS || (!unbroken && !level_.concurrency)) return;
  (unbroken ? unbroken_ : broken_).push_back(silence);
}

double HungRequests::seconds_past_its_turn(const Silence& silence) const {
  double turn_s = silence.from_s;
  for (const Success& other : successes_) {
    if (other.ended_s >= silence.to_s) break;
    if (other.sent_s > silence.from_s) return silence.seconds();
    turn_s = std::max(turn_s, other.ended_s);
  }
  return silence.to_s - turn_s;
}

double HungRequests::missing_share() const {
  const double longest_wait_s =
      (lengths_vary_ ? 3 : 1.5) *
      latency_percentile({durations_.sketch()}, lengths_vary_ ? 90 : 50).value_or(HUGE_VAL) / 1e3;
  const auto is_too_long = [&](const Silence& silence) {
    return silence.seconds() > longest_wait_s && seconds_past_its_turn(silence) > longest_wait_s;
  };
  // A server that served a later request from start to end meanwhile has lost this one.
  const auto was_overtaken = [&](const Silence& silence) {
    return silence.from_s < latest_sent_s_;
  };
  if (!level_.concurrency) {
    const auto lost = std::ranges::count_if(unbroken_, [&](const Silence& silence) {
      return times_.holds(silence.from_s) && was_overtaken(silence);
    });
    return std::min(1.0, static_cast<double>(lost) / (level_.amount() * times_.window_s()));
  }
  const auto in_window_s = [&](const Silence& silence) {
    return std::max(
        0.0, std::min(silence.to_s, times_.closes_s) - std::max(silence.from_s, times_.opens_s));
  };
  double missing_s = 0;
  for (const Silence& silence : broken_) {
    if (is_too_long(silence)) missing_s += in_window_s(silence);
  }
  for (const Silence& silence : unbroken_) {
    if (is_too_long(silence) || was_overtaken(silence)) missing_s += in_window_s(silence);
  }
  return missing_s / (level_.amount() * times_.window_s());
}

namespace {

using Fate = RequestRecord::Fate;

constexpr std::size_t kMostCauses = 5;
constexpr int kWaitsThatShowTurns = 5;
constexpr double kQuickRefusalS = 0.5;
constexpr std::array kFateNames{"ok", "failed", "too_long", "unfinished"};

}  // namespace

RequestLog::RequestLog(const Plan& plan, const LoadLevel& level, const LevelTimes& times,
                       const fs::path& file, double start_s)
    : plan_(plan),
      times_(times),
      path_(file),
      start_s_(start_s),
      hung_(level, times, plan.workload.has_value()) {
  fs::create_directories(file.parent_path());
  file_.open(file);
  file_ << "request,phase,status,scheduled_s,sent_s,first_token_s,last_token_s,ended_s,"
           "asked_prompt_tokens,asked_tokens,prompt_tokens,output_tokens,cached_tokens,ttft_ms,"
           "tpot_ms,met_limits,workload_line,error\n";
}

void RequestLog::add(const RequestRecord& request) {
  count_tokens(request);
  const Latency latency = judge(request);
  if (times_.holds(request.due_s)) count_request(request, latency);
  write_row(request, latency);
  if (request.fate == Fate::ok) hung_.add_success(*request.sent_s, request.ended_s);
  if (request.sent_s)
    hung_.add_silence(request.longest_silence, request.fate == Fate::unfinished &&
                                                   request.longest_silence.to_s == request.ended_s);
}

double RequestLog::tokens_per_unit() const {
  return good_units_ > 0 ? good_tokens_ / good_units_ : 1;
}

RequestLog::Latency RequestLog::judge(const RequestRecord& request) const {
  const CompletionStream& stream = request.stream;
  Latency latency{.tokens = stream.credible_tokens(request.asked->tokens)
                                .value_or(std::llround(static_cast<double>(stream.units()) *
                                                       tokens_per_unit()))};
  // A quick refusal's wait is no latency, and would flatter the percentiles.
  if (stream.first_s || request.fate == Fate::unfinished ||
      request.ended_s - request.due_s >= kQuickRefusalS)
    latency.ttft_ms = 1e3 * (stream.first_s.value_or(request.ended_s) - request.due_s);
  latency.untimed = stream.came_in_bursts();
  if (stream.first_s && latency.tokens > 1 && !latency.untimed) {
    latency.tpot_ms =
        1e3 * (*stream.last_s - *stream.first_s) / static_cast<double>(latency.tokens - 1);
  }
  // One that merely outlasts the drain of a server with room is judged by what it showed.
  const bool still_streaming = request.fate == Fate::unfinished && !outcome_.traffic.saturated &&
                               stream.last_s > (times_.closes_s + times_.ends_s) / 2;
  if (request.fate != Fate::ok && !still_streaming) return latency;
  if (latency.untimed && plan_.max_tpot_ms) return latency;
  if (latency.tpot_ms > plan_.max_tpot_ms.value_or(HUGE_VAL)) return latency;
  const double most_ms = plan_.max_ttft_ms.value_or(HUGE_VAL);
  latency.met = latency.ttft_ms <= most_ms;
  latency.missed_by_lag = !latency.met && 1e3 * (*stream.first_s - *request.sent_s) <= most_ms;
  return latency;
}

void RequestLog::count_tokens(const RequestRecord& request) {
  const CompletionStream& stream = request.stream;
  const auto inside = static_cast<double>(request.units_in_window);
  if (const auto tokens = stream.credible_tokens(request.asked->tokens); !tokens) {
    uncounted_units_ += inside;
  } else if (inside > 0) {
    tokens_ += inside * static_cast<double>(*tokens) / static_cast<double>(stream.units());
  }
  if (inside > 0) outcome_.drafted_tokens += stream.drafted_tokens;
  if (request.fate == Fate::too_long) return;
  Asked& asked = times_.holds(request.due_s) ? in_window_ : in_ramp_;
  ++asked.requests;
  asked.tokens += request.asked->tokens;
  if (request.fate == Fate::unfinished) {
    const auto left = static_cast<int>(request.asked->tokens - stream.units());
    outcome_.tokens_cancelled = std::max({outcome_.tokens_cancelled, left, 1});
  }
  if (stream.fault && stream.fault->kind == CompletionFault::Kind::too_few && ++short_ == 1)
    outcome_.mostly_short = request.error;
  if (request.fate != Fate::ok) return;
  if (!stream.came_in_bursts()) {
    waited_ += request.sent_s < last_token_s_ ? 1 : 0;
    overlapped_ += stream.first_s < last_token_s_ ? 1 : 0;
    last_token_s_ = stream.last_s.value();
  }
  ++good_;
  good_tokens_asked_ += request.asked->tokens;
  good_tokens_ += static_cast<double>(stream.tokens.value());
  good_units_ += static_cast<double>(stream.units());
  good_prompt_tokens_ +=
      static_cast<double>(stream.prompt_tokens.value_or(request.asked->prompt_tokens));
  good_cached_tokens_ += static_cast<double>(stream.cached_tokens);
}

void RequestLog::count_request(const RequestRecord& request, const Latency& latency) {
  Traffic& traffic = outcome_.traffic;
  ++traffic.requests;
  traffic.met += latency.met ? 1 : 0;
  traffic.missed_by_lag += latency.missed_by_lag ? 1 : 0;
  traffic.too_long += request.fate == Fate::too_long ? 1 : 0;
  traffic.unfinished += request.fate == Fate::unfinished ? 1 : 0;
  if (request.fate == Fate::failed) {
    ++traffic.failed;
    const std::string& cause = request.error.value();
    if (traffic.failures.size() < kMostCauses || traffic.failures.contains(cause))
      ++traffic.failures[cause];
  }
  untimed_ += latency.untimed ? 1 : 0;
  if (latency.ttft_ms) ttft_.add(*latency.ttft_ms);
  if (latency.tpot_ms) tpot_.add(*latency.tpot_ms);
  if (request.sent_s) lag_.add(1e3 * (*request.sent_s - request.due_s));
}

void RequestLog::write_row(const RequestRecord& request, const Latency& latency) {
  const auto time = [&](std::optional<double> t_s) {
    return t_s ? fmt::format("{:.6f}", start_s_ + *t_s) : "";
  };
  const auto ms = [](std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "";
  };
  const CompletionStream& stream = request.stream;
  const WorkloadRow& asked = *request.asked;
  file_ << fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},", request.number,
                       times_.holds(request.due_s) ? "window" : "ramp",
                       kFateNames.at(static_cast<std::size_t>(request.fate)), time(request.due_s),
                       time(request.sent_s), time(stream.first_s), time(stream.last_s),
                       time(request.ended_s), asked.prompt_tokens, asked.tokens,
                       stream.prompt_tokens ? std::to_string(*stream.prompt_tokens) : "",
                       latency.tokens, stream.cached_tokens, ms(latency.ttft_ms),
                       ms(latency.tpot_ms), latency.met,
                       asked.place > 0 ? std::to_string(asked.place) : "")
        << (request.error ? csv_line({Json(*request.error)}) : "\n");
}

LevelOutcome RequestLog::finish() {
  file_.close();
  if (!file_) {
    throw unreadable_input(fmt::format("cannot write {}: {}", path_.string(), system_message()),
                           "Check the folder's permissions and the free space.");
  }
  outcome_.tokens = std::llround(tokens_ + (uncounted_units_ * tokens_per_unit()));
  Traffic& traffic = outcome_.traffic;
  // By what all were asked for, since those that finish under overload are the short ones.
  const Asked& asked = in_window_.requests > 0 ? in_window_ : in_ramp_;
  if (asked.requests > 0) traffic.mean_output_tokens = asked.tokens / asked.requests;
  outcome_.counted_chunks = uncounted_units_ > 0 && good_ == 0;
  outcome_.in_turns = waited_ >= kWaitsThatShowTurns && overlapped_ == 0;
  if (short_ <= good_) outcome_.mostly_short.reset();
  if (good_ > 0) {
    outcome_.length_share = good_tokens_ / good_tokens_asked_;
    traffic.mean_output_tokens *= outcome_.length_share;
    traffic.cached_share = std::min(1.0, good_cached_tokens_ / std::max(1.0, good_prompt_tokens_));
    outcome_.prompt_tokens =
        std::max(1, static_cast<int>(std::lround(good_prompt_tokens_ / good_)));
  }
  traffic.ttft = ttft_.sketch();
  outcome_.untimed_share = untimed_ / std::max(1.0, static_cast<double>(traffic.requests));
  // Where most replies were held back, the few that seemed to flow only did so by chance.
  if (outcome_.untimed_share <= 0.5) traffic.tpot = tpot_.sketch();
  if (!traffic.saturated) traffic.hung_share = rounded(hung_.missing_share(), 4);
  traffic.lag_ms = latency_percentiles({lag_.sketch()});
  return outcome_;
}

double RequestLog::requests_in(double units) const {
  return units * tokens_per_unit() / std::max(1.0, outcome_.traffic.mean_output_tokens);
}

}  // namespace ecocompute
