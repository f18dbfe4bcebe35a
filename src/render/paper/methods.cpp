#include "render/paper/methods.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/disturbances.hpp"
#include "analysis/session_terms.hpp"
#include "analysis/statistics.hpp"
#include "base/text.hpp"
#include "catalog/server_api.hpp"
#include "evidence/citations.hpp"
#include "render/numbers.hpp"
#include "render/paper/software.hpp"

namespace ecocompute {
namespace {

/// More values than this are given as a range.
constexpr std::size_t kMostValuesListed = 6;

using SessionList = std::vector<const Session*>;
using SessionTest = std::function<bool(const Session&)>;

SessionList sessions_where(SessionList sessions, const SessionTest& holds) {
  std::erase_if(sessions, [&](const Session* session) { return !holds(*session); });
  return sessions;
}

/// "8", "1, 8 or 32", "1 to 256".
std::string any_of_numbers(const std::set<double>& numbers) {
  std::vector<std::string> texts;
  for (const double number : numbers) texts.push_back(fmt::format("{:.7g}", number));
  if (texts.size() <= kMostValuesListed) return joined_with_or(texts);
  return fmt::format("{} to {}", texts.front(), texts.back());
}

std::string any_of_texts(const std::set<std::string>& texts) {
  return joined_with_or({texts.begin(), texts.end()});
}

/// Every value that the plans have for a setting, which may be a number, an optional one or a list.
template <typename Value>
std::string planned(const SessionList& sessions, Value Plan::* setting) {
  std::set<double> numbers;
  for (const Session* session : sessions) {
    const Value& value = session->plan.*setting;
    if constexpr (requires { value.has_value(); }) {
      if (value) numbers.insert(*value);
    } else if constexpr (requires { value.size(); }) {
      numbers.insert(value.begin(), value.end());
    } else {
      numbers.insert(value);
    }
  }
  return any_of_numbers(numbers);
}

std::string any_text_of(const SessionList& sessions,
                        const std::function<std::string(const Session&)>& text) {
  std::set<std::string> texts;
  for (const Session* session : sessions) texts.insert(text(*session));
  return any_of_texts(texts);
}

/// The lengths that the engines counted, which may differ from the length that was asked for.
std::string counted_prompt_lengths(const SessionList& sessions) {
  std::set<double> lengths;
  for (const Session* session : sessions) {
    for (const Measurement& result : session->results) {
      if (result.n > 0)
        lengths.insert(result.conditions.prompt_tokens.value_or(session->plan.prompt_tokens));
    }
  }
  return lengths.empty() ? planned(sessions, &Plan::prompt_tokens) : any_of_numbers(lengths);
}

std::string with_details(const std::string& subject, const std::vector<std::string>& details) {
  return details.empty() ? subject : fmt::format("{} ({})", subject, fmt::join(details, ", "));
}

std::string models_phrase(const SessionList& sessions) {
  struct ModelFacts {
    std::set<std::string> sizes;
    double params_b = 0;
    bool synthetic = false;
  };
  std::map<std::string, ModelFacts> models;
  for (const Session* session : sessions) {
    for (const Measurement& result : session->results) {
      ModelFacts& facts = models[result.conditions.model];
      facts.synthetic |= session->synthetic();
      if (!result.conditions.params_b) continue;
      facts.params_b = *result.conditions.params_b;
      facts.sizes.insert(format_parameters(facts.params_b));
    }
  }
  if (models.size() > kMostModelsNamed) return format_count(models.size(), "model");
  std::multimap<double, std::string> by_size;
  for (const auto& [name, facts] : models) {
    std::vector<std::string> details;
    if (!facts.sizes.empty()) details.push_back(any_of_texts(facts.sizes) + " parameters");
    if (facts.synthetic) details.emplace_back("synthetic weights");
    by_size.emplace(facts.params_b,
                    with_details(name.empty() ? "an unnamed model" : name, details));
  }
  std::vector<std::string> phrases;
  for (const auto& [size, phrase] : by_size) phrases.push_back(phrase);
  return joined_with_and(phrases);
}

/// " on NVIDIA L40S (350 W limit, driver 580.65)". It is empty if nothing was metered.
std::string devices_phrase(const SessionList& sessions) {
  std::map<std::string, std::pair<std::set<double>, std::set<std::string>>> devices;
  for (const Session* session : sessions) {
    if (!session->sensor.present()) continue;
    auto& [limits_w, drivers] = devices[metered_cards_text(session->sensor, "×")];
    if (session->sensor.driver) drivers.insert(*session->sensor.driver);
    for (const Measurement& result : session->results) {
      if (const auto& limit_w = result.conditions.power_limit_w)
        limits_w.insert(std::round(*limit_w));
    }
  }
  std::vector<std::string> phrases;
  for (const auto& [name, facts] : devices) {
    std::vector<std::string> details;
    if (!facts.first.empty()) details.push_back(any_of_numbers(facts.first) + " W limit");
    if (!facts.second.empty()) details.push_back("driver " + any_of_texts(facts.second));
    phrases.push_back(with_details(name, details));
  }
  return phrases.empty() ? "" : " on " + joined_with_and(phrases);
}

std::string engines_phrase(const SessionList& sessions) {
  std::map<std::string, SoftwareVersions> engines;
  for (const Session* session : sessions) {
    for (const Arm& arm : session->plan.arms) {
      if (const auto& stack = session->arm_stack(arm.label))
        add_software(engines[stack->engine], *stack);
    }
  }
  std::vector<std::string> phrases;
  for (const auto& [engine, software] : engines) {
    std::string name = kUnknownGateway == engine ? "an OpenAI-compatible server" : engine;
    std::vector<std::string> details;
    for (const auto& [package, versions] : software) {
      if (package == engine) name += " " + any_of_texts(versions);
      if (package != engine) details.push_back(package + " " + any_of_texts(versions));
    }
    phrases.push_back(with_details(name, details));
  }
  return phrases.empty() ? "" : " under " + joined_with_and(phrases);
}

std::string arrivals_phrase(const Session& session) {
  const std::string& arrivals = session.plan.arrivals;
  if (arrivals == "poisson") return "Poisson";
  return session.plan.replays_trace() ? "recorded" : arrivals;
}

std::string load_levels_phrase(const SessionList& sessions) {
  std::vector<std::string> parts;
  const auto at_rates =
      sessions_where(sessions, [](auto& each) { return !each.plan.rates.empty(); });
  if (!at_rates.empty()) {
    parts.push_back(fmt::format("at {} requests a second, with {} arrivals",
                                planned(at_rates, &Plan::rates),
                                any_text_of(at_rates, arrivals_phrase)));
  }
  if (const std::string counts = planned(sessions, &Plan::concurrencies); !counts.empty())
    parts.push_back(fmt::format("{} at a time", counts));
  return fmt::to_string(fmt::join(parts, ", or "));
}

std::string request_lengths_phrase(const SessionList& sessions) {
  std::vector<std::string> parts;
  const auto fixed = sessions_where(sessions, [](auto& each) { return !each.workload; });
  const auto from_files = sessions_where(sessions, [](auto& each) { return bool(each.workload); });
  if (!fixed.empty()) {
    parts.push_back(fmt::format("{} prompt tokens and {} output tokens",
                                counted_prompt_lengths(fixed), planned(fixed, &Plan::tokens)));
  }
  if (!from_files.empty()) {
    parts.push_back("the lengths in " +
                    any_text_of(from_files, [](auto& each) { return each.workload->name; }));
  }
  return fmt::to_string(fmt::join(parts, ", or "));
}

std::string latency_limits_phrase(const SessionList& sessions) {
  std::vector<std::string> limits;
  if (const std::string ms = planned(sessions, &Plan::max_ttft_ms); !ms.empty())
    limits.push_back(ms + " ms to the first token");
  if (const std::string ms = planned(sessions, &Plan::max_tpot_ms); !ms.empty())
    limits.push_back(ms + " ms per output token");
  return fmt::format("the latency limits were {}, for {}% of the requests", joined_with_and(limits),
                     planned(sessions, &Plan::percentile));
}

/// "the GPU board (NVML power, polled at 16 Hz)". Each rate that was asked for is given as the
/// median that it achieved.
std::string meter_phrase(const SessionList& sessions) {
  const SensorInfo& sensor = sessions.front()->sensor;
  std::map<double, std::vector<double>> achieved_by_planned_hz;
  for (const Session* session : sessions) {
    for (const Run& run : session->runs) {
      if (run.figures && run.figures->achieved_rate_hz)
        achieved_by_planned_hz[session->plan.sample_rate].push_back(*run.figures->achieved_rate_hz);
    }
  }
  std::set<double> rates_hz;
  for (const auto& [planned_hz, achieved] : achieved_by_planned_hz)
    rates_hz.insert(std::round(median(achieved)));
  const std::string method = energy_method(sensor);
  // A counter's energy does not depend on how often it is read.
  const bool has_rate = !rates_hz.empty() && method.ends_with("polled");
  return fmt::format("the {} ({}{})", sensor.scope.value_or("metered devices"), method,
                     has_rate ? fmt::format(" at {} Hz", any_of_numbers(rates_hz)) : "");
}

bool any_run_of(const SessionList& sessions, bool (*holds)(const Run&)) {
  return std::ranges::any_of(
      sessions, [&](const Session* each) { return std::ranges::any_of(each->runs, holds); });
}

bool had_busy_cpu(const Session& session) { return find_loaded_host(session).has_value(); }

double most_cpu_of_others(const SessionList& sessions) {
  double percent = 0;
  for (const Session* session : sessions) {
    for (const Run& run : session->runs) {
      if (run.ok() && run.host_load) percent = std::max(percent, run.host_load->others_percent);
    }
  }
  return percent;
}

/// "energy", "time", or "energy or time".
std::string compared_quantities(const SessionList& sessions) {
  return any_text_of(sessions,
                     [](auto& each) { return each.sensor.present() ? "energy" : "time"; });
}

std::string baseline_labels(const SessionList& sessions) {
  return any_text_of(sessions, [](auto& each) { return each.plan.baseline().label; });
}

class MethodsWriter {
 public:
  explicit MethodsWriter(const PaperRows& paper)
      : paper_(paper),
        noun_(paper.arm_noun()),
        sessions_(sessions_where(paper.sessions, [](const Session& session) {
          return std::ranges::any_of(session.runs, &Run::ok);
        })) {}

