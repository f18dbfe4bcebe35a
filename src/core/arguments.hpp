// Named settings as the user typed them, from a command line, a plan file or a query.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ecocompute {

/// One setting that a command takes.
struct Flag {
  /// Without the dashes: "batch-size".
  std::string name;
  /// What help shows for the value, such as "N"; empty for a switch.
  std::string value_name;
  std::string help;
  /// If not empty, the only values allowed, in any letter case.
  std::vector<std::string> choices;
  bool repeatable = false;
};

/// The typed getters throw a usage error that names the flag and what it takes.
class Arguments {
 public:
  /// Checks `value` against the flag's choices. A switch takes an empty value.
  void add(const Flag& flag, const std::string& value);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  /// Every value of a repeatable flag.
  std::vector<std::string> texts(const std::string& name) const;
  /// Every value, split at commas.
  std::vector<std::string> list(const std::string& name) const;
  std::optional<double> number(const std::string& name, double least, double most) const;
  std::vector<double> numbers(const std::string& name, double least, double most) const;
  std::optional<int> integer(const std::string& name, int least, int most) const;
  std::vector<int> integers(const std::string& name, int least, int most) const;

  /// What is not a flag: files, folders, topics.
  std::vector<std::string> operands;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace ecocompute
