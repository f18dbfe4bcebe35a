// What a figure was measured under, and the one rule for whether two figures may be compared.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace ecocompute {

/// The lengths that a question has unless it names others. A figure of unknown lengths is taken to
/// have them too.
inline constexpr int kUsualPromptTokens = 32;
inline constexpr int kUsualTokens = 256;

/// The hardware, software, model and workload behind a figure. A text that is unknown is empty.
struct Conditions {
  std::string gpu_model;
  std::string gpu_arch;
  /// The number of cards. Watts and joules are summed over them.
  int num_gpus = 1;
  /// The power limit of each card, not the sum over the cards.
  std::optional<double> power_limit_w;
  /// "nvml", "rapl", ..., which tells what the energy covers.
  std::string sensor;

  std::string engine;
  std::string stack_id;
  /// The versions of the software, as "PACKAGE=VERSION,...".
  std::string versions;
  /// Other settings that move the figures, as "KEY=VALUE,...".
  std::string options;

  std::string model;
  std::optional<double> params_b;
  std::string precision;

  /// Sequences at once: a batch, or a server's concurrency.
  int batch_size = 1;
  /// Requests a second, where they arrive at a rate.
  std::optional<double> rate;
  std::optional<int> prompt_tokens;
  /// New tokens in each sequence.
  std::optional<int> tokens;
  std::string window;
  std::string thermal;

  bool operator==(const Conditions&) const = default;
};

enum class Aspect {
  card,
  cards,
  power_limit,
  sensor,
  engine,
  stack,
  options,
  model,
  precision,
  batch,
  rate,
  prompt,
  tokens,
  window,
  thermal
};

using Aspects = std::initializer_list<Aspect>;

/// Figures may be averaged together only if their keys are equal. A condition that was not recorded
/// equals no recorded value, as it may have been anything. `apart_from` lists the aspects that the
/// caller checks in another way.
std::string pooling_key(const Conditions& conditions, Aspects apart_from = {});
bool may_pool(const Conditions& a, const Conditions& b, Aspects apart_from = {});

/// Whether both sizes are known and over 5% apart, which makes them those of different models.
bool are_different_sizes(std::optional<double> params_b, std::optional<double> other_b);

/// Whether the two differ in something that both of them record. If they do not, they may be an arm
/// and its baseline, or copies of one measurement.
bool contradict(const Conditions& a, const Conditions& b, Aspects apart_from = {});

/// What to show beside a figure's card, stack and batch: "prompt 2000, output 256, limit 220 W".
std::string conditions_text(const Conditions& conditions);

}  // namespace ecocompute
