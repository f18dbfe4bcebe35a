#include "threads.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>
#include <thread>

namespace llama_worker {
namespace {

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

int physical_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string name = "cpu" + std::to_string(cpu);
    const auto siblings =
        first_line("/sys/devices/system/cpu/" + name + "/topology/thread_siblings_list");
    cores.insert(siblings.empty() ? name : siblings);
  }
  return static_cast<int>(cores.size());
}

/// Whole cores under cgroups 2 or 1; 0 without a quota.
long quota_in_cores() {
  std::string quota;
  std::string period;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    quota = first_line("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    period = first_line("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  }
  const long quota_us = std::strtol(quota.c_str(), nullptr, 10);
  const long period_us = std::strtol(period.c_str(), nullptr, 10);
  return quota_us > 0 && period_us > 0 ? std::max(1L, quota_us / period_us) : 0;
}

}  // namespace

int default_thread_count() {
  const long cores = std::max(1, physical_cores());
  const long quota = quota_in_cores();
  return static_cast<int>(quota > 0 ? std::min(cores, quota) : cores);
}

}  // namespace llama_worker
