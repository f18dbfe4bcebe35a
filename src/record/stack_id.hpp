// A stack's id, which is spelt as the published tables spell it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/stack.hpp"

namespace ecocompute {

/// Versions by package, under names such as "torch", "cuda" and "llama.cpp".
using Versions = std::map<std::string, std::string>;

/// The stack id of all the user's results that name no versions.
inline constexpr const char* kUnresolvedOwnStack = "unresolved-own";

/// Adds a version without its local suffix ("+cu121"). The suffix gives CUDA's version if nothing
/// else does.
void add_version(Versions& versions, std::string_view package, std::string_view version);
Versions versions_of(const Stack& stack);

/// Reads "PACKAGE=VERSION,...", also with pip's "==". Throws a usage error for any other text.
Versions parse_versions(std::string_view text);
std::string format_versions(const Versions& versions);

/// Makes an id such as "torch2.14.0-cu13.0-tf4.57.6-bnb0.50.2" from the packages that decide this
/// precision's speed.
std::string make_stack_id(const std::string& engine, const std::string& precision,
                          const Versions& versions);

/// Whether `asked`, a stack's id or some versions, may mean the stack with this id and versions.
bool names_stack(std::string_view asked, std::string_view stack_id, std::string_view versions);

}  // namespace ecocompute
