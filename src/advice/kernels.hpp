// How an engine runs a format on a card, if it can.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "evidence/cards.hpp"

namespace ecocompute::physics {

/// Engines that work alike. Ollama is llama.cpp inside.
enum class Runtime { server, llama_cpp, transformers };

/// Nothing for an engine that the model was not fitted to.
std::optional<Runtime> runtime_of(std::string_view engine);

struct Format {
  enum class Family { wide, gguf, bitsandbytes, torchao, int4, int8, fp8, fp4 };

  Family family = Family::wide;
  /// For each weight, with its scales.
  double bits = 16;
  /// A mixture keeps all but its experts at 16 bits.
  bool experts_only = false;
};

/// Of a precision in its canonical spelling; nothing if its width is unknown.
std::optional<Format> format_of(std::string_view precision);

struct Kernel {
  /// Its constants' prefix in data/physics.csv.
  std::string_view name = "wide";
  Format format;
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

/// `options` are a measurement's, which may name a `kernel` or a `kv_cache`.
std::optional<Kernel> kernel_for(std::string_view precision, std::string_view engine,
                                 const Card& card, std::string_view options = {});

/// The formats that people choose between in this engine, the widest first.
std::vector<std::string> usual_formats(std::string_view engine);

/// Below three bits or so, a model's answers fall apart.
bool ruins_a_model(std::string_view precision);

}  // namespace ecocompute::physics
