#include "load/level_driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <deque>
#include <list>

#include "analysis/backlog.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "engine/server/server_runner.hpp"
#include "load/stream_client.hpp"

namespace ecocompute {
namespace {

using SteadyTime = std::chrono::steady_clock::time_point;
using LevelPhase = LevelDriver::LevelPhase;

/// The longest that the loop sleeps.
constexpr double kTickS = 0.02;
/// A busy host wakes a thread some milliseconds late. Later than this, the client is behind.
constexpr double kBehindS = 0.05;
/// A closed loop would spin on a server that refuses at once.
constexpr double kPauseS = 0.05;
/// The most requests that are sent before the replies are read again.
constexpr int kMostSentAtOnce = 8;
/// A client that still has requests to send this long after its level's end will not catch up.
constexpr double kHopelesslyLateS = 10;
constexpr std::size_t kLongestCause = 300;

SteadyTime after(SteadyTime start, double seconds) {
  return start + std::chrono::ceil<SteadyTime::duration>(Seconds(seconds));
}

double thread_cpu_s() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

std::string make_request_body(const ServerEndpoint& endpoint, const WorkloadRow& row) {
  return to_line(endpoint.request(make_prompt(row, endpoint.reads_bytes), row.tokens));
}

ExpectedCompletion expected_from(const ServerEndpoint& endpoint, const WorkloadRow& row) {
  return {.tokens = row.tokens,
          .prompt_tokens = row.text.empty() ? std::optional(row.prompt_tokens) : std::nullopt,
          .context = endpoint.cuts_prompts ? endpoint.context : std::nullopt,
          .may_stop_early = endpoint.may_stop_early};
}

/// Makes an error fit to be saved and shown: one short line, with no secrets.
std::string cause_from(const std::string& error) {
  return one_line(without_secrets(error).substr(0, kLongestCause));
}

class LevelLoop {
 public:
  LevelLoop(const Plan& plan, const Target& target, const LoadLevel& level,
            const RequestSource& source, RequestLog log, SteadyTime start,
            const std::atomic<LevelPhase>& phase)
      : endpoint_(target.endpoint),
        closed_loop_(level.concurrency.has_value()),
        most_ttft_s_(plan.max_ttft_ms.value_or(0) / 1e3),
        context_(std::min(plan.context_length, endpoint_.context.value_or(plan.context_length))),
        source_(source),
        times_(source.times()),
        log_(std::move(log)),
        start_(start),
        phase_(phase),
        backlog_(times_.window_s()),
        client_(std::in_place, target.peer, endpoint_.key) {}

  LevelOutcome run(const std::stop_token& stop) {
    while ((phase_ != LevelPhase::after || next_s_ < HUGE_VAL) && !stop.stop_requested()) step();
    const double cpu_percent = 100 * thread_cpu_s() / now();
    const bool saturated = !closed_loop_ && backlog_.grew();
    if (saturated) log_.set_saturated();
    while (!saturated && is_draining() && !stop.stop_requested()) step();
    client_.reset();
    for (InFlightRequest& flight : flights_) flight.end(RequestRecord::Fate::unfinished);
    settle();
    LevelOutcome outcome = log_.finish();
    if (const auto tokens_per_s = backlog_.crowded_tokens_per_s(); tokens_per_s && !closed_loop_)
      outcome.traffic.crowded_rate = rounded(log_.requests_in(*tokens_per_s), 4);
    outcome.traffic.stalled_share = rounded(behind_s_ / times_.window_s(), 4);
    outcome.traffic.client_cpu_percent = rounded(cpu_percent, 1);
    return outcome;
  }

 private:
  struct InFlightRequest : ReplySink, RequestRecord {
    explicit InFlightRequest(LevelLoop& owner) : loop(owner) {}

    void on_body(unsigned status, std::string_view bytes) override {
      const double t_s = loop.now();
      take(stream.add(status, bytes, t_s), t_s);
    }

