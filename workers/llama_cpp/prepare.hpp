// The inspect and prepare requests, each giving its reply's fields.
#pragma once

#include "request.hpp"

namespace llama_worker {

/// The precision that a GGUF file holds, and whether it is already the one in the request.
Json inspect(const Json& request);

/// Makes "out" from a GGUF file or a synthetic shape, unless the file has that precision already.
Json prepare(const Json& request);

}  // namespace llama_worker
