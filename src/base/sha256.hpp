// SHA-256, as 64 lower-case hex digits.
#pragma once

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
/// A large file takes long, so this throws as soon as `stop` asks for that.
std::string sha256_of_file(const fs::path& path, const StopToken& stop = {});

}  // namespace ecocompute