    /// A late read adds to the time to first token in full, and is spread over the later ones.
    bool is_urgent() const override { return !stream.first_s; }

    void on_end(unsigned status, const std::string& fault) override {
      const double t_s = loop.now();
      take(stream.finish(status, fault, t_s, expected_from(loop.endpoint_, *asked)), t_s);
      if (stream.fault) error = cause_from(stream.fault->cause);
      end(error ? Fate::failed : Fate::ok);
    }

    void take(std::int64_t units, double t_s) {
      if (units == 0) return;
      end_silence(t_s);
      if (loop.phase_ == LevelPhase::window) units_in_window += units;
      loop.backlog_.add_tokens(t_s - loop.times_.opens_s, units);
    }

    void end_silence(double t_s) {
      if (t_s - heard_s > longest_silence.seconds()) longest_silence = {heard_s, t_s};
      heard_s = t_s;
    }

    void end(Fate how) {
      fate = how;
      ended_s = loop.now();
      if (sent_s) end_silence(ended_s);
      loop.ended_.push_back(place);
    }

    LevelLoop& loop;
    /// When it was sent, or last gave a token.
    double heard_s = 0;
    std::list<InFlightRequest>::iterator place;
  };

  double now() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }

  /// Past the drain's end, only for a request that may yet meet the limit on its first token.
  bool is_draining() const {
    const double now_s = now();
    return std::ranges::any_of(flights_, [&](const InFlightRequest& flight) {
      return now_s < times_.ends_s ||
             (!flight.stream.first_s && now_s < flight.due_s + most_ttft_s_);
    });
  }

  /// The schedule is given up, and the whole window counts as stalled, which withholds its result.
  void give_up_if_hopeless() {
    if (next_s_ == HUGE_VAL || now() < times_.ends_s + kHopelesslyLateS) return;
    next_s_ = HUGE_VAL;
    behind_s_ = times_.window_s();
    behind_until_s_ = HUGE_VAL;
  }

  void step() {
    give_up_if_hopeless();
    for (; !paused_.empty() && paused_.front() <= now(); paused_.pop_front()) {
      if (now() < times_.closes_s) successors_.push_back(now());
    }
    for (int sent = 0; sent < kMostSentAtOnce; ++sent) {
      if (next_s_ <= now()) {
        send(std::exchange(next_s_, source_.next_time()));
      } else if (!successors_.empty()) {
        send(successors_.front());
        successors_.pop_front();
      } else {
        break;
      }
    }
    if (next_s_ > now() && successors_.empty()) prepare();
    const double before_s = now();
    // On a grid, so that the timer seldom needs setting.
    const double tick_s = (std::floor(before_s / kTickS) + 1) * kTickS;
    const bool has_work = !successors_.empty() || !ended_.empty();
    const double wake_s = has_work ? 0 : std::min(next_s_, tick_s);
    client_->poll(after(start_, wake_s));
    settle();
    note_delay(std::max(before_s, wake_s), now());
  }

  /// Makes the next request's body, ahead of time if possible, since a long prompt takes
  /// milliseconds.
  void prepare() {
    if (upcoming_ != nullptr) return;
    upcoming_ = &source_.next_request();
    body_ = upcoming_->prompt_tokens + upcoming_->tokens > context_
                ? ""
                : make_request_body(endpoint_, *upcoming_);
  }

  void send(double due_s) {
    prepare();
    InFlightRequest& flight = flights_.emplace_back(*this);
    flight.place = std::prev(flights_.end());
    flight.number = ++requests_;
    flight.asked = std::exchange(upcoming_, nullptr);
    flight.due_s = due_s;
    backlog_.change(now() - times_.opens_s, 1);
    if (body_.empty()) {
      flight.error = fmt::format("{} tokens do not fit a context of {}",
                                 flight.asked->prompt_tokens + flight.asked->tokens, context_);
      flight.end(RequestRecord::Fate::too_long);
      return;
    }
    client_->post(body_, flight);
    flight.heard_s = flight.sent_s.emplace(now());
    note_delay(due_s, flight.heard_s);
  }

