// Reading a request's fields. Whatever is thrown while one is handled becomes its error reply.
#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace llama_worker {

using Json = nlohmann::ordered_json;
using Refusal = std::runtime_error;

/// The protocol's word for what a worker cannot do.
inline constexpr const char* kUnsupported = "unsupported";

inline std::string text_field(const Json& request, const std::string& key) {
  if (!request.contains(key) || !request[key].is_string()) {
    throw Refusal("'" + key + "' must be a string");
  }
  return request[key];
}

/// A positive whole number. A `fallback` of 0 makes the field required.
inline int count_field(const Json& request, const std::string& key, int fallback = 0) {
  constexpr int largest = 1 << 24;
  const Json value =
      request.contains(key) && !request[key].is_null() ? request[key] : Json(fallback);
  if (!value.is_number_integer() || value < 1 || value > largest) {
    throw Refusal("'" + key + "' must be a whole number from 1 to " + std::to_string(largest));
  }
  return value;
}

}  // namespace llama_worker
