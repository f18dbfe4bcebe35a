#include "api/mcp.hpp"

#include <csignal>
#include <iostream>

#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {
namespace {

ExitCode run_mcp(const Arguments& arguments, const Env& env) {
  std::signal(SIGPIPE, SIG_IGN);  // a client that has gone closes stdin too
  serve_mcp(advisor_from(arguments, env), env, std::cin, print);
  return ExitCode::done;
}

}  // namespace

Subcommand mcp_command() {
  return {.name = "mcp",
          .summary = "Give advice to an AI assistant, as an MCP server on stdio",
          .flags = {evidence_flag()},
          .examples =
              "In the assistant's settings:\n"
              R"(  {"mcpServers": {"ecocompute": {"command": "ecocompute", "args": ["mcp"]}}})",
          .run = run_mcp};
}

}  // namespace ecocompute
