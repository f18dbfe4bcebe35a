// Plain text in Markdown and LaTeX, so that a user's names stay text.
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

enum class Notation { markdown, latex };

/// The result is on one line, and LaTeX needs no package for it.
std::string escaped_for(Notation notation, std::string_view text);

}  // namespace ecocompute
