#include "cli/subcommand.hpp"

namespace ecocompute {

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(flags.at(name).back()) : std::nullopt;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? flags.at(name) : std::vector<std::string>{};
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  return read_items(name, texts(name));
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  return read_number(name, *typed, {least, most});
}

std::optional<int> Arguments::integer(const std::string& name, int least, int most) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  const NumberRange range{static_cast<double>(least), static_cast<double>(most)};
  return static_cast<int>(read_whole_number(name, *typed, range));
}

}  // namespace ecocompute
