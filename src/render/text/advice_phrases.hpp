// The phrases and sentences that the answers of `advise`, `gate` and `optimize` share. A sentence
// is empty where there is nothing to say.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/advice.hpp"

namespace ecocompute {

/// The sentences that are not empty, with spaces between them.
std::string joined_sentences(const std::vector<std::string>& sentences);

/// The model's name or its size. Of a long path it is the last part, and a long name is shortened.
std::string short_model_name(const Question& question);
/// "2 x RTX 3090 (24 GB)".
std::string card_phrase(const Question& question);
/// "Qwen3-14B on RTX 3060 (12 GB), with llama.cpp". The short one has short_model_name.
std::string question_title(const Question& question, const Engine& engine);
std::string short_question_title(const Question& question, const Engine& engine);
/// "prompt 32 tokens, output 256 tokens", and any unusual cache or power limit. A context of 0 is
/// left out.
std::string lengths_phrase(const Question& question, int context);
/// "Batch 1, " or "4 requests a second, ", and lengths_phrase.
std::string workload_phrase(const Question& question, int context);

/// "GPU energy", or whatever else the joules that decide cover.
std::string energy_scope_phrase(const Question& question);
/// Says what the energy at the wall includes.
std::string host_power_sentence(const Question& question);

/// The power of the rest of the machine at which the change in energy turns, if machines draw that.
std::string host_break_even_sentence(const Advice& advice);

/// Whether the interval of the change in energy is so wide that its figures would only mislead.
bool change_is_unknown(const Advice& advice);
/// Whether a text may give its speed and its energy.
bool shows_figures(const Advice& advice);
/// Whether a text may also give its change in energy against the baseline.
bool shows_change(const Advice& advice);

/// "-74% to -53%".
std::string change_range_phrase(const Interval& percent);
/// `basis` says whether the figures are measured or predicted. It is followed by the confidence
/// interval of the change in energy, or failing that of a token's joules.
std::string certainty_sentence(const std::string& basis, const std::optional<Interval>& change,
                               const std::optional<Interval>& joules);
std::string certainty_sentence(const Advice& advice);
/// The interval of the card's `joules`, scaled to the wall if that is what a table shows. As in the
/// change at the wall, the time is taken to err as far as the card's energy.
std::optional<Interval> deciding_joules_range(const std::optional<Interval>& range,
                                              std::optional<Joules> joules,
                                              const std::optional<WallFigures>& wall);

/// "10.8 GB: 9.1 of weights, 0.7 of KV cache and 1.0 of runtime".
std::string needs_phrase(const Memory& memory);
/// Up to what context it fits.
std::string context_sentence(const Advice& advice);
/// Why a "24 GB" card holds more than 24 GB, if `needs_gb` is so near that the reader may wonder.
std::string capacity_sentence(const Question& question, double needs_gb);
/// What the figures of offloaded rows assume, where no note of the answer says so.
std::string offloaded_rows_sentence(const Question& question);
/// Says that the default context, which the memory is for, does not count in what is offloaded.
std::string offloaded_lengths_sentence(const Question& question);
/// "92 ms", "2.3 s".
std::string wait_phrase(double milliseconds);
/// How fast it reads the prompt and decodes, and its time to first token.
std::string speeds_sentence(const Advice& advice);
/// The day's energy, cost and CO2 of the format, or of its baseline.
std::string daily_sentence(const Advice& advice);
std::string baseline_daily_sentence(const Advice& advice);

}  // namespace ecocompute
