#include "sensor/host_load.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "base/file/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// The CPU ticks of a process and of its children, living or waited for. proc(5) describes the
/// files.
double ticks_of_tree(pid_t pid) {
  const fs::path folder = "/proc/" + std::to_string(pid);
  std::string line;
  std::getline(std::ifstream(folder / "stat"), line, '\0');
  // The name may hold spaces, so fields count from its closing bracket.
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t first_time = 11;
  double ticks = 0;
  for (std::size_t i = first_time; i < std::min(first_time + 4, fields.size()); ++i) {
    ticks += parse_number(fields[i]).value_or(0);
  }
  std::error_code ended;
  for (fs::directory_iterator thread(folder / "task", ended); thread != fs::directory_iterator();
       thread.increment(ended)) {
    std::ifstream children(thread->path() / "children");
    for (pid_t child = 0; children >> child;) ticks += ticks_of_tree(child);
  }
  return ticks;
}

}  // namespace

CpuTicks read_cpu_ticks() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  CpuTicks ticks{.ours = ticks_of_tree(::getpid())};
  std::ifstream stat("/proc/stat");
  for (std::string line; std::getline(stat, line) && line.starts_with("cpu");) {
    const std::vector<std::string> fields = split(line, ' ');
    const auto cpu = parse_number(fields[0].substr(3));
    if (!cpu || !CPU_ISSET(static_cast<std::size_t>(*cpu), &allowed)) continue;
    // user, nice, system, idle, iowait, irq, softirq and steal.
    for (std::size_t i = 1; i < std::min<std::size_t>(9, fields.size()); ++i) {
      const double spent = parse_number(fields[i]).value_or(0);
      ticks.total += spent;
      if (i != 4 && i != 5) ticks.busy += spent;
    }
  }
  return ticks;
}

std::optional<HostLoad> host_load_between(const CpuTicks& start, const CpuTicks& end) {
  const double total = end.total - start.total;
  if (total < 40) return std::nullopt;
  const auto percent = [&](double ticks) {
    return rounded(std::clamp(100 * ticks / total, 0.0, 100.0), 1);
  };
  const double busy = end.busy - start.busy;
  return HostLoad{percent(busy), percent(busy - (end.ours - start.ours))};
}

}  // namespace ecocompute
