// How an engine runs a format on a card, if it can.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/card.hpp"
#include "catalog/engine.hpp"

namespace ecocompute::physics {

struct Kernel {
  /// Its constants' prefix in data/physics.csv.
  std::string_view name = "wide";
  /// Its bits are known.
  Precision precision;
  /// The card's rated arithmetic for it, as a multiple of that at 16 bits.
  double arithmetic = 1;
  /// Of a number in the cache.
  double cache_bytes = 2;
  /// A standard deviation in log time to add, where no such pairing was measured.
  double doubt = 0;
  /// Whether the evidence can compare it with 16 bits in this engine.
  bool comparable = true;
  /// Why it does not run at all, as a clause.
  std::string refusal;
  /// A sentence on how it runs, where that is not what its name suggests.
  std::string remark;
};

/// Nothing if the precision's width is unknown. `options` are a measurement's, which may name a
/// `kernel` or a `kv_cache`.
std::optional<Kernel> kernel_for(const Precision& precision, const Engine& engine, const Card& card,
                                 std::string_view options = {});

}  // namespace ecocompute::physics
