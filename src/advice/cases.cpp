#include "advice/cases.hpp"

#include <algorithm>
#include <cmath>

#include "catalog/engine.hpp"
#include "core/text.hpp"

namespace ecocompute::physics {
namespace {

/// Standard deviations, in the logarithm of time, that are added for kinds of setup of which the
/// fitted rows have few or none.
constexpr double kDoubtOfAmd = 0.3;
constexpr double kDoubtOfUnknownCard = 0.55;
constexpr double kDoubtOfOldCard = 0.2;
constexpr double kDoubtOfUnknownEngine = 0.4;
constexpr double kDoubtOfOllama = 0.12;
constexpr double kDoubtOfOldEngine = 0.2;
constexpr double kDoubtOfTypicalMixture = 0.12;
/// An 8-bit mixture of experts was compared with 16 bits only on four cards or more.
constexpr double kDoubtOfEightBitMixture = 0.15;
/// This one is in the logarithm of power: a sensor may or may not count memory that the host
/// shares.
constexpr double kDoubtOfSharedMemory = 0.3;

constexpr double kOffloadingSlows = 1.5;

/// The tables' chat and code tasks, whose prompts were not recorded, are longer than ours.
constexpr int kTabledPrompt = 256;

std::size_t label_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

bool flagged(const Seen& seen, std::string_view flag) {
  return std::ranges::find(seen.flags, flag) != seen.flags.end();
}

std::optional<double> option_number(std::string_view options, std::string_view key) {
  const std::size_t at = options.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  options.remove_prefix(at + key.size());
  return parse_number(options.substr(0, options.find(',')));
}

}  // namespace

std::optional<Setup> setup_of(const Question& question, const Precision& precision) {
  const Card* card = rated_card(question.card);
  if (card == nullptr) card = &any_card();
  auto kernel = kernel_for(precision, question.engine, *card);
  if (!kernel) return std::nullopt;
  return Setup{.card = card,
               .cards = question.cards,
               .power_limit_w = question.power_limit_w,
               .capacity_gb = capacity_gb(question.card, question.cards),
               .engine = question.engine,
               .age = engine_age(question.engine, question.stack),
               .model = &question.model,
               .kernel = std::move(*kernel),
               .batch = static_cast<double>(question.batch_size),
               .prompt = static_cast<double>(question.prompt_tokens),
               .output = static_cast<double>(question.tokens),
               .rate = question.rate};
}

Case case_of(const Setup& setup, const Card& card, const Labels& labels,
             const Constants& constants) {
  const auto runtime = setup.engine.runtime;
  double variance = std::pow(kDoubtOfOldEngine * setup.age, 2);
  const auto doubt_if = [&](bool holds, double sd) { variance += holds ? sd * sd : 0; };
  doubt_if(is_amd_architecture(card.arch), kDoubtOfAmd);
  doubt_if(card.arch == "pascal" || card.arch == "volta" || card.arch == "turing", kDoubtOfOldCard);
  doubt_if(setup.card != &card, kDoubtOfUnknownCard);
  doubt_if(!runtime, kDoubtOfUnknownEngine);
  // At half its power one card lost a fifth of its speed, and another three fifths.
  const double capped =
      std::log(setup.cards * setup.card->rated_watts.value_or(1) / setup.limit_w());
  doubt_if(capped > 0, 0.5 * capped);
  doubt_if(setup.engine == kOllama, kDoubtOfOllama);
  doubt_if(setup.model->mixture_of_experts && !setup.model->shape_known, kDoubtOfTypicalMixture);

  // Lengths within a factor of 1.4, and any that are short, make one workload.
  const auto steps = [](double length, double least) {
    return static_cast<std::size_t>(std::lround(2 * std::log2(std::max(length / least, 1.0))));
  };
  std::size_t workload = setup.output > 0 ? 1 : 0;
  for (const std::size_t part :
       {steps(setup.prompt, 64), steps(setup.output, record::kUsualTokens), steps(setup.batch, 1),
        steps(setup.cards, 1), steps(setup.rate.value_or(0), 1e-6)})
    workload = (workload * 131) + part;
  const Cost cost = cost_of(setup, constants);
  const bool unpaired =
      setup.model->mixture_of_experts && setup.kernel.name == "w8a8" && setup.cards < 4;
  const auto size =
      static_cast<std::size_t>(std::lround(10 * std::log(setup.model->total_b * 1e9)));
  return {.cost = cost,
          .machine = labels.own ? 1 : label_of(labels.machine),
          .stack = label_of(labels.stack) + (31 * label_of(setup.engine.name)),
          .kernel = label_of(setup.kernel.name),
          .precision = label_of(setup.kernel.precision.is_16_bit() ? "" : labels.precision),
          .model = label_of(labels.model) + size,
          .workload = workload,
          .own = labels.own,
          .mixture = setup.model->mixture_of_experts,
          .quantized = !setup.kernel.precision.is_unquantized(),
          .eager = runtime == Runtime::transformers,
          .paced = setup.rate && !cost.saturated,
          .cards = setup.cards,
          .doubt = std::sqrt(variance),
          .kernel_doubt = setup.kernel.doubt + (std::sqrt(variance) / 4) +
                          (unpaired ? kDoubtOfEightBitMixture : 0),
          .power_doubt = card.memory_kind == "lpddr" ? kDoubtOfSharedMemory : 0};
}

std::optional<Residual> residual_of(const record::Conditions& conditions, Seen seen,
                                    NameCache& names, const Constants& constants) {
  const Card& named = names.card(conditions.gpu_model);
  const Card* card = named.arch.empty() ? typical_card(conditions.gpu_arch) : rated_card(named);
  const auto size =
      conditions.params_b ? conditions.params_b : names.model(conditions.model).params_b;
  if (card == nullptr) card = &any_card();
  if (!size) return std::nullopt;
  const Model& model = names.model(conditions.model, *size);
  const Engine engine = engine_named(conditions.engine);
  auto kernel = kernel_for(seen.labels.precision, engine, *card, conditions.options);
  if (!kernel) return std::nullopt;

  Setup setup{.card = card,
              .cards = conditions.num_gpus,
              .power_limit_w = conditions.power_limit_w,
              .engine = engine,
              .age = engine_age(engine, conditions.stack_id),
              .model = &model,
              .kernel = std::move(*kernel),
              .batch = static_cast<double>(conditions.batch_size),
              .prompt = static_cast<double>(conditions.prompt_tokens.value_or(
                  seen.tabled ? kTabledPrompt : record::kUsualPromptTokens)),
              .output = static_cast<double>(conditions.tokens.value_or(record::kUsualTokens)),
              .rate = conditions.rate,
              .counts_prompt = conditions.tokens == 0 || (conditions.window != "decode" &&
                                                          conditions.window != "differenced")};
  if (setup.age == 0 && engine == kVllm && flagged(seen, "old_engine")) setup.age = 0.4;
  std::optional<double> seconds;
  if (seen.tokens_per_s) seconds = 1 / *seen.tokens_per_s;
  if (const auto wait_ms = option_number(conditions.options, "ttft_ms=");
      wait_ms && seconds && !setup.counts_prompt) {
    // A rate that leaves out the wait for the first token is too high where requests queue.
    *seconds += *wait_ms / 1000 / setup.output / setup.batch;
    setup.counts_prompt = true;
  }
  // A short run lags its arrivals only by the time that its last requests take to finish. A run
  // that truly fell behind was at full load, and so counts as a full batch.
  const double lag = seconds.value_or(0) * setup.rate.value_or(0) * setup.output;
  if (lag > 2 || (lag > 1.1 && cost_of(setup, constants).saturated)) {
    setup.batch = full_batch(setup);
    setup.rate.reset();
  }
  if (setup.rate) seconds.reset();
  if (!seconds && !seen.joules_per_token) return std::nullopt;

  seen.labels.model = model_label(model);
  Residual residual{.of = case_of(setup, named, seen.labels, constants),
                    .weight = record::weight_under(seen.flags)};
  if (seconds) {
    const double least = seen.labels.own && card == &named ? residual.of.cost.least_seconds : 0;
    if (*seconds < least) residual.oddity = Residual::Oddity::too_fast;
    residual.time = std::log(std::max(*seconds, least) / residual.of.cost.seconds);
  }
  if (seen.joules_per_token)
    residual.energy = std::log(seen.joules_per_token->value() / residual.of.cost.joules);
  if (!std::isfinite(residual.time.value_or(0) + residual.energy.value_or(0))) return std::nullopt;
  // Offloading is inferred only if the run was also slow, since one card's name may stand for cards
  // with several sizes of memory.
  if (seen.labels.own &&
      residual.time.value_or(residual.energy.value_or(0)) > std::log(kOffloadingSlows) &&
      fits(model, setup.kernel.precision, named, setup.cards, {.context = 0}).fits == false)
    residual.oddity = Residual::Oddity::offloaded;
  return residual;
}

}  // namespace ecocompute::physics
