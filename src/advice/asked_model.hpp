// The model that a question's words mean.
#pragma once

#include <string>
#include <vector>

#include "advice/requests.hpp"

namespace ecocompute {

inline constexpr double kLeastParamsB = 1e-6;
inline constexpr double kMostParamsB = 1e4;

/// The listed models that the name stands for, if it is only that of a family, such as "gemma3". A
/// file, a folder or a model in the evidence is never taken for a family.
std::vector<std::string> family_named(const std::string& typed, const Advisor& advisor,
                                      const LocalMachine& local);

/// Sets the question's model and size. Throws a usage error that lists the likely models if the
/// request leaves the size open.
void take_asked_model(Question& question, const QuestionRequest& request, const Advisor& advisor,
                      const LocalMachine& local);

}  // namespace ecocompute
