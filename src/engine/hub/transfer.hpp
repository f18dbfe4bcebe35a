// Requests to the Hugging Face hub, which may redirect them or limit their rate, and downloads of
// large files from it.
#pragma once

#include "engine/http_client.hpp"

namespace ecocompute {

/// Follows redirects, and waits out a rate limit as the answer says, a few times. Only the body of
/// a 200 or 206 answer is received. Throws only on Ctrl-C, and what the call's receiver throws.
HttpReply ask_hub(const HttpCall& call, const Env& env);

}  // namespace ecocompute
