// streams serve PORT: a mock with known timing. A reply's first token comes 50 ms after its
// request, and then one every 10 ms. streams ask PORT STREAMS RATE TOKENS SECONDS: the least that a
// client can do, which is the limit of any. It parses nothing, keeps STREAMS in flight or else
// starts RATE a second, and prints the median and the 99th percentile of the time to first token in
// ms, and the requests that it sent.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <deque>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr double kFirstS = 0.05;
constexpr double kNextS = 0.01;
constexpr int kMostDescriptors = 65536;
constexpr std::string_view kLastChunk = "0\r\n\r\n";

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Poller {
 public:
  Poller() { watch(timer_); }

  void watch(int fd) const {
    const int on = 1;
    ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
    ::epoll_ctl(events_, EPOLL_CTL_ADD, fd, &event);
  }

  void wait(double until, const auto& on_readable) {
    const bool may_sleep = until > now();
    if (may_sleep && until != set_) {
      const itimerspec when{.it_value = {static_cast<time_t>(set_ = until),
                                         static_cast<long>(1e9 * (until - std::floor(until)))}};
      ::timerfd_settime(timer_, TFD_TIMER_ABSTIME, &when, nullptr);
    }
    std::array<epoll_event, 32> ready{};
    const int count = ::epoll_wait(events_, ready.data(), ready.size(), may_sleep ? -1 : 0);
    for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
      if (event.data.fd != timer_) on_readable(event.data.fd);
    }
  }

 private:
  int events_ = ::epoll_create1(0);
  int timer_ = ::timerfd_create(CLOCK_MONOTONIC, 0);
  double set_ = 0;
};

std::string_view receive(int fd) {
  static std::array<char, 65536> buffer;
  return {buffer.data(), static_cast<std::size_t>(
                             std::max<ssize_t>(0, ::recv(fd, buffer.data(), buffer.size(), 0)))};
}

void send_all(int fd, std::string_view bytes) {
  ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::string chunk(const std::string& data) {
  std::array<char, 16> size{};
  std::snprintf(size.data(), size.size(), "%zx\r\n", data.size() + 8);
  return size.data() + ("data: " + data) + "\n\n\r\n";
}

long number_after(const std::string& text, std::string_view key) {
  const std::size_t at = text.find(key);
  return at == std::string::npos ? 0 : std::strtol(text.c_str() + at + key.size(), nullptr, 10);
}

class Mock {
 public:
  explicit Mock(const sockaddr_in& address) {
    if (::bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      ::_exit(1);
    ::listen(listener_, 4096);
    poller_.watch(listener_);
  }

  [[noreturn]] void run() {
    while (true) {
      // First tokens go first, so that the mock's own lateness is the least where it is measured.
      for (auto* due : {&firsts_, &nexts_}) {
        for (int i = 0; i < 16 && !due->empty() && due->front().at <= now(); ++i) {
          send_token(due->front());
          due->pop_front();
        }
      }
      const auto soonest = [](const auto& due) { return due.empty() ? now() + 1 : due.front().at; };
      poller_.wait(std::min(soonest(firsts_), soonest(nexts_)), [&](int fd) {
        fd == listener_ ? poller_.watch(::accept(listener_, nullptr, nullptr)) : read_request(fd);
      });
    }
  }

 private:
  struct Due {
    double at;
    int fd;
    long closings;
    long made;
    long wanted;
  };

  void read_request(int fd) {
    const std::string_view bytes = receive(fd);
    const double at = now();
    std::string& text = unread_.at(fd).append(bytes);
    if (bytes.empty()) {
      ::close(fd);
      ++closings_[fd];
      return text.clear();
    }
    const std::size_t head = text.find("\r\n\r\n");
    if (head == std::string::npos ||
        std::ssize(text) < static_cast<long>(head) + 4 + number_after(text, "ength:"))
      return;
    if (text.starts_with("POST /v1/completions")) {
      firsts_.push_back(
          {at + kFirstS, fd, closings_[fd], 0, number_after(text, "\"max_tokens\":")});
    } else {
      send_all(fd, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
    }
    text.clear();
  }

  void send_token(Due due) {
    static const std::string token = chunk(
        R"({"id":"cmpl-0123456789abcdef","object":"text_completion","created":1700000000,"model":"mock",)"
        R"("choices":[{"index":0,"text":" word","logprobs":null,"finish_reason":null}],"usage":null})");
    if (due.closings != closings_[due.fd]) return;
    std::string bytes = token;
    if (due.made++ == 0) {
      bytes.insert(0,
                   "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: "
                   "chunked\r\n\r\n");
    }
    if (due.made >= due.wanted) {
      bytes += chunk(R"({"choices":[],"usage":{"prompt_tokens":32,"completion_tokens":)" +
                     std::to_string(due.made) + "}}") +
               chunk("[DONE]") + std::string(kLastChunk);
    } else {
      due.at = now() + kNextS;
      nexts_.push_back(due);
    }
    send_all(due.fd, bytes);
  }

  int listener_ = ::socket(AF_INET, SOCK_STREAM, 0);
  Poller poller_;
  std::deque<Due> firsts_, nexts_;
  std::vector<std::string> unread_{kMostDescriptors};
  std::vector<long> closings_ = std::vector<long>(kMostDescriptors);
};

void ask(const sockaddr_in& address, int streams, double rate, int tokens, double seconds) {
  const std::string body = R"({"max_tokens":)" + std::to_string(tokens) + "}";
  const std::string request =
      "POST /v1/completions HTTP/1.1\r\nContent-Length: " + std::to_string(body.size()) +
      "\r\n\r\n" + body;
  Poller poller;
  std::vector<double> due_at(kMostDescriptors), ms;
  std::vector<int> idle;
  long in_flight = 0;
  const auto post = [&](double due) {
    if (idle.empty()) {
      poller.watch(idle.emplace_back(::socket(AF_INET, SOCK_STREAM, 0)));
      if (::connect(idle.back(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        ::_exit(1);
    }
    due_at.at(idle.back()) = due;
    send_all(idle.back(), request);
    idle.pop_back();
    ++in_flight;
  };
  std::mt19937 random{std::random_device()()};
  const double end = now() + seconds;
  int begun = 0;
  for (double next = now(); now() < end || in_flight > 0;) {
    while (next <= now() && next < end) {
      post(next);
      next += streams == 0        ? std::exponential_distribution(rate)(random)
              : ++begun < streams ? seconds / 10 / streams
                                  : HUGE_VAL;
    }
    poller.wait(next < end ? next : end + 1, [&](int fd) {
      const std::string_view bytes = receive(fd);
      if (bytes.empty()) ::_exit(1);
      if (due_at[fd] > 0) ms.push_back(1e3 * (now() - std::exchange(due_at[fd], 0)));
      if (!bytes.ends_with(kLastChunk)) return;
      idle.push_back(fd);
      --in_flight;
      if (streams > 0 && now() < end) post(now());
    });
  }
  const std::size_t sent = ms.size();
  // Like ours, it leaves out a ramp.
  ms.erase(ms.begin(), ms.begin() + (std::ssize(ms) / 5));
  std::ranges::sort(ms);
  std::printf("%f %f %zu\n", ms[ms.size() / 2], ms[ms.size() * 99 / 100], sent);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, kMostDescriptors);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const sockaddr_in address{AF_INET, htons(std::stoi(words.at(1))), {htonl(INADDR_LOOPBACK)}};
  if (words[0] == "serve") Mock(address).run();
  ask(address, std::stoi(words.at(2)), std::stod(words.at(3)), std::stoi(words.at(4)),
      std::stod(words.at(5)));
}
