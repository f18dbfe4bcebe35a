// Small string helpers. Case folding is ASCII only, so it never depends on the locale.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);
bool contains(std::string_view text, std::string_view part);
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);

/// Splits the text and trims each piece. Empty pieces are dropped.
std::vector<std::string> split(std::string_view text, char separator);
/// Returns what `text` holds before the first `end`, or all of it, and removes that and the `end`.
std::string_view take_until(std::string_view& text, char end);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// "a", "a or b", "a, b or c".
std::string joined_with_or(const std::vector<std::string>& choices);
std::string joined_with_and(const std::vector<std::string>& items);

/// The whole of `text` as a finite number, or nothing.
std::optional<double> parse_number(std::string_view text);

/// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view typed,
                                         const std::vector<std::string>& candidates);

/// The length in bytes of the character that `text` starts with, if it can steer a terminal or turn
/// text around: C0 and C1 controls, Unicode's line breaks and its marks of direction. Else 0.
std::size_t control_length(std::string_view text);

/// Replaces each such control character, other than newline and tab, with a space.
std::string printable(std::string_view text);
/// Like printable, but replaces newlines too, so that a name stays on one line.
std::string one_line(std::string_view text);

/// `word` as one argument of a POSIX shell command.
std::string shell_quote(std::string_view word);
/// Encodes all but letters, digits and `keep`, as in a part of a URL.
std::string percent_encoded(std::string_view text, std::string_view keep = "-._~");

/// "45 s", "3 min 20 s", "1 h 05 min".
std::string format_duration(double seconds);
/// "271 MB", "4.66 GB", in powers of 1000.
std::string format_bytes(double bytes);

}  // namespace ecocompute
