#include "base/base64.hpp"

#include <openssl/evp.h>

#include <vector>

#include "base/text.hpp"

namespace ecocompute {

std::string base64(std::string_view bytes) {
  const std::vector<unsigned char> plain(bytes.begin(), bytes.end());
  // Every three bytes become four characters, and OpenSSL ends them with a zero.
  std::vector<unsigned char> encoded((4 * ((plain.size() + 2) / 3)) + 1);
  const int length = EVP_EncodeBlock(encoded.data(), plain.data(), static_cast<int>(plain.size()));
  return {encoded.begin(), encoded.begin() + length};
}

std::string base64_for_url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(base64(bytes), "=", ""), "+", "-"), "/", "_");
}

}  // namespace ecocompute
