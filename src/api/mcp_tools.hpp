// The tools that the MCP server offers. See docs/api.md.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/estimator.hpp"
#include "base/json.hpp"

namespace ecocompute {

struct ToolAnswer {
  std::string text;
  Json structured;
};

struct Tool {
  std::string name;
  std::string title;
  std::string description;
  Json input_schema;
  /// Takes an object that fits the schema. Throws an Error.
  std::function<ToolAnswer(const Json& arguments)> call;
};

/// All the tools of the server. `estimator` must outlive them.
std::vector<Tool> mcp_tools(const Estimator& estimator);

/// The tool as tools/list shows it.
Json describe_tool(const Tool& tool);

/// The result of tools/call. A failure is a result too, which a model can read and act on.
Json call_tool(const Tool& tool, const Json& arguments);

}  // namespace ecocompute
