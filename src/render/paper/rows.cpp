#include "render/paper/rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "analysis/session_terms.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "render/latex_table.hpp"
#include "render/numbers.hpp"
#include "render/paper/software.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestConditionBytes = 120;
constexpr std::size_t kDigitsOfDigestShown = 6;
constexpr std::size_t kLongestSessionName = 16;

/// A row's value of a condition. It is empty if it is unknown, or does not apply to the row.
using ConditionValue = std::function<std::string(const Session&, const Measurement&)>;

struct CandidateColumn {
  VaryingCondition condition;
  ConditionValue value;
  /// What the condition belongs to, as a driver belongs to a card. It gets a column only if it
  /// varies for one owner, since the methods paragraph gives it beside each of them.
  ConditionValue owner = [](const Session&, const Measurement&) { return std::string(); };
};

/// The results of one session at one level of load, which were paired with each other.
struct PairedBlock {
  std::vector<PaperRow> rows;
  std::size_t session = 0;
  std::string arms;

  /// Blocks with the same key cannot be told apart in the table.
  std::string key() const {
    return fmt::format("{}\n{}", fmt::join(rows[0].conditions, "\n"), arms);
  }
};

using PairedBlocks = std::vector<PairedBlock>;

std::string number_if(bool applies, double number) {
  return applies ? fmt::format("{:.7g}", number) : "";
}

std::string number_if_known(const std::optional<double>& number) {
  return number_if(number.has_value(), number.value_or(0));
}

bool has_fixed_lengths(const Session& session) { return !session.workload && !session.prompts; }

/// Leaves the owner out of models' names if they stay distinct and the paragraph has them in full.
ConditionValue model_names(const PairedBlocks& blocks) {
  const auto short_name = [](const std::string& model) {
    return model.substr(model.rfind('/') + 1);
  };
  std::set<std::string> whole;
  std::set<std::string> shortened;
  for (const PairedBlock& block : blocks) {
    for (const PaperRow& row : block.rows) {
      whole.insert(row.result->conditions.model);
      shortened.insert(short_name(row.result->conditions.model));
    }
  }
  const bool shorten = shortened.size() == whole.size() && whole.size() <= kMostModelsNamed;
  return [=](const Session&, const Measurement& result) {
    return shorten ? short_name(result.conditions.model) : result.conditions.model;
  };
}

std::string device_cell(const Session& session, const Measurement& /*result*/) {
  if (!session.sensor.present()) return "no sensor";
  return replace_all(replace_all(metered_cards_text(session.sensor, "×"), "NVIDIA ", ""),
                     "GeForce ", "");
}

/// A session that never loaded a model knows only its plan, which may name a mere kind of engine,
/// such as any server.
std::string engine_cell(const Session& session, const Measurement& result) {
  const auto& stack = session.arm_stack(result.arm);
  if (stack) return stack->engine;
  const Engine planned = engine_named(result.conditions.engine);
  return planned.runtime ? planned.name : "";
}

/// Gives only those versions that differ between rows with the same engine.
ConditionValue differing_software(const PairedBlocks& blocks) {
  std::map<std::string, SoftwareVersions> by_engine;
  for (const PairedBlock& block : blocks) {
    for (const PaperRow& row : block.rows) {
      if (const auto& stack = row.session->arm_stack(row.result->arm))
        add_software(by_engine[stack->engine], *stack);
    }
  }
  return [by_engine](const Session& session, const Measurement& result) {
    const auto& stack = session.arm_stack(result.arm);
    if (!stack) return std::string();
    SoftwareVersions own;
    add_software(own, *stack);
    std::vector<std::string> differing;
    for (const auto& [name, versions] : own) {
      if (by_engine.at(stack->engine).at(name).size() > 1)
        differing.push_back(name + " " + *versions.begin());
    }
    return fmt::to_string(fmt::join(differing, ", "));
  };
}

