// The status of long work as one line: a progress bar for a terminal, or a sentence for a log.
#pragma once

#include <cstddef>
#include <string>

#include "base/env.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

/// " / [=====>    ] 52%, 40 s left  Downloading model.gguf". Each `frame` turns the spinner. Where
/// nothing tells the end, it gives `seconds_spent`. The line is narrower than the terminal, so the
/// activity may be cut, and the bar left out.
std::string progress_bar(const Status& status, double seconds_spent, std::size_t frame,
                         const Terminal& terminal);

/// "Downloading model.gguf; about 40 s left".
std::string progress_sentence(const Status& status, double seconds_spent);

}  // namespace ecocompute
