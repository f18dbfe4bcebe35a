#include "advice/requests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/asked_card.hpp"
#include "advice/asked_formats.hpp"
#include "advice/asked_model.hpp"
#include "advice/footprint.hpp"
#include "advice/long_context.hpp"
#include "base/error.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"
#include "catalog/typed_card.hpp"
#include "model/plan.hpp"
#include "model/stack.hpp"
#include "model/wall.hpp"

namespace ecocompute {
namespace {

std::string trimmed(const std::string& typed) { return std::string(trim(typed)); }

Engine engine_from(const std::string& typed, const Advisor& advisor) {
  Engine engine = engine_named(typed);
  std::vector<std::string> known;
  for (const Engine& each : known_engines()) known.push_back(each.name);
  if (engine.empty() || std::ranges::find(known, engine.name) != known.end() ||
      in_evidence(advisor, &Conditions::engine, engine.name)) {
    return engine;
  }
  if (const auto likely = closest_match(engine.name, known)) {
    throw usage_error(fmt::format("unknown engine '{}'", typed), "Did you mean " + *likely + "?");
  }
  return engine;
}

/// An app such as LM Studio gets the answer of the engine inside it, unless the user has compared
/// formats in the app itself.
void take_engine_inside_app(Question& question, const QuestionRequest& request,
                            const Advisor& advisor) {
  Engine inside = engine_inside(question.engine);
  const auto compares_in_app = [&](const Measurement& row) {
    return row.compares_energy() && question.engine == row.conditions.engine;
  };
  if (inside.empty() || std::ranges::any_of(advisor.evidence().measurements, compares_in_app))
    return;
  // On a Mac, LM Studio and Jan run MLX too.
  if (contains(lower(request.precision), "mlx") || is_mlx_name(question.model.name)) inside = kMlx;
  question.add_reading(fmt::format("'{}' is treated as {}, which is the engine that it uses.",
                                   one_line(trimmed(request.engine)), inside));
  question.engine = std::move(inside);
}

/// A misspelt package would pass for a stack that nobody has measured.
std::string versions_from(const std::string& typed) {
  // torch and cuda are left out, since the names of real packages are as close to them as a typo
  // is.
  static const std::vector<std::string> known{"transformers", "bitsandbytes", "accelerate",
                                              "llama.cpp"};
  const Versions versions = parse_versions(typed);
  for (const auto& [package, version] : versions) {
    const auto likely = closest_match(package, known);
    if (!likely || likely == package) continue;
    throw setting_error({"unknown package '{}' in --stack", package},
                        {"Did you mean {}?", *likely});
  }
  return format_versions(versions);
}

CacheType cache_type_named(const std::string& name) {
  for (const CacheType type : {CacheType::q8_0, CacheType::q4_0, CacheType::fp8}) {
    if (name == name_of(type)) return type;
  }
  return CacheType::f16;
}

Question setup_without_format(const QuestionRequest& request, const Advisor& advisor) {
  Question question = request.question;
  take_asked_card(question, request, advisor);
  question.engine = engine_from(trimmed(request.engine), advisor);
  question.stack = trimmed(request.stack);
  if (contains(question.stack, "=")) question.stack = versions_from(question.stack);
  return question;
}

}  // namespace

bool in_evidence(const Advisor& advisor, std::string Conditions::* field,
                 const std::string& value) {
  return std::ranges::any_of(advisor.evidence().measurements,
                             [&](const auto& row) { return row.conditions.*field == value; });
}

void refuse_list(const char* setting, const std::string& text,
                 bool (*is_name)(const std::string& piece)) {
  const std::vector<std::string> pieces = split(text, ',');
  if (pieces.size() < 2 || !std::ranges::all_of(pieces, is_name)) return;
  throw setting_error({"--{} takes one name here, and '{}' is a list", setting, text},
                      "Ask about one at a time, or compare them with `ecocompute advise`.");
}

SettingTable setup_settings(QuestionRequest& request) {
  // clang-format off
  return {
      {"gpu", "NAME", "The GPU, such as 4090, \"dual 3090\" or \"M4 Max 64GB\"", {}, &request.gpu},
      {"arch", "ARCH", "The GPU's architecture, such as ada. Alone it means any such card, and with it --gpu may be any name", {}, &request.arch},
      {"precision", "P", "The weights' format, such as Q4_K_M, AWQ, FP8 or NF4, or a width such as 4-bit", {}, &request.precision},
      {"engine", "NAME", "The program that runs the model: llama.cpp, ollama, lmstudio, mlx, vllm, sglang, tensorrt-llm or transformers", {}, &request.engine},
      {"stack", "STACK", "The software's versions, as PACKAGE=VERSION,... or as the id that `list` shows", {}, &request.stack},
      {"batch-size", "N", "How many sequences are generated at once", {}, &request.question.batch_size, {1, 1e6}, {"batch"}}};
  // clang-format on
}

SettingTable question_settings(QuestionRequest& request) {
  Question& question = request.question;
  SettingTable table = setup_settings(request);
  // clang-format off
  table.insert(table.end(), {
      {"model", "ID", "The model, as a name, an Ollama tag, a Hugging Face id, a file, a folder or a size such as 7B", {}, &request.model},
      {"params-b", "N", "The model's size in billions of parameters, in place of what --model implies", {}, &request.params_b, {kLeastParamsB, kMostParamsB}, {"params_b", "N"}},
      {"prompt-tokens", "N", "The length of each prompt, in tokens (default {})", {}, &question.prompt_tokens, {1, kLongestContext}},
      {"tokens", "N", "How many tokens each sequence generates (default {})", {}, &question.tokens, {1, kLongestContext}, {"tokens", "output_tokens"}},
      {"context-length", "N", "The context that each sequence needs memory for, such as 8192 or 32k (default: one sequence of 4096)", {}, &question.context_length, {1, kLongestContext}, {"context_length", "context", "ctx"}},
      {.name = "kv-cache", .value_name = "TYPE", .help = "The format of the KV cache (default f16)", .choices = {"f16", "q8_0", "q4_0", "fp8"}, .field = &request.kv_cache, .respell = cache_type_spelling},
      {"offload", "MODE", "Whether llama.cpp and Ollama may run on the CPU the part that does not fit in VRAM (default auto)", {"auto", "none"}, &request.offload},
      {"ram-gb", "N", "The machine's RAM in GB, for the part that runs on the CPU (default 64)", {}, &request.ram_gb, {0, 1e6}},
      {"ram-gb-s", "N", "The bandwidth of that RAM in GB/s (default {}, as in a desktop)", {}, &question.host_memory.gb_s, {1, 1e5}},
      {"memory-gb", "N", "The GPU's memory in GB, if the card is unknown or yours has another size", {}, &request.memory_gb, {0.25, 1e5}},
      {"bandwidth-gb-s", "N", "The GPU's memory bandwidth in GB/s. With it, --gpu may be any name", {}, &request.bandwidth_gb_s, {1, 1e6}},
      {"baseline", "P", "The format that the others are compared with (default FP16)", {}, &request.baseline},
      {"cards", "N", "How many GPUs the model is split over (default 1)", {}, &request.cards, {1, 1024}, {"cards", "num_gpus"}},
      {"rate", "REQUESTS_PER_S", "How many requests arrive each second, in place of a fixed batch", {}, &question.rate, {1e-4, 1e6}},
      {"power-limit", "WATTS", "The power limit of each GPU (default: its rated power)", {}, &request.power_limit_w, {1, 1e5}, {"power_limit_w"}},
      {"host-watts", "W", "The power that the rest of the machine draws, which the recommendation then counts", {}, &question.host_watts, {0, kMostHostWatts}},
      {"max-perplexity-increase", "PERCENT", "Rule out formats that raise perplexity by more. To pass the gate, this must have been measured (default 15, if no quality limit is given)", {}, &question.max_perplexity_increase, {-100, 1e6}},
      {"max-kl-divergence", "N", "Rule out formats whose KL divergence from the 16-bit model is higher (default 0.15, if no quality limit is given)", {}, &question.max_kl_divergence, {0, 1e3}},
      {"tokens-per-day", "N", "How many tokens you generate in a day, such as 50M, to get the daily kWh", {}, &request.tokens_per_day, {1, 1e18}},
      {"price", "PER_KWH", "The price of a kWh in any currency, to get the daily cost. It needs --tokens-per-day or --rate", {}, &request.price_per_kwh, {0, 1e6}},
      {"carbon", "G_PER_KWH", "The grid's grams of CO2 for each kWh, to get the daily emissions", {}, &request.grams_co2_per_kwh, {0, 1e4}}});
  // clang-format on
  return table;
}

Question setup_from(const QuestionRequest& request, const Advisor& advisor) {
  Question question = setup_without_format(request, advisor);
  if (const std::string typed = trimmed(request.precision); !typed.empty())
    question.precision = read_one_format("precision", typed, question, advisor);
  return question;
}

void require_comparable(const Question& question) {
  if (question.baseline == question.precision && !question.baseline.is_16_bit())
    throw setting_error({"--precision and --baseline are both {}", question.baseline.name});
  if (question.precision.is_16_bit() && !question.baseline.is_16_bit()) {
    throw setting_error(
        {"{} is not quantized, so it can only be the baseline", question.precision.name},
        "Swap --precision and --baseline, or leave --baseline out.");
  }
  const auto refusal = why_unsupported(question.engine, question.baseline, question.card);
  if (refusal && !question.baseline.is_16_bit())
    throw setting_error({"the baseline cannot run: {}", *refusal}, "Name another --baseline.");
  const auto ours = home_engine(question.precision);
  const auto theirs = home_engine(question.baseline);
  if (ours && theirs && ours != theirs) {
    throw usage_error(
        fmt::format("{} and {} belong to different engines", question.precision, question.baseline),
        "Ask about one at a time, and compare their joules per token.");
  }
}

Question subject_from(const QuestionRequest& request, const Advisor& advisor,
                      const LocalMachine& local) {
  Question question = setup_without_format(request, advisor);
  if (question.card.id.empty() && question.card.arch.empty())
    take_local_card(question, request, advisor, local);
  take_asked_model(question, request, advisor, local);
  take_engine_inside_app(question, request, advisor);
  question.size_was_given = request.params_b.has_value();
  question.cache_type = cache_type_named(request.kv_cache);
  if (request.ram_gb) question.host_memory.gb = *request.ram_gb;
  question.offloads = request.offload != "none";
  question.usage = daily_usage(question, request.tokens_per_day, request.price_per_kwh,
                               request.grams_co2_per_kwh);
  const auto counted = read_typed_card(trimmed(request.gpu)).count;
  question.cards = request.cards.value_or(counted.value_or(1));
  if (counted && counted != question.cards)
    throw setting_error({"--gpu names {} cards, and --cards {}", *counted, question.cards});
  if (request.power_limit_w)
    question.power_limit_w = checked_power_limit(*request.power_limit_w, question.card);
  return question;
}

Question question_from(const QuestionRequest& request, const Advisor& advisor,
                       const LocalMachine& local) {
  Question question = subject_from(request, advisor, local);
  const std::string typed = trimmed(request.precision);
  const std::string baseline = trimmed(request.baseline);
  if (!baseline.empty())
    question.baseline = read_one_format("baseline", baseline, question, advisor, typed);
  if (!typed.empty()) question.precision = read_one_format("precision", typed, question, advisor);
  if (!baseline.empty()) require_comparable(question);
  return question;
}

}  // namespace ecocompute
