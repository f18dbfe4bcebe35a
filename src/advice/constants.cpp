#include "advice/constants.hpp"

#include <fmt/format.h>

#include "embedded/physics_table.hpp"
#include "io/csv_table.hpp"

namespace ecocompute::physics {
namespace {

std::map<std::string, double, std::less<>> read_values(std::string_view csv,
                                                       const std::string& origin) {
  using enum CsvColumn::Kind;
  const CsvTable table(csv, origin,
                       {{"name", text, true},
                        {"value", number, true},
                        {"low", number, true},
                        {"high", number, true}});
  std::map<std::string, double, std::less<>> values;
  for (const CsvTable::Row& row : table.rows()) {
    const auto value = row.positive("value");
    if (value < row.number("low") || value > row.number("high"))
      throw row.error("the value lies outside its bounds");
    values[row.text("name").value_or("")] = value.value_or(0);
  }
  return values;
}

}  // namespace

Constants::Constants(std::string_view csv, std::string origin)
    : values_(read_values(csv, origin)), origin_(std::move(origin)) {
  const std::map<std::string, double KernelConstants::*> fields{
      {"reach", &KernelConstants::reach},
      {"arithmetic", &KernelConstants::arithmetic},
      {"python", &KernelConstants::python},
      {"unpack", &KernelConstants::unpack},
      {"layer_us", &KernelConstants::layer_us},
      {"bytes", &KernelConstants::bytes},
      {"batched_bytes", &KernelConstants::batched_bytes}};
  for (const auto& [name, number] : values_) {
    const std::size_t dot = name.rfind('.');
    const std::string owner = name.substr(0, dot);
    const std::string field = name.substr(dot + 1);
    if (field == "overhead") overheads_[owner] = number;
    if (fields.contains(field)) kernels_[owner].*fields.at(field) = number;
  }
}

const Constants& Constants::bundled() {
  static const Constants constants(embedded::physics_table(), "physics.csv");
  return constants;
}

double Constants::value(std::string_view name) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  throw invalid_input(fmt::format("{} lacks the constant {}", origin_, name),
                      "Start from the project's data/physics.csv.");
}

const KernelConstants& Constants::kernel(std::string_view name) const {
  static const KernelConstants neutral;
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? neutral : found->second;
}

double Constants::overhead(std::string_view engine) const {
  const auto found = overheads_.find(engine);
  return found == overheads_.end() ? 1 : found->second;
}

MemoryConstants Constants::memory(const std::string& kind) const {
  return {value("reach." + kind), value("joules_per_gb." + kind), value("awake_share." + kind),
          value("busy_share." + kind)};
}

RuntimeConstants Constants::runtime(const std::string& name) const {
  return {value(name + ".layer_us"), value(name + ".mixture_us"), value(name + ".step_ms"),
          value(name + ".sequence_us"), value(name + ".cache_reach")};
}

}  // namespace ecocompute::physics