std::string workload_cell(const Session& session, const Measurement& /*result*/) {
  if (session.prompts) return session.prompts->name;
  if (session.workload) return session.workload->name;
  return session.plan.under_load() ? "load" : "fixed batch";
}

/// Two files may have one name.
std::string workload_digest_cell(const Session& session, const Measurement& /*result*/) {
  if (session.prompts) return session.prompts->sha256.substr(0, kDigitsOfDigestShown);
  return session.workload ? session.workload->sha256.substr(0, kDigitsOfDigestShown) : "";
}

std::string quality_text_cell(const Session& session, const Measurement& /*result*/) {
  return session.corpus ? session.corpus->name : "";
}

std::string quality_digest_cell(const Session& session, const Measurement& /*result*/) {
  return session.corpus ? session.corpus->sha256.substr(0, kDigitsOfDigestShown) : "";
}

/// Tokenizers differ by a token or two on one prompt, which is no reason for a column.
std::string prompt_length_cell(const Session& session, const Measurement& result) {
  const int planned = session.plan.prompt_tokens;
  const int counted = result.conditions.prompt_tokens.value_or(planned);
  return number_if(has_fixed_lengths(session),
                   10 * std::abs(counted - planned) > planned ? counted : planned);
}

std::string latency_limits_cell(const Session& session, const Measurement& /*result*/) {
  const Plan& plan = session.plan;
  if (!plan.under_load()) return "";
  const auto limit = [](const std::optional<double>& ms) {
    return ms ? number_if_known(ms) : "none";
  };
  return limit(plan.max_ttft_ms) + "/" + limit(plan.max_tpot_ms);
}

std::vector<CandidateColumn> setup_conditions(const PairedBlocks& blocks) {
  const ConditionValue model = model_names(blocks);
  const bool on_gpus = std::ranges::all_of(
      blocks, [](const PairedBlock& block) { return block.rows[0].session->sensor.meters_gpu(); });
  return {
      {{"Model", "model"}, model},
      {{"Size", "model size"},
       [](auto&, auto& result) {
         return result.conditions.params_b ? format_parameters(*result.conditions.params_b) : "";
       },
       model},
      {{on_gpus ? "GPU" : "Device", on_gpus ? "GPU" : "device"}, device_cell},
      {{"Limit (W)", "power limit"},
       [](auto&, auto& result) {
         const auto& limit_w = result.conditions.power_limit_w;
         return limit_w ? fmt::format("{:.0f}", *limit_w) : "";
       },
       device_cell},
      {{"Driver", "driver"},
       [](auto& session, auto&) { return session.sensor.driver.value_or(""); },
       device_cell},
      {{"Sensor", "sensor"}, [](auto& session, auto&) { return session.sensor.kind; }, device_cell},
      {{"Engine", "engine"}, engine_cell},
      {{"Software", "software versions"}, differing_software(blocks), engine_cell},
      {{"Settings", "engine settings"}, [](auto&, auto& result) {
         const std::string settings = engine_settings(result.conditions);
         return settings.empty() ? "default" : settings;
       }}};
}

std::vector<CandidateColumn> workload_conditions() {
  return {{{"Workload", "workload"}, workload_cell},
          {{"File digest", "version of the file of requests"}, workload_digest_cell, workload_cell},
          {{"Batch", "batch size"},
           [](auto& session, auto&) {
             return number_if(!session.plan.under_load(), session.plan.batch_size);
           }},
          {{"Prompt (tokens)", "prompt length"}, prompt_length_cell},
          {{"Output (tokens)", "output length"},
           [](auto& session, auto&) {
             return session.workload
                        ? ""
                        : fmt::to_string(fmt::join(session.plan.output_lengths(), "/"));
           }},
          {{"Arrivals", "pattern of arrivals"},
           [](auto& session, auto&) {
             return session.plan.rates.empty() ? "" : session.plan.arrivals;
           }},
          {{"TTFT/TPOT limits (ms)", "latency limits"}, latency_limits_cell},
          {{"Percentile", "percentile"},
           [](auto& session, auto&) {
             return number_if(session.plan.under_load(), session.plan.percentile);
           }},
          {{"Thermal", "thermal state"}, [](auto& session, auto&) { return session.plan.thermal; }},
          {{"Host (W)", "power of the rest of the machine"},
           [](auto& session, auto&) { return number_if_known(session.plan.host_watts); }},
          {{"Quality text", "text for scoring quality"}, quality_text_cell},
          {{"Text digest", "version of the text for scoring quality"},
           quality_digest_cell,
           quality_text_cell}};
}

