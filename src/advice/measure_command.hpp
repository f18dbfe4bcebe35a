// Writes the `measure` command for a question, as it can be run on the question's machine.
#pragma once

#include <string>
#include <vector>

#include "advice/question.hpp"

namespace ecocompute {

struct LatencyLimits;

struct MeasureCommand {
  std::string line;
  /// What the reader must supply or do to run it, each as a sentence.
  std::vector<std::string> needs;
};

/// The command that compares the question's precision with its baseline, or that measures the
/// precision alone where the two are the same. The question's engine must be settled, and it is
/// the caller's part to see that both fit.
MeasureCommand write_measure_command(const Question& question);

/// The flags that hold a measurement under load to these limits, in windows of at least that
/// length.
std::string latency_flags(const LatencyLimits& limits, double window_seconds);

/// The context that the command asks for in each sequence.
int measured_context(const Question& question);

/// Whether Ollama's own library has this format for most models. Others come from the hub.
bool is_in_ollama_library(const Precision& precision);

}  // namespace ecocompute
