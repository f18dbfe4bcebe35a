// The software behind results, as both a paper's table and its methods paragraph name it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "model/conditions.hpp"
#include "model/stack.hpp"

namespace ecocompute {

/// Every version that was seen of each piece of software, by its name.
using SoftwareVersions = std::map<std::string, std::set<std::string>>;

/// Adds the stack's engine, backend, CUDA and packages, as far as their versions are known.
void add_software(SoftwareVersions& versions, const Stack& stack);

/// The options that are about the engine and not about the workload: "kv_cache=q8_0, threads=4".
std::string engine_settings(const Conditions& conditions);

}  // namespace ecocompute