/// Settings that should not move a figure. Each gets a column only where it tells sessions apart.
std::vector<CandidateColumn> procedure_conditions() {
  const auto of_plan = [](auto Plan::* setting) {
    return [=](const Session& session, const Measurement&) {
      return number_if(true, session.plan.*setting);
    };
  };
  return {{{"Context (tokens)", "context length"}, of_plan(&Plan::context_length)},
          {{"Iterations", "number of iterations"}, of_plan(&Plan::iterations)},
          {{"Window (s)", "length of the window"}, of_plan(&Plan::duration)},
          {{"Warm-up", "warm-up"}, of_plan(&Plan::warmup)},
          {{"Cooldown (s)", "cooldown"}, of_plan(&Plan::cooldown)},
          {{"Sampling (Hz)", "sampling rate"}, of_plan(&Plan::sample_rate)}};
}

std::vector<CandidateColumn> load_conditions() {
  return {{{"Rate (req./s)", "request rate"},
           [](auto&, auto& result) { return number_if_known(load_level(result).rate); }},
          {{"Requests at once", "concurrency"},
           [](auto&, auto& result) { return number_if_known(load_level(result).concurrency); }}};
}

/// A row with no value counts as differing only if `blank_counts`.
bool condition_varies(const CandidateColumn& column, const PairedBlocks& blocks,
                      bool blank_counts = false) {
  std::map<std::string, std::string> first_by_owner;
  for (const PairedBlock& block : blocks) {
    for (const PaperRow& row : block.rows) {
      const std::string value = column.value(*row.session, *row.result);
      if (value.empty() && !blank_counts) continue;
      const std::string owner = column.owner(*row.session, *row.result);
      if (first_by_owner.try_emplace(owner, value).first->second != value) return true;
    }
  }
  return false;
}

/// Whether the column differs between two blocks that look the same so far.
bool tells_blocks_apart(const CandidateColumn& column, const PairedBlocks& blocks) {
  std::map<std::string, std::string> first_by_key;
  return std::ranges::any_of(blocks, [&](const PairedBlock& block) {
    const std::string value = column.value(*block.rows[0].session, *block.rows[0].result);
    return first_by_key.try_emplace(block.key(), value).first->second != value;
  });
}

void add_condition_column(const CandidateColumn& column, PairedBlocks& blocks, PaperRows& paper) {
  paper.varying.push_back(column.condition);
  for (PairedBlock& block : blocks) {
    for (PaperRow& row : block.rows) {
      const std::string value = column.value(*row.session, *row.result);
      row.conditions.push_back(value.empty() ? kNoValueMark
                                             : excerpt(value, kLongestConditionBytes));
    }
  }
}

PairedBlocks paired_blocks(const std::vector<const Session*>& sessions) {
  PairedBlocks blocks;
  for (std::size_t index = 0; index < sessions.size(); ++index) {
    const Session& session = *sessions[index];
    for (const LoadLevel& level : session.plan.levels()) {
      PairedBlock& block = blocks.emplace_back(PairedBlock{.session = index});
      for (const Measurement& result : session.results_at(level)) {
        block.rows.push_back({&session, &result});
        block.arms += result.arm + "\n";
      }
    }
  }
  return blocks;
}

