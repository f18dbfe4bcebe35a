// A command of the binary, and the arguments that the command line gives to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/setting_table.hpp"

namespace ecocompute {

/// A command applies `flags` to the table of its request, and reads the flags that are its own with
/// the getters. Those throw a usage error that names the flag and what it takes.
struct Arguments {
  SettingTexts flags;
  /// What is not a flag: files, folders, topics.
  std::vector<std::string> operands;

  bool has(const std::string& name) const { return flags.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  /// Every value of a repeatable flag.
  std::vector<std::string> texts(const std::string& name) const;
  /// Every value, split at commas.
  std::vector<std::string> list(const std::string& name) const;
  std::optional<double> number(const std::string& name, double least, double most) const;
  std::optional<int> integer(const std::string& name, int least, int most) const;

  /// Fills a request from the flags. `make_table` gives the table of that request's settings.
  template <typename Request>
  Request request(SettingTable (*make_table)(Request&)) const {
    Request made;
    apply_settings(make_table(made), flags);
    return made;
  }
};

}  // namespace ecocompute
