#include "base/sha256.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <stdexcept>
#include <vector>

namespace ecocompute {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Once: EVP_sha256() would search OpenSSL's shared tables for every hash, on every thread.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!context_ || EVP_DigestInit_ex(context_.get(), algorithm, nullptr) != 1) {
    throw std::runtime_error("OpenSSL offers no SHA-256");
  }
}

void Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish_as_bytes() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

std::string Sha256::finish() {
  const std::string bytes = finish_as_bytes();
  return fmt::format("{:02x}",
                     fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string sha256_of_file(const fs::path& path,
                           const std::function<void(std::int64_t)>& on_progress) {
  Sha256 hash;
  std::int64_t done = 0;
  stream_file(path, [&](std::string_view piece) {
    hash.add(piece);
    done += std::ssize(piece);
    if (on_progress) on_progress(done);
  });
  return hash.finish();
}

}  // namespace ecocompute
