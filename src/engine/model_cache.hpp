// The files that engines make from models: made once, hashed, and made again if they are damaged.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "catalog/model.hpp"

namespace ecocompute {

/// A file's SHA-256, which is remembered for as long as the file stays untouched.
std::string remembered_sha256(const fs::path& path, const Env& env);

/// The cached file `name` of this `recipe`, a text that names all that its content depends on. If
/// it is missing or changed, `make` writes it, to a path in a scratch folder. One process makes it
/// while others wait.
fs::path cached_model_file(const std::string& name, const std::string& recipe, const Env& env,
                           const std::function<void(const fs::path&)>& make);

/// Throws, naming `purpose`, unless the disk that holds `folder` has room for `bytes` more.
void require_free_space(const fs::path& folder, std::int64_t bytes, const std::string& purpose);

/// Checks that there is room at `out` for 16-bit weights in this shape, and says that they are
/// being made. `name` is what an error calls the model.
void begin_random_weights(const Model& shape, const std::string& name, const fs::path& out,
                          const Env& env);

/// Makes `folder`. Throws unreadable_input, naming the `variable` that moves it, if it is
/// read-only.
void require_writable(const fs::path& folder, const std::string& purpose, const char* variable);

}  // namespace ecocompute
