// Doubts about figures: the table of the flags that a measurement can carry, and the doubt that a
// session raises while it measures.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

/// What one of a measurement's flags means.
struct FlagMeaning {
  /// The flag's name, as files and the store spell it.
  std::string_view name;
  /// A weight below 1 means that the flag casts doubt on the energy. The row then counts for that
  /// much when it is combined with others.
  double weight = 1;
  std::string_view sentence;
  /// Whether advice leaves such a row out altogether. It is still stored and listed.
  bool not_in_advice = false;
};

inline constexpr bool kNotInAdvice = true;

/// Doubts are listed in this order, which is from the gravest. scripts/fit/tables.py reads the
/// weights from here, and a test holds docs/evidence.md to the table.
inline constexpr auto kFlagMeanings = std::to_array<FlagMeaning>({
    {"superseded", 1, "A later measurement replaces it.", kNotInAdvice},
    {"synthetic", 1, "The weights were random, in a real model's shape.", kNotInAdvice},
    {"sign_only", 0.02, "Only the direction of its change can be trusted."},
    {"withheld", 0.05, "Something went wrong when it was measured, so its verdict is not trusted.",
     kNotInAdvice},
    {"on_cpu", 0.05, "It ran on the CPU alone.", kNotInAdvice},
    {"offloaded", 0.5, "Some of its weights were in the computer's RAM, and not in VRAM.",
     kNotInAdvice},
    {"speculative", 0.05, "It may have used speculative decoding.", kNotInAdvice},
    {"format_unknown", 0.05, "Its source does not state the weights' format.", kNotInAdvice},
    {"size_unknown", 0.05, "Its model's size, or how much of it each token uses, is unknown.",
     kNotInAdvice},
    {"may_be_offloaded", 0.1,
     "Its weights barely fit the card, and its source does not say if all were in VRAM."},
    {"unlike_workload", 0.1, "Its workload is unlike those that advice is asked about."},
    {"host_bound", 0.1, "The CPU limited its speed, and not the card."},
    {"idle_subtracted", 0.3,
     "Idle power was subtracted, which can make a saving look like a cost, or the reverse."},
    {"format_assumed", 0.3,
     "Its source states no format, so Ollama's default for that model is assumed."},
    {"size_from_name", 0.3,
     "Its model is known only by a size in its name, and may be a mixture of experts."},
    {"conflicting_metadata", 0.5, "Its source states things that contradict each other."},
    {"sparse_sampling", 0.5, "Power was not read often enough."},
    {"short_generation", 0.5, "The model wrote far fewer tokens than were asked for."},
    {"baseline_back_derived", 0.5, "The baseline's energy was worked out from the stated change."},
    {"called_outlier", 0.5, "Its source calls it an outlier."},
    {"unknown_flag", 0.5, "It has a flag that is not understood, and that may be a doubt."},
    {"suspect_perplexity", 1, "Its perplexity is not believable, and is ignored."},
    {"perplexity_from_other_session", 1, "Its perplexity was measured in another session."},
    {"baseline_speed_from_separate_run", 1,
     "The baseline's speed is from another run, so the two speeds are not compared."},
    {"saturated", 1,
     "The server could not keep up with the requests, so its energy is not compared."},
    {"mixture_of_experts", 1,
     "The model is a mixture of experts, so it is only used for other such models."},
    {"extra_run", 1, "It is an extra run, outside the main comparison of its session."},
    {"also_compared", 1, "The same figure is also bundled as part of a comparison."},
    {"third_party", 1, "Someone other than the EcoCompute project measured it."},
    {"community", 1, "It was contributed to the EcoCompute project."},
    {"old_engine", 1, "It ran on an old version of its engine."},
    {"slow_kernel", 1, "It ran on a slower kernel than is usual for its format."},
    {"caveat", 1, "A caveat about its source applies to it."},
});

/// Null for a flag that is not in the table.
constexpr const FlagMeaning* find_flag(std::string_view name) {
  for (const FlagMeaning& flag : kFlagMeanings) {
    if (flag.name == name) return &flag;
  }
  return nullptr;
}

/// Returns the name unchanged. A name that is not in the table fails to compile.
consteval std::string_view known_flag(std::string_view name) { return find_flag(name)->name; }

// The flags that code sets or asks for.
inline constexpr std::string_view kSuperseded = known_flag("superseded");
inline constexpr std::string_view kSyntheticFlag = known_flag("synthetic");
inline constexpr std::string_view kWithheld = known_flag("withheld");
inline constexpr std::string_view kConflictingMetadata = known_flag("conflicting_metadata");
inline constexpr std::string_view kCalledOutlier = known_flag("called_outlier");
inline constexpr std::string_view kUnknownFlag = known_flag("unknown_flag");
inline constexpr std::string_view kSuspectPerplexity = known_flag("suspect_perplexity");
inline constexpr std::string_view kBaselineSpeedFromSeparateRun =
    known_flag("baseline_speed_from_separate_run");
inline constexpr std::string_view kSaturatedFlag = known_flag("saturated");
inline constexpr std::string_view kMixtureOfExperts = known_flag("mixture_of_experts");
inline constexpr std::string_view kOffloadedFlag = known_flag("offloaded");
inline constexpr std::string_view kExtraRun = known_flag("extra_run");
inline constexpr std::string_view kAlsoCompared = known_flag("also_compared");

/// Those of `flags` that cast doubt on the energy figure.
std::vector<std::string> doubts_among(const std::vector<std::string>& flags);
/// The least weight of any of the flags, which is 1 without doubts.
double least_flag_weight(const std::vector<std::string>& flags);
/// Whether none of the flags keeps the row out of advice.
bool may_inform_advice(const std::vector<std::string>& flags);

/// Something that a session saw, and that may have moved a figure.
struct Doubt {
  /// A short name. While it measures, a session warns of each kind once.
  std::string kind;
  /// What was seen. It has no full stop if there is a remedy, so that it can stand in a sentence.
  std::string cause;
  /// What the user can do about it, in whole sentences. It is empty if there is nothing to do.
  std::string remedy;
  /// The arm whose figures it touches, if it is known to touch only one.
  std::string arm;
  /// How much of a window's work it touches, from 0 to 1.
  double share = 1;

  /// The cause, followed by the remedy.
  std::string warning() const { return remedy.empty() ? cause : cause + ". " + remedy; }
};

}  // namespace ecocompute
