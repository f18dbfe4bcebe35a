// Finds keys and passwords in a text, by the names that they follow and by the shapes that
// well-known ones have.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/process/shell_line.hpp"

namespace ecocompute {

/// The prefix of each environment variable that we make up to hold a secret.
inline constexpr std::string_view kSecretVariablePrefix = "ECOCOMPUTE_SECRET_";

struct SecretPlace {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// The variable that stands here, or that would suit the secret.
  std::string variable;
  /// Whether $VARIABLE stands here, rather than the secret itself.
  bool is_reference = false;
};

/// Whether a flag, variable, header or parameter of this name and value holds a secret: HF_TOKEN
/// and --api-key do, while --max-tokens, --eos-token and --api-key-file do not.
bool is_secret(std::string_view name, std::string_view value);

/// Finds the secrets in a log, a message or a URL. The places ascend, and do not overlap.
std::vector<SecretPlace> find_secrets(std::string_view text);
/// Finds the secrets in a shell command. The places are positions in its text().
std::vector<SecretPlace> find_secrets(const ShellLine& command);

}  // namespace ecocompute
