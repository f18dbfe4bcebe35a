#include "advice/regime.hpp"

namespace ecocompute {
namespace {

Rows addresses_of(const std::vector<Row>& rows) {
  Rows addresses;
  for (const Row& row : rows) addresses.push_back(&row);
  return addresses;
}

}  // namespace

Regime::Regime(const RegimeKey& key, const std::vector<Row>& rows)
    : Regime(key, addresses_of(rows)) {}

}  // namespace ecocompute
