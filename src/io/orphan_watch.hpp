// A child process that cannot outlive us, flood our memory or block us for ever.
//
// The child leads a process group. A guardian waits on a pipe that only we hold, and kills that
// group when the pipe closes, so even kill -9 leaves nothing behind. Subprocess libraries offer
// neither, which is why this is written on POSIX.
#pragma once

namespace ecocompute {

/// Ends descendants that left their parent's process group, as those of `setsid`, `timeout` and
/// torchrun do. One watch is held for as long as a child of ours runs. We adopt such descendants
/// when their parent dies, and end them along with the last watch. Nothing can do that for us after
/// kill -9.
class OrphanWatch {
 public:
  OrphanWatch();
  OrphanWatch(const OrphanWatch&) = delete;
  OrphanWatch& operator=(const OrphanWatch&) = delete;
  ~OrphanWatch();
};

}  // namespace ecocompute
