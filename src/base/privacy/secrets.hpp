// Keeps keys and passwords out of all that is saved or printed. docs/privacy.md has the rules.
//
// When a command enters a plan, each secret in it is replaced by a reference to a variable. The
// values stay in this process's memory, and reach only the commands that name them. These values,
// and the secrets in the environment, are also recognized in whatever a program prints.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

inline constexpr const char* kHiddenSecret = "[key]";

/// Returns a log or a message with kHiddenSecret in the place of each secret.
std::string without_secrets(std::string_view text);

/// A shell command that does the same, with ${VARIABLE} in the place of each secret.
std::string with_secrets_as_variables(const std::string& command);

/// For comparing commands: the same text whatever the secrets and their variables are.
std::string with_secrets_ignored(const std::string& command);

/// The variables, with their values, that `text` refers to and that we made to hold a command's
/// secrets.
std::map<std::string, std::string> secret_variables_in(std::string_view text);

/// Throws a usage error that names each variable that a secret of `commands` needs, if it is unset.
void require_secret_variables(const std::vector<std::string>& commands);

/// Throws a usage error if a secret of `command` has a line break in it.
void check_secrets_in(const std::string& command);

/// Returns `key` without the space around it, and knows it as a secret from now on. Throws a usage
/// error that names `source` if it has a line break inside, which would end an HTTP header.
std::string accept_secret(std::string_view key, const std::string& source);

}  // namespace ecocompute
