#include "io/orphan_watch.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <mutex>
#include <set>
#include <string>

namespace ecocompute {
namespace {

struct Watches {
  std::mutex mutex;
  int count = 0;
  /// Children that are not ours to end, such as a `tee` of the shell that became this process.
  std::set<pid_t> spared;
};

Watches& watches() {
  static Watches instance;
  return instance;
}

/// The kernel hands orphans to the main thread.
std::set<pid_t> children_of_main_thread() {
  std::ifstream list("/proc/self/task/" + std::to_string(::getpid()) + "/children");
  std::set<pid_t> children;
  for (pid_t pid = 0; list >> pid;) children.insert(pid);
  return children;
}

/// Returns whether it ended any: their own children have then become ours.
bool end_orphans(const std::set<pid_t>& spared) {
  bool ended = false;
  for (const pid_t pid : children_of_main_thread()) {
    if (spared.contains(pid) || ::kill(pid, SIGKILL) != 0) continue;
    while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
    ended = true;
  }
  return ended;
}

}  // namespace

OrphanWatch::OrphanWatch() {
  const std::scoped_lock lock(watches().mutex);
  if (watches().count++ > 0) return;
  watches().spared = children_of_main_thread();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

OrphanWatch::~OrphanWatch() {
  const std::scoped_lock lock(watches().mutex);
  // While another child runs, an orphan may be a server that it still needs.
  if (--watches().count > 0) return;
  while (end_orphans(watches().spared)) {
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace ecocompute