  /// The first sentence, up to where the protocol is cited.
  std::string opening() const {
    const SessionList& named = sessions_.empty() ? paper_.sessions : sessions_;
    return fmt::format(
        "We {} {}{}{}, using ecocompute {}, an independent implementation of the EcoCompute "
        "protocol",
        sessions_.empty() ? "tried to measure" : "measured", models_phrase(named),
        devices_phrase(named), engines_phrase(named),
        any_text_of(named, [](const Session& each) { return each.tool_version; }));
  }

  std::string later_sentences() {
    describe_sessions();
    if (sessions_.empty()) return text_;
    describe_settings();
    describe_generations();
    describe_load();
    describe_answers();
    describe_energy();
    describe_statistics();
    describe_quality();
    return text_;
  }

 private:
  void add(const std::string& sentence) {
    text_ += " " + upper(sentence.substr(0, 1)) + sentence.substr(1) + ".";
  }

  /// Adds a sentence that holds for `some` sessions, and says so unless they are all.
  void add_for(const SessionList& some, const std::string& sentence) {
    if (some.empty()) return;
    add(some.size() == sessions_.size()
            ? sentence
            : fmt::format("in {}, {}", format_count(some.size(), "session"), sentence));
  }

  SessionList where(const SessionTest& holds) const { return sessions_where(sessions_, holds); }

