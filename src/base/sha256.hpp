// SHA-256, as 64 lower-case hex digits.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/env.hpp"
#include "base/file/files.hpp"

struct evp_md_ctx_st;

namespace ecocompute {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  /// Call this or finish_as_bytes once, after the last add.
  std::string finish();
  /// The digest's 32 bytes, in place of their hex digits.
  std::string finish_as_bytes();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
/// A large file takes long, so `on_progress` is told the bytes so far. It may throw to end the
/// work.
std::string sha256_of_file(const fs::path& path,
                           const std::function<void(std::int64_t)>& on_progress = {});

}  // namespace ecocompute
