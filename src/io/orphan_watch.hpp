// Ends descendants that left their parent's process group, as those of `setsid`, `timeout` and
// torchrun do. We adopt them when their parent dies, and end them along with the last watch.
// Nothing can do that for us after kill -9.
#pragma once

namespace ecocompute {

/// Held for as long as a child of ours runs.
class OrphanWatch {
 public:
  OrphanWatch();
  OrphanWatch(const OrphanWatch&) = delete;
  OrphanWatch& operator=(const OrphanWatch&) = delete;
  ~OrphanWatch();
};

}  // namespace ecocompute