  void describe_sessions() {
    const std::size_t count = paper_.sessions.size();
    if (count > 1) {
      std::vector<std::string> differences;
      for (const VaryingCondition& condition : paper_.varying) {
        if (!condition.words.empty()) differences.push_back(condition.words);
      }
      add(fmt::format("the table has the results of {} sessions{}", count,
                      differences.empty()
                          ? ""
                          : ", and gives the " + joined_with_and(differences) + " of each row"));
      add("each session measured its own baseline, and no figure is averaged across sessions");
    }
    if (const std::size_t missing = paper_.missing_sessions; missing > 0) {
      add(fmt::format(
          "of the {} sessions that were planned, {} gave no results, as the table's notes explain",
          count + missing, missing));
    }
    const SessionList incomplete =
        sessions_where(paper_.sessions, std::not_fn(is_complete_session));
    if (incomplete.empty()) return;
    add(fmt::format("{} did not complete, and runs that failed are left out with their pairs",
                    count == 1
                        ? (paper_.missing_sessions > 0 ? "the session in the table" : "the session")
                        : fmt::format("of the sessions in the table, {}", incomplete.size())));
    if (sessions_.empty()) {
      add("no run succeeded");
    } else if (sessions_.size() < count) {
      add(fmt::format("no run succeeded in {}, which this description leaves out",
                      format_count(count - sessions_.size(), "session")));
    }
  }

