// A record lists its keys once, in a `fields` function that both of these walk.
#pragma once

#include <fmt/format.h>

#include <concepts>

#include "core/error.hpp"
#include "core/json.hpp"

namespace ecocompute {

struct FieldWriter {
  Json& object;

  template <typename T>
  void operator()(const char* key, const T& value) const {
    object[key] = value;
  }

  /// For a key whose value follows from others. It is written, and never read.
  template <typename T>
  void derived(const char* key, const T& value) const {
    object[key] = value;
  }
};

struct FieldReader {
  const Json& object;

  template <typename T>
  void operator()(const char* key, T& value) const {
    if (!object.is_object()) throw invalid_input("an object was expected");
    const auto found = object.find(key);
    if (found == object.end()) return;
    try {
      value = found->template get<T>();
    } catch (const Json::exception&) {
      throw invalid_input(fmt::format("'{}' cannot be {}", key, found->type_name()));
    }
  }

  template <typename T>
  void derived(const char* /*key*/, const T& /*value*/) const {}
};

/// Matches T and const T.
template <typename Record, typename T>
concept Is = std::same_as<std::remove_const_t<Record>, T>;

}  // namespace ecocompute