  void settle() {
    for (const auto flight : ended_) {
      backlog_.change(flight->ended_s - times_.opens_s, -1);
      if (closed_loop_ && flight->ended_s < times_.closes_s) {
        const bool ok = flight->fate == RequestRecord::Fate::ok;
        (ok ? successors_ : paused_).push_back(flight->ended_s + (ok ? 0 : kPauseS));
      }
      log_.add(*flight);
      flights_.erase(flight);
    }
    ended_.clear();
  }

  void note_delay(double from_s, double to_s) {
    if (to_s - from_s <= kBehindS) return;
    const double start_s = std::max({from_s, behind_until_s_, times_.opens_s});
    behind_s_ += std::max(0.0, std::min(to_s, times_.closes_s) - start_s);
    behind_until_s_ = std::max(behind_until_s_, to_s);
  }

  const ServerEndpoint& endpoint_;
  bool closed_loop_;
  double most_ttft_s_;
  int context_;
  RequestSource source_;
  LevelTimes times_;
  RequestLog log_;
  SteadyTime start_;
  const std::atomic<LevelPhase>& phase_;
  Backlog backlog_;
  double next_s_ = source_.next_time();
  /// In a closed loop, the ends that no request has followed yet.
  std::deque<double> successors_;
  /// The same after a failure, as the times until which they wait.
  std::deque<double> paused_;
  const WorkloadRow* upcoming_ = nullptr;
  /// The body of that request; empty if it cannot fit the context.
  std::string body_;
  std::int64_t requests_ = 0;
  std::list<InFlightRequest> flights_;
  std::vector<std::list<InFlightRequest>::iterator> ended_;
  double behind_s_ = 0;
  double behind_until_s_ = 0;
  std::optional<StreamClient> client_;
};

struct LoneReply : ReplySink {
  void on_body(unsigned status, std::string_view bytes) override { stream.add(status, bytes, 0); }
  void on_end(unsigned status, const std::string& fault) override {
    stream.finish(status, fault, 0, expected);
    ended = true;
  }

  ExpectedCompletion expected;
  CompletionStream stream;
  bool ended = false;
};

}  // namespace

LevelDriver::LevelDriver(const Plan& plan, const Target& target, const LoadLevel& level,
                         const RequestSource& source, const fs::path& file, double start_s) {
  auto loop = std::make_unique<LevelLoop>(plan, target, level, source,
                                          RequestLog(plan, level, source.times(), file, start_s),
                                          start_, phase_);
  std::packaged_task<LevelOutcome(std::stop_token)> task(
      [loop = std::move(loop)](const std::stop_token& stop) { return loop->run(stop); });
  outcome_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

std::optional<LevelOutcome> LevelDriver::outcome_within(double seconds) {
  if (outcome_.wait_for(Seconds(seconds)) != std::future_status::ready) return std::nullopt;
  return outcome_.get();
}

std::optional<CompletionFault> send_lone_request(const Target& target, const WorkloadRow& request,
                                                 double timeout_s, const Env& env) {
  LoneReply reply;
  reply.expected = expected_from(target.endpoint, request);
  StreamClient client(target.peer, target.endpoint.key);
  client.post(make_request_body(target.endpoint, request), reply);
  const Stopwatch watch(env.clock());
  for (double watched_s = 0; !reply.ended;) {
    client.poll(after(std::chrono::steady_clock::now(), kTickS));
    if (watch.seconds() < watched_s + kTickS) continue;
    watched_s = watch.seconds();
    env.throw_if_stopped();
    target.endpoint.watch();
    if (watched_s > timeout_s) {
      return CompletionFault{CompletionFault::Kind::broken_off,
                             fmt::format("it did not answer within {:g} s", timeout_s)};
    }
  }
  if (auto& fault = reply.stream.fault) fault->cause = cause_from(fault->cause);
  return reply.stream.fault;
}

}  // namespace ecocompute
