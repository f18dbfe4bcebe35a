#include "advice/question_flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "advice/kernels.hpp"
#include "advice/long_context.hpp"
#include "core/error.hpp"
#include "core/plan.hpp"
#include "core/text.hpp"
#include "core/wall.hpp"
#include "evidence/typed_card.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

constexpr double kLeastParamsB = 1e-6;
constexpr double kMostParamsB = 1e4;

std::string given(const Arguments& arguments, const std::string& name) {
  std::string value(trim(arguments.text(name).value_or("")));
  // An unset shell variable must not widen the question unnoticed.
  if (value.empty() && arguments.has(name)) throw usage_error("--" + name + " is empty");
  return value;
}

bool in_evidence(const Advisor& advisor, std::string record::Conditions::* field,
                 const std::string& value) {
  return std::ranges::any_of(advisor.evidence().measurements,
                             [&](const auto& row) { return row.conditions.*field == value; });
}

std::string architecture_from(const std::string& typed, const Advisor& advisor) {
  std::string arch = lower(typed);
  if (arch == "ada lovelace" || arch == "lovelace") return "ada";
  const std::vector<std::string> known = known_architectures();
  if (arch.empty() || std::ranges::find(known, arch) != known.end() ||
      in_evidence(advisor, &record::Conditions::gpu_arch, arch)) {
    return arch;
  }
  const auto likely = closest_match(arch, known);
  throw usage_error(fmt::format("unknown architecture '{}'", typed),
                    fmt::format("{}Known: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(known, ", ")));
}

Card card_from(const Arguments& arguments, const Advisor& advisor) {
  const std::string name = read_typed_card(given(arguments, "gpu")).name;
  const std::string arch = architecture_from(given(arguments, "arch"), advisor);
  if (const auto card = name.empty() ? std::nullopt : advisor.find_card(name)) {
    if (arch.empty() || arch == card->arch || !card->memory_gb) return *card;
    throw usage_error(fmt::format("the {} is {}, not {}", card->name, card->arch, arch),
                      "Leave --arch out.");
  }
  if (name.empty() || !arch.empty()) return card_named(name, arch);
  const std::vector<std::string> similar = similar_cards(name);
  throw usage_error(
      fmt::format("unknown card '{}'", name),
      fmt::format("{}For a card that is not in the table, add --arch ({}).",
                  similar.empty() ? "" : fmt::format("Did you mean {}? ", fmt::join(similar, ", ")),
                  fmt::join(known_architectures(), ", ")));
}

void take_local_card(Question& question, const Advisor& advisor, const LocalMachine& local) {
  const std::optional<Device> device = local.card ? local.card() : std::nullopt;
  if (!device) {
    throw usage_error(
        local.card ? "no card is named, and this machine has none" : "no card is named",
        "Name one with --gpu, such as --gpu 4090, or an architecture with --arch.");
  }
  Card card = advisor.find_card(device->name).value_or(card_named(device->name, device->arch));
  // Variants of one name differ in memory, and the driver knows which this is.
  if (device->memory_bytes)
    card.memory_gb = std::ceil(static_cast<double>(*device->memory_bytes) / (1U << 30U));
  // A laptop's maker sets its power, anywhere in a wide range.
  if (device->power_limit_floats && device->max_power_limit_w) {
    card.rated_watts = device->max_power_limit_w;
  } else if (device->power_limit_w > 0 && device->power_limit_w != card.rated_watts) {
    question.power_limit_w = device->power_limit_w;
  }
  question.card = std::move(card);
}

std::string engine_from(const std::string& typed, const Advisor& advisor) {
  static const std::vector<std::string> known = split(
      "transformers llama.cpp vllm sglang tensorrt-llm ollama tgi openai command worker", ' ');
  std::string engine = canonical_engine(typed);
  if (engine.starts_with("tensorrt") || engine.starts_with("trt")) return "tensorrt-llm";
  if (engine.empty() || std::ranges::find(known, engine) != known.end() ||
      in_evidence(advisor, &record::Conditions::engine, engine)) {
    return engine;
  }
  if (const auto likely = closest_match(engine, known)) {
    throw usage_error(fmt::format("unknown engine '{}'", typed), "Did you mean " + *likely + "?");
  }
  return engine;
}

std::string precision_from(const std::string& typed, const std::string& engine,
                           const Advisor& advisor) {
  std::string precision = canonical_precision(typed, engine);
  if (precision == "FP32") {
    throw usage_error("FP32 is not quantized, and advice knows nothing wider than 16 bits",
                      "Name a precision such as FP16, NF4, FP8 or Q4_0.");
  }
  // Servers have precisions of their own.
  const bool closed =
      engine.empty() || engine == "transformers" || engine == "llama.cpp" || engine == "ollama";
  const auto runs_in = [&](const char* name) {
    const auto kernel = physics::kernel_for(precision, name, {});
    return kernel && kernel->comparable;
  };
  const bool known = engine_of_precision(precision) || precision.ends_with("_INT4") ||
                     runs_in("llama.cpp") || (runs_in("vllm") && precision != "INT4") ||
                     in_evidence(advisor, &record::Conditions::precision, precision);
  if (closed && !known && !precision.empty()) require_precision(typed);
  return precision;
}

/// A misspelt package would pass for a stack that nobody has measured.
std::string versions_from(const std::string& typed) {
  // Not torch or cuda: real packages lie as near to those as a slip does.
  static const std::vector<std::string> known{"transformers", "bitsandbytes", "accelerate",
                                              "llama.cpp"};
  const Versions versions = parse_versions(typed);
  for (const auto& [package, version] : versions) {
    const auto likely = closest_match(package, known);
    if (!likely || likely == package) continue;
    throw usage_error(fmt::format("unknown package '{}' in --stack", package),
                      "Did you mean " + *likely + "?");
  }
  return format_versions(versions);
}

ModelFacts facts_from(const std::string& model, const LocalMachine& local) {
  if (auto facts = local.read_folders ? facts_from_disk(model) : std::nullopt) return *facts;
  if (const auto size = parse_number(model)) return {.params_b = size};
  return facts_from_name(is_synthetic(model) ? model.substr(kSyntheticPrefix.size()) : model);
}

void add_model(Question& question, const Arguments& arguments, const Advisor& advisor,
               const LocalMachine& local) {
  const std::string model = given(arguments, "model");
  if (!model.empty()) question.facts = facts_from(model, local);
  if (!question.facts.key.empty()) question.model = model;
  auto size = arguments.number("params-b", kLeastParamsB, kMostParamsB);
  if (!size) size = question.facts.params_b;
  for (const record::Measurement& row : advisor.evidence().measurements) {
    if (!size && !model.empty() && row.conditions.model == model) size = row.conditions.params_b;
  }
  if (!size || *size < kLeastParamsB || *size > kMostParamsB) {
    throw usage_error(
        model.empty() ? "no model is named" : fmt::format("cannot tell the size of '{}'", model),
        fmt::format(
            "Give --params-b in billions, or a --model such as 500M, 8x7B, Qwen/Qwen2.5-3B{}.",
            local.read_folders ? " or a folder" : ""));
  }
  question.params_b = *size;
  if (std::error_code ignored; local.read_folders && fs::is_directory(model, ignored))
    question.layout = layout_from_folder(model, question.facts, *size);
}

std::optional<Usage> usage_from(const Arguments& arguments) {
  const auto price = arguments.number("price", 0, 1e6);
  const auto carbon = arguments.number("carbon", 0, 1e4);
  if (const auto tokens = arguments.number("tokens-per-day", 1, 1e18))
    return Usage{*tokens, price, carbon};
  if (price || carbon) throw usage_error("--price and --carbon need --tokens-per-day");
  return std::nullopt;
}

}  // namespace

std::vector<Flag> setup_flags() {
  return {
      {"gpu", "NAME", "The card: 4090, \"NVIDIA A100-SXM4-80GB\", ..."},
      {"arch", "ARCH", "Its architecture: alone, any such card; with it, --gpu may be any name"},
      {"precision", "P", "NF4, FP8, AWQ, NVFP4, Q4_K_M, ..."},
      {"engine", "NAME", "transformers, llama.cpp, ollama, vllm, sglang, tensorrt-llm"},
      {"stack", "STACK", "A stack's id, or PACKAGE=VERSION,..."},
      {"batch-size", "N", "Sequences generated at once"}};
}

std::vector<Flag> question_flags() {
  std::vector<Flag> flags = setup_flags();
  flags.insert(
      flags.end(),
      {{"model", "ID", "A hub id, a folder or a size: Qwen/Qwen2.5-3B, 500M, 8x7B"},
       {"params-b", "N", "Billions of parameters, whatever --model implies"},
       {"prompt-tokens", "N", "The prompt's length (default 32)"},
       {"tokens", "N", "New tokens in each sequence (default 256)"},
       {"baseline", "P", "The precision to compare with (default FP16)"},
       {"cards", "N", "How many such cards share the model (default 1)"},
       {"rate", "REQUESTS_PER_S", "Requests arrive at this rate, in place of a full batch"},
       {"power-limit", "WATTS", "Of each card (default: its rated power)"},
       {"host-watts", "W",
        "What the rest of the machine draws; the pick and the gate then count it"},
       {"max-perplexity-increase", "PERCENT", "Lock the gate above this, or if unmeasured"},
       {"tokens-per-day", "N",
        "Scale the answer to kWh: the GPU's, and the host's with --host-watts"},
       {"price", "PER_KWH", "And to money, in any currency"},
       {"carbon", "G_PER_KWH", "And to CO2, from the grid's grams for each kWh"}});
  return flags;
}

Question setup_from(const Arguments& arguments, const Advisor& advisor) {
  Question question{.card = card_from(arguments, advisor),
                    .engine = engine_from(given(arguments, "engine"), advisor),
                    .stack = given(arguments, "stack"),
                    .batch_size = arguments.integer("batch-size", 1, 1'000'000).value_or(1)};
  question.precision = precision_from(given(arguments, "precision"), question.engine, advisor);
  if (contains(question.stack, "=")) question.stack = versions_from(question.stack);
  return question;
}

Question question_from(const Arguments& arguments, const Advisor& advisor,
                       const LocalMachine& local) {
  Question question = setup_from(arguments, advisor);
  if (question.card.id.empty() && question.card.arch.empty())
    take_local_card(question, advisor, local);
  add_model(question, arguments, advisor, local);
  question.max_perplexity_increase = arguments.number("max-perplexity-increase", -100, 1e6);
  question.prompt_tokens =
      arguments.integer("prompt-tokens", 1, kLongestContext).value_or(question.prompt_tokens);
  question.tokens = arguments.integer("tokens", 1, kLongestContext).value_or(question.tokens);
  question.host_watts = arguments.number("host-watts", 0, kMostHostWatts);
  question.usage = usage_from(arguments);
  const auto counted = read_typed_card(given(arguments, "gpu")).count;
  question.cards = arguments.integer("cards", 1, 1024).value_or(counted.value_or(1));
  if (counted && counted != question.cards)
    throw usage_error(
        fmt::format("--gpu names {} cards, and --cards {}", *counted, question.cards));
  question.rate = arguments.number("rate", 1e-4, 1e6);
  if (arguments.has("power-limit")) {
    // No driver takes a limit far from the card's rating.
    const auto& rated = question.card.rated_watts;
    question.power_limit_w = arguments.number("power-limit", rated ? std::ceil(*rated / 5) : 5,
                                              rated ? std::floor(*rated * 1.5) : 5000);
  }
  if (arguments.has("baseline")) {
    question.baseline = precision_from(given(arguments, "baseline"), question.engine, advisor);
    if (question.baseline == question.precision && !is_16_bit(question.baseline))
      throw usage_error("--precision and --baseline are both " + question.baseline);
    if (is_16_bit(question.precision) && !is_16_bit(question.baseline)) {
      throw usage_error(question.precision + " is compared with nothing",
                        "Swap --precision and --baseline, or leave --baseline out.");
    }
    const auto kernel = physics::kernel_for(question.baseline, question.engine, question.card);
    if (kernel && !kernel->refusal.empty() && !is_16_bit(question.baseline))
      throw usage_error("the baseline cannot run: " + kernel->refusal, "Name another --baseline.");
    const auto ours = engine_of_precision(question.precision);
    const auto theirs = engine_of_precision(question.baseline);
    if (ours && theirs && ours != theirs) {
      throw usage_error(fmt::format("{} and {} belong to different engines", question.precision,
                                    question.baseline),
                        "Ask for each apart, and compare their joules per token.");
    }
  }
  return question;
}

}  // namespace ecocompute
