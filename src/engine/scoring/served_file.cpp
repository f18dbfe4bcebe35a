#include "engine/scoring/served_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/gguf_file.hpp"
#include "catalog/gguf_names.hpp"
#include "engine/foreign_json.hpp"
#include "engine/llama/llama_engine.hpp"
#include "engine/scoring/exact_scorer.hpp"
#include "engine/scoring/top_token_scorer.hpp"
#include "engine/server/client.hpp"
#include "engine/server/server_runner.hpp"

namespace ecocompute {
namespace {

/// Beginnings after which models are unsure, each in its own way.
constexpr std::array kOpenings{"The first thing that she noticed was the",
                               "Bread rises because",
                               "Dear all, thank you for",
                               "In the morning the weather will be",
                               "def main(arguments):",
                               "User: What is the capital of",
                               "The best way to learn a language is to",
                               "Cuando el tren se detuvo,"};
constexpr int kComparedTokens = 5;
/// The most by which the probabilities of those tokens may differ in sum, on average. Another
/// device's arithmetic moves them by a few hundredths.
constexpr double kMostProbabilityGap = 0.12;

/// The kernel's estimate of what a program can take without swapping.
std::optional<double> available_memory_bytes() {
  std::ifstream lines("/proc/meminfo");
  double kibibytes = 0;
  for (std::string word; lines >> word;) {
    if (word == "MemAvailable:" && lines >> kibibytes) return 1024 * kibibytes;
  }
  return std::nullopt;
}

void require_host_memory(const fs::path& file) {
  double bytes = 0;
  for (const std::string& part : parts_of_split_gguf(file.string())) {
    std::error_code named_by_the_worker;
    const auto size = fs::file_size(part, named_by_the_worker);
    if (!named_by_the_worker) bytes += static_cast<double>(size);
  }
  const auto available = available_memory_bytes();
  if (!available || bytes < 0.9 * *available) return;
  throw measurement_failed(
      fmt::format("the file needs {} of RAM, and this machine has only {} free",
                  format_bytes(bytes), format_bytes(*available)));
}

/// How far the worker's highest probabilities after `opening` lie from the server's. They are
/// compared by rank, since a server may not give its tokens' ids.
double probability_gap(ExactScorer& worker, const std::string& opening, const TopTokens& served) {
  const TokenizedText text = worker.tokenize(opening);
  std::vector<int> ids = text.ids;
  if (text.bos) ids.insert(ids.begin(), *text.bos);
  ids.push_back(0);  // stands for the token that is predicted
  const int top = std::min({kComparedTokens, text.vocabulary, static_cast<int>(served.size())});
  const Predictions own = worker.predict({.ids = ids, .shown = 1, .top = top});
  double gap = 0;
  for (int rank = 0; rank < top; ++rank)
    gap += std::abs(std::exp(own.log_probs[rank]) - served[rank].probability);
  return gap;
}

void require_same_predictions(ExactScorer& worker, const std::map<std::string, TopTokens>& served) {
  double gaps = 0;
  for (const auto& [opening, expected] : served) gaps += probability_gap(worker, opening, expected);
  if (gaps > kMostProbabilityGap * static_cast<double>(served.size()))
    throw measurement_failed(
        "the file gives other predictions than the server, so it is not the same model");
}

}  // namespace

std::optional<ServedFile> file_of_llama_server(ServerClient& client, const ServerRun& run,
                                               std::optional<double> params_b) {
  const std::string command = run.arm.start_command.value_or("");
  for (const char* flag : {" -ctk ", " -ctv ", " --cache-type-", " --control-vector"}) {
    if (contains(command, flag)) return std::nullopt;
  }
  const auto page = [&](const char* route) { return client.get(route, run.plan.timeout).body; };
  const fs::path path = string_or_empty(parse_foreign_object(page("/props")), "model_path");
  const auto file = read_gguf_file(path);
  if (!file || static_cast<double>(file->weights.count()) / 1e9 != params_b ||
      contains(page("/lora-adapters"), "\"path\"")) {
    return std::nullopt;
  }
  return ServedFile{fs::absolute(path)};
}

std::optional<ServedFile> file_of_ollama_tag(ServerClient& client, const std::string& tag,
                                             double timeout_s) {
  const Json shown =
      parse_foreign_object(client.post("/api/show", to_line({{"model", tag}}), timeout_s).body);
  ServedFile file;
  for (const std::string& line : split(string_or_empty(shown, "modelfile"), '\n')) {
    if (line.starts_with("ADAPTER ")) return std::nullopt;
    // A second FROM is the part that reads images.
    if (line.starts_with("FROM ") && file.path.empty()) file.path = line.substr(5);
    if (line.starts_with("PARAMETER num_thread ")) {
      const double threads = parse_number(line.substr(line.rfind(' ') + 1)).value_or(0);
      if (threads >= 1 && threads <= 512) file.threads = static_cast<int>(threads);
    }
  }
  const bool is_blob = file.path.is_absolute() && file.path.stem().string().starts_with("sha256-");
  return is_blob && read_gguf_file(file.path) ? std::optional(file) : std::nullopt;
}

std::unique_ptr<Runner> load_file_in_worker(const ServedFile& file, const ServerRun& run,
                                            bool server_stays) {
  // Scoring takes one sequence, and there may be no room for a whole batch's cache.
  Plan plan = run.plan;
  plan.batch_size = 1;
  plan.context_length = kQualityWindow;
  if (!plan.threads) plan.threads = file.threads;
  Arm arm = run.arm;
  // A server's arm may have a name that llama.cpp lacks, such as INT8.
  const auto header = read_gguf_file(file.path);
  if (header && !header->weights.may_be_called(arm.precision))
    arm.precision = header->weights.precision();

  LlamaEngine engine(plan, run.env);
  EnvironmentVariables variables = server_stays ? variables_hiding_cards() : run.environment;
  // Nothing is metered, and threads that spin while they wait are ruinous on a busy host.
  variables["OMP_WAIT_POLICY"] = "passive";
  engine.confine(std::move(variables), {});
  if (engine.describe().backend == "cpu") require_host_memory(file.path);
  auto worker = engine.start(arm, {.model = file.path.string()});
  worker->load();
  return worker;
}

StartFileScorer checked_file_scorer(const ServedFile& file, const ServerRun& run, bool server_stays,
                                    TopTokenScorer* server) {
  if (!fs::exists(llama_worker_path())) return {};
  std::map<std::string, TopTokens> served;
  for (std::size_t i = 0; server != nullptr && i < kOpenings.size(); ++i) {
    if (auto next = server->next_token(kOpenings[i])) served[kOpenings[i]] = next->expected;
  }
  return [=] {
    auto worker = load_file_in_worker(file, run, server_stays);
    if (ExactScorer* scorer = worker->exact_scorer()) require_same_predictions(*scorer, served);
    return worker;
  };
}

}  // namespace ecocompute