  void describe_settings() {
    std::set<std::string> settings;
    for (const PaperRow& row : paper_.rows)
      settings.insert(engine_settings(row.result->conditions));
    if (settings.size() == 1 && !settings.begin()->empty())
      add("the engine ran with " + *settings.begin());
    add_for(where(&Session::side_by_side),
            "other measurements ran on the machine at the same time");
    const SessionList crowded = where(had_busy_cpu);
    add_for(
        crowded,
        fmt::format("programs that ecocompute had not started took up to {:.0f}% of the CPU's time",
                    most_cpu_of_others(crowded)));
  }

  void describe_generations() {
    const SessionList fixed =
        where([](auto& each) { return !each.plan.under_load() && !each.prompts; });
    std::set<double> lengths;
    for (const Session* session : fixed) {
      for (const int length : session->plan.output_lengths()) lengths.insert(length);
    }
    // A slow meter's window is lengthened by further iterations.
    const bool at_least =
        any_run_of(fixed, [](const Run& run) { return run.iterations.has_value(); });
    const std::string iterations = planned(fixed, &Plan::iterations);
    add_for(fixed, fmt::format("each run generated {} tokens from a prompt of {} tokens, at batch "
                               "size {}, {}",
                               any_of_numbers(lengths), counted_prompt_lengths(fixed),
                               planned(fixed, &Plan::batch_size),
                               iterations == "1" && !at_least
                                   ? "in a single iteration"
                                   : fmt::format("in each of {}{} iterations",
                                                 at_least ? "at least " : "", iterations)));
    if (std::ranges::any_of(fixed, [](const Session* each) { return each->plan.batch_size > 1; }))
      add("those lengths are of one sequence, and speed and energy count the tokens of the whole "
          "batch");
    add_for(where([](auto& each) { return !each.plan.lengths.empty(); }),
            "the figures are slopes over the output lengths");
    const SessionList by_prompt =
        where([](auto& each) { return !each.plan.prompt_lengths.empty(); });
    add_for(by_prompt, fmt::format("the cost of a prompt token is the slope over runs with "
                                   "prompts of {} tokens",
                                   planned(by_prompt, &Plan::prompt_lengths)));
  }

  void describe_load() {
    const SessionList loaded = where([](auto& each) { return each.plan.under_load(); });
    if (loaded.empty()) return;
    // A recording may end before the window would.
    const bool replays =
        std::ranges::any_of(loaded, [](const Session* each) { return each->plan.replays_trace(); });
    add_for(loaded,
            fmt::format(
                "all {}s of a repeat were sent the same sequence of requests, {}, for {}{} s at "
                "each level of load",
                noun_, load_levels_phrase(loaded), replays ? "up to " : "",
                planned(loaded, &Plan::duration)));
    add("the requests had " + request_lengths_phrase(loaded));
    add("ramp-up and drain are left out, and the time to first token runs from a request's "
        "scheduled arrival");
    const SessionList limited = where([](auto& each) { return each.plan.has_limits(); });
    add_for(limited, latency_limits_phrase(limited));
  }

  void describe_answers() {
    const SessionList answered = where([](auto& each) { return each.prompts.has_value(); });
    std::set<double> counts;
    for (const Session* session : answered) counts.insert(session->prompts->count);
    add_for(answered,
            fmt::format("each run answered the same {} prompt{} greedily, in at most {} tokens "
                        "each, at batch size {}",
                        any_of_numbers(counts), counts == std::set{1.0} ? "" : "s",
                        planned(answered, &Plan::tokens), planned(answered, &Plan::batch_size)));
    if (!answered.empty())
      add("intervals per answer allow for both runs and prompts, and accuracy is paired by prompt");
  }

