// What sets the engines apart, in one place, so that no other code compares their names.
#pragma once

#include <span>
#include <string_view>

#include "core/plan.hpp"

namespace ecocompute {

/// What follows the = of an --arm.
enum class ArmValue { model, url, command };

struct EngineTraits {
  std::string_view name;
  ArmValue arm_value = ArmValue::model;
  /// Compared with the baseline when no arm is named.
  const char* default_precision = nullptr;
  /// The user's own, started by --worker-cmd: it may offer any precision, and be any stack.
  bool is_users_worker = false;
  /// Runs in a Python that --python or --stack chooses, and quantizes as it loads.
  bool runs_on_torch = false;
  /// Takes the options kv_cache and flash_attention.
  bool sets_attention = false;
  /// A server at OLLAMA_HOST whose models are found by their precision, and that takes threads.
  bool is_ollama = false;

  bool loads_models() const { return arm_value == ArmValue::model; }
  bool is_server() const { return arm_value == ArmValue::url; }
  bool is_command() const { return arm_value == ArmValue::command; }
  /// It is a server, or has one that we start.
  bool takes_traffic() const { return is_server() || sets_attention; }
};

inline constexpr EngineTraits kLlamaCpp{
    .name = "llama.cpp", .default_precision = "Q4_0", .sets_attention = true};
inline constexpr EngineTraits kTransformers{
    .name = "transformers", .default_precision = "NF4", .runs_on_torch = true};
inline constexpr EngineTraits kServer{.name = "openai", .arm_value = ArmValue::url};
inline constexpr EngineTraits kOllama{
    .name = "ollama", .arm_value = ArmValue::url, .default_precision = "Q4_K_M", .is_ollama = true};
inline constexpr EngineTraits kCommand{.name = "command", .arm_value = ArmValue::command};
inline constexpr EngineTraits kUsersWorker{
    .name = "worker", .default_precision = "Q4_0", .is_users_worker = true};

std::span<const EngineTraits> known_engines();

/// An engine of a later release has no traits.
EngineTraits traits_of(std::string_view engine);
inline EngineTraits traits_of(const Plan& plan) { return traits_of(plan.engine); }
EngineTraits traits_of(const Plan& plan, const Arm& arm);

}  // namespace ecocompute
