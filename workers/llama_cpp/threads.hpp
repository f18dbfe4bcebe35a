// How many threads to decode with when the user gives no number.
#pragma once

namespace llama_worker {

/// One for each physical core that this process may use, within any container's quota. Decoding
/// waits for its slowest thread, so one thread too many can cost most of the speed.
int default_thread_count();

}  // namespace llama_worker