  void describe_energy() {
    add_for(where([](auto& each) { return each.plan.thermal == "steady"; }),
            "the device was first warmed towards a steady temperature");
    std::map<std::string, SessionList> by_meter;
    for (const Session* session : where([](auto& each) { return each.sensor.present(); }))
      by_meter[session->sensor.kind + session->sensor.scope.value_or("")].push_back(session);
    std::vector<std::string> meters;
    for (const auto& [kind, metered] : by_meter) {
      const auto device = [](const Session& each) { return metered_cards_text(each.sensor, "×"); };
      meters.push_back(meter_phrase(metered) +
                       (by_meter.size() > 1 ? " on " + any_text_of(metered, device) : ""));
    }
    if (!meters.empty()) {
      add(fmt::format("energy covers {}", joined_with_and(meters)));
      add("loading and warm-up are left out, and no idle power is subtracted");
      if (any_run_of(sessions_,
                     [](const Run& run) { return run.ok() && !run.figures->idle_cards.empty(); }))
        add("a card that did no work in a run is left out of that run's energy");
    }
    const SessionList unmetered = where([](auto& each) { return !each.sensor.present(); });
    const std::string systems = any_text_of(unmetered, [](auto& each) { return each.host; });
    add_for(unmetered,
            "energy was not measured, since there was no sensor" +
                (systems.empty()
                     ? ""
                     : ", and of the machine only its system was recorded (" + systems + ")"));
    const std::string host_watts =
        planned(where([](auto& each) { return each.sensor.present(); }), &Plan::host_watts);
    if (!host_watts.empty()) {
      add(
          fmt::format("changes at the wall add a constant {} W for the rest of the machine, which "
                      "was assumed and not metered",
                      host_watts));
    }
  }

  void describe_statistics() {
    const SessionList paired = where([](auto& each) { return each.plan.arms.size() > 1; });
    if (paired.empty()) return;
    add(fmt::format("the {}s ran in {} order", noun_,
                    any_text_of(paired, [](auto& each) { return arm_order(each.plan); })));
    const SessionList cooled = where([](auto& each) { return each.plan.cooldown > 0; });
    add_for(cooled, fmt::format("each {}'s turn in a repeat began with a cooldown", noun_));
    if (cooled.empty()) add("there was no cooldown between runs");
    std::set<double> counts;
    for (const PaperRow& row : paper_.rows) {
      if (!row.is_baseline() && row.result->n > 0) counts.insert(row.result->n);
    }
    if (counts.empty()) return;
    if (counts == std::set{1.0})
      return add(
          fmt::format("each change in {} is the ratio to the baseline ({}) in a single repeat",
                      compared_quantities(paired), baseline_labels(paired)));
    add(
        fmt::format("each change in {} is the geometric mean of the ratios to the baseline ({}) "
                    "within each of n = "
                    "{} repeats, with a 95% Student's t interval on their logarithms",
                    compared_quantities(paired), baseline_labels(paired), any_of_numbers(counts)));
    add_for(where([](auto& each) { return each.plan.until_ci.has_value(); }),
            "n was set by Stein's two-stage rule");
  }

  void describe_quality() {
    std::set<double> tokens;
    bool has_perplexity = false;
    std::set<std::string> texts;
    for (const PaperRow& row : paper_.rows) {
      const Comparison& comparison = row.result->comparison;
      if (const auto& count = comparison.divergence->tokens)
        tokens.insert(static_cast<double>(*count));
      if (!comparison.divergence && !comparison.perplexity_delta_percent) continue;
      has_perplexity |= comparison.perplexity_delta_percent.has_value();
      texts.insert(row.session->plan.quality_text ? "our own text"
                                                  : "ecocompute's built-in, model-written texts");
    }
    if (texts.empty()) return;
    add(fmt::format("{} was scored on {}",
                    has_perplexity && tokens.empty() ? "perplexity" : "quality",
                    any_of_texts(texts)));
    if (tokens.empty()) return;
    add(fmt::format(
        "the KL divergence from the baseline, in nats, is the mean over {} tokens{}",
        any_of_numbers(tokens),
        paper_.sessions.size() == 1 ? ", with intervals over blocks of neighbouring tokens" : ""));
  }

  const PaperRows& paper_;
  std::string noun_;
  /// The sessions in which something was measured.
  SessionList sessions_;
  std::string text_;
};

}  // namespace

std::string methods_paragraph(const PaperRows& paper, Notation notation) {
  MethodsWriter writer(paper);
  const Artifact protocol = artifacts_for_topic("protocol").at(0);
  const std::string opening = escape_text(notation, writer.opening());
  const std::string rest = escape_text(notation, writer.later_sentences());
  if (notation == Notation::markdown)
    return fmt::format("{} (doi:{}).{}\n", opening, protocol.doi, rest);
  // Long names of models would otherwise run into the margin.
  return fmt::format(
      "% `ecocompute cite FOLDER` prints the BibTeX entry that this paragraph cites.\n"
      "\\begin{{sloppypar}}\n{}~\\cite{{{}}} (doi:{}).{}\n\\end{{sloppypar}}\n",
      opening, protocol.key, protocol.doi, rest);
}

}  // namespace ecocompute