/// Models go by their size, and numbers by their value.
void sort_blocks(PairedBlocks& blocks, const std::vector<VaryingCondition>& varying) {
  std::map<std::string, double> model_sizes;
  const bool by_model = !varying.empty() && varying[0].heading == "Model";
  for (const PairedBlock& block : std::span(blocks).first(by_model ? blocks.size() : 0)) {
    double& size = model_sizes[block.rows[0].conditions[0]];
    size = std::max(size, block.rows[0].result->conditions.params_b.value_or(0));
  }
  const auto comes_first = [&](const PairedBlock& a, const PairedBlock& b) {
    for (std::size_t at = 0; at < varying.size(); ++at) {
      const std::string& ours = a.rows[0].conditions[at];
      const std::string& theirs = b.rows[0].conditions[at];
      if (ours == theirs) continue;
      const auto amount = [&](const std::string& value) {
        return by_model && at == 0 ? model_sizes.at(value) : parse_number(value).value_or(0);
      };
      return std::pair(amount(ours), ours) < std::pair(amount(theirs), theirs);
    }
    return false;
  };
  std::ranges::stable_sort(blocks, comes_first);
}

/// The folders' names if those are short and distinct, and else none.
std::vector<std::string> short_session_names(const std::vector<NamedSession>& sessions) {
  std::vector<std::string> names;
  for (const NamedSession& each : sessions) {
    if (each.name.size() > kLongestSessionName || std::ranges::count(names, each.name) > 0)
      return {};
    names.push_back(each.name);
  }
  return names;
}

/// Without names, the sessions that share all their conditions are numbered from 1.
void add_session_column(PairedBlocks& blocks, PaperRows& paper) {
  std::map<std::string, int> counts;
  std::vector<int> numbers;
  for (const PairedBlock& block : blocks) numbers.push_back(++counts[block.key()]);
  paper.varying.push_back({"Session", ""});
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    for (PaperRow& row : blocks[at].rows) {
      row.conditions.push_back(paper.session_names.empty()
                                   ? std::to_string(numbers[at])
                                   : paper.session_names[blocks[at].session]);
    }
  }
}

}  // namespace

bool PaperRows::compares_formats() const {
  return std::ranges::all_of(rows, [](const PaperRow& row) {
    return row.result->arm == row.result->conditions.precision;
  });
}

PaperRows arrange_rows(std::vector<NamedSession> sessions, bool name_sessions) {
  std::ranges::stable_sort(sessions, {},
                           [](const NamedSession& each) { return each.session->started_utc; });
  PaperRows paper;
  for (const NamedSession& each : sessions) paper.sessions.push_back(each.session);
  PairedBlocks blocks = paired_blocks(paper.sessions);
  for (const auto& columns : {setup_conditions(blocks), workload_conditions()}) {
    for (const CandidateColumn& column : columns) {
      if (condition_varies(column, blocks)) add_condition_column(column, blocks, paper);
    }
  }
  for (const CandidateColumn& column : load_conditions()) {
    if (condition_varies(column, blocks, true)) add_condition_column(column, blocks, paper);
  }
  for (const CandidateColumn& column : procedure_conditions()) {
    if (tells_blocks_apart(column, blocks)) add_condition_column(column, blocks, paper);
  }
  sort_blocks(blocks, paper.varying);

  std::set<std::string> keys;
  for (const PairedBlock& block : blocks) keys.insert(block.key());
  if (name_sessions || keys.size() < blocks.size()) {
    paper.session_names = short_session_names(sessions);
    while (name_sessions && paper.session_names.size() < sessions.size())
      paper.session_names.push_back(std::to_string(paper.session_names.size() + 1));
    add_session_column(blocks, paper);
  }
  for (PairedBlock& block : blocks) std::ranges::move(block.rows, std::back_inserter(paper.rows));
  return paper;
}

}  // namespace ecocompute
