#include "advice/measure_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "advice/cannot_run.hpp"
#include "advice/fleet.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model_family.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"
#include "model/plan.hpp"

namespace ecocompute {
namespace {

/// How a server spells the settings that a measurement depends on.
struct ServerFlags {
  /// The command, with a place for the weights.
  std::string_view start;
  std::string_view context;
  std::string_view cards;
  std::string_view most_sequences;
  /// Whether it takes --dtype, and can narrow a 16-bit model to FP8 as it loads it.
  bool converts = false;
};

/// The flags are those of vLLM 0.36, SGLang 1.0.1 and the `serve` command of TensorRT-LLM.
std::optional<ServerFlags> server_flags(const Engine& engine) {
  if (engine == kVllm) {
    return ServerFlags{"vllm serve {} --host 127.0.0.1", "--max-model-len",
                       "--tensor-parallel-size", "--max-num-seqs", true};
  }
  if (engine == kSglang) {
    return ServerFlags{"python -m sglang.launch_server --model-path {} --port 8000",
                       "--context-length", "--tp-size", "--max-running-requests", true};
  }
  if (engine == kTensorRtLlm)
    return ServerFlags{"trtllm-serve {}", "--max_seq_len", "--tp_size", "--max_batch_size"};
  return std::nullopt;
}

/// Whether the model is a checkpoint that was quantized already, and so can be no baseline.
bool is_quantized_checkpoint(const Model& model) {
  return !is_gguf_name(model.name) && !is_ollama_tag(model.name) && !model.has_only_files &&
         !model.experts_in_mxfp4 && !stated_format_words(model).empty() &&
         lower(model.name) != lower(model.hub_id);
}

/// The 16-bit model that a checkpoint was made from, if its name is that one's and a format's.
std::string original_of(const Model& checkpoint) {
  std::string id = hub_id_as_named(checkpoint);
  const std::string name = model_base_name(checkpoint.name);
  const std::string start = model_base_name(id) + "-";
  const bool adds_format_alone =
      !id.empty() && name.starts_with(start) && !format_meanings(name.substr(start.size())).empty();
  return adds_format_alone ? id : "MODEL";
}

/// `advise` takes a model's name in any form, but `measure` needs a hub id, a path or a shape.
std::string loadable_model(const Question& question) {
  const std::string& model = question.model.name;
  if (is_quantized_checkpoint(question.model)) return original_of(question.model);
  if (contains(model, "/") || lower(model).ends_with(".gguf") || is_synthetic(model)) return model;
  if (std::string id = hub_id_as_named(question.model); !id.empty()) return id;
  if (!model.empty() || question.model.mixture_of_experts) return "MODEL";
  return example_model(question.params_b).value_or("MODEL");
}

/// vLLM refuses FP16 for the models that overflow in it, and MXFP4's kernels take only BF16. Every
/// Gemma gets BF16 to be safe, since a derived model's name may not tell its generation.
bool is_served_in_bf16(const Question& question) {
  if (question.baseline == kBf16 || question.precision == kBf16) return true;
  if (nvidia_generation(question.card.arch) < NvidiaGeneration::ampere) return false;
  return question.precision == kMxfp4 || question.model.experts_in_mxfp4 ||
         overflows_in_fp16(question.model) || contains(lower(question.model.name), "gemma");
}

class CommandWriter {
 public:
  explicit CommandWriter(const Question& question)
      : question_(question), model_(loadable_model(question)), arms_{question.baseline} {
    if (!question.precision.counts_as(question.baseline)) arms_.push_back(question.precision);
  }

  MeasureCommand write() {
    const bool made_here = std::ranges::all_of(arms_, [&](const Precision& arm) {
      return arm.measurable && (arm.is_16_bit() || home_engine(arm) == question_.engine);
    });
    if (is_mac()) {
      add_remote_servers();
    } else if (question_.engine == kOllama) {
      add_ollama_tags();
    } else if (question_.engine == kLlamaCpp ||
               (question_.engine == kTransformers && made_here && !question_.rate)) {
      add_own_engine();
    } else {
      add_started_servers();
    }
    if (model_ == "MODEL" && is_quantized_checkpoint(question_.model))
      needs_.emplace_back("MODEL stands for the 16-bit model that yours was made from.");
    add_workload();
    add_sensor();
    return {"ecocompute measure" + flags_, std::move(needs_)};
  }

 private:
  bool is_mac() const { return question_.card.vendor() == Vendor::apple; }
  /// `measure` reads NVIDIA's cards and AMD's GPUs itself.
  bool has_sensor() const {
    return question_.card.vendor() == Vendor::amd || !usually_runs_llama_cpp(question_.card);
  }

  void add(std::string_view flag, const auto& value) {
    flags_ += fmt::format(" {} {}", flag, shell_quote(fmt::format("{}", value)));
  }

  /// Names the arms and the baseline. `value` gives an arm's file, tag or address, or nothing where
  /// the engine finds the model by itself.
  void add_arms(const auto& value) {
    for (const Precision& arm : arms_) {
      if (const std::optional<std::string> given = value(arm)) {
        add("--arm", fmt::format("{}={}", arm, *given));
      } else if (arm == arms_.back()) {
        add("--precision", arm);
      }
    }
    if (arms_.front() != kFp16) add("--baseline", arms_.front());
  }

  void add_context() {
    if (question_.context_length) add("--context-length", measured_context(question_));
    if (question_.cache_type == CacheType::f16 || question_.cache_type == CacheType::fp8) return;
    if (question_.engine == kOllama) {
      needs_.push_back(
          fmt::format("Start Ollama with OLLAMA_FLASH_ATTENTION=1 and OLLAMA_KV_CACHE_TYPE={}.",
                      name_of(question_.cache_type)));
    } else if (question_.engine == kLlamaCpp) {
      for (const Precision& arm : arms_)
        add("--arm-option", fmt::format("{}:kv_cache={}", arm, name_of(question_.cache_type)));
    }
  }

  /// `measure` makes most formats itself. It cannot make a publisher's own mixture, nor a format
  /// that needs an importance matrix.
  void add_own_engine() {
    add("--model", model_);
    if (arms_.back().is_16_bit()) add("--engine", question_.engine);
    add_arms([&](const Precision& arm) {
      const bool can_be_made = arm.measurable && !arm.needs_importance_matrix();
      return can_be_made ? std::nullopt : std::optional(published_file(arm));
    });
    add_context();
    if (question_.rate && question_.batch_size > 1) add("--slots", question_.batch_size);
    const Vendor vendor = question_.card.vendor();
    if (question_.engine == kLlamaCpp && (vendor == Vendor::amd || vendor == Vendor::intel)) {
      needs_.push_back(fmt::format("It needs a Vulkan or {} build of llama.cpp.",
                                   vendor == Vendor::amd ? "ROCm" : "SYCL"));
    }
  }

  /// The model's file of that format in the asked repository or folder, or a blank to fill in.
  std::string published_file(const Precision& arm) {
    const ModelFile* file = question_.model.file_at(arm);
    if (file != nullptr && question_.model.has_only_files)
      return fmt::format("{}/{}", model_.substr(0, model_.find(':')), file->name);
    needs_.push_back(fmt::format(
        "{}.gguf stands for a published file, since `measure` cannot make that format.", arm));
    return arm.name + ".gguf";
  }

  /// Only a name that came as a tag is known to be in Ollama's library.
  void add_ollama_tags() {
    const std::string& name = question_.model.name;
    const bool is_tag = is_ollama_tag(name);
    const auto has_tag = [&](const Precision& arm) { return is_tag && is_in_ollama_library(arm); };
    add("--model", is_tag ? name : model_);
    add("--engine", kOllama);
    if (is_tag && question_.model.experts_in_mxfp4 &&
        arms_ == std::vector{kOllama.resolve(kMxfp4)}) {
      // The library has such a model only as it was published.
      add_arms([&](const Precision& /*arm*/) { return name; });
      return add_context();
    }
    const std::string repository = std::ranges::all_of(arms_, has_tag) ? "" : gguf_repository();
    add_arms([&](const Precision& arm) {
      const std::string file = arm == kFp16 ? "F16" : replace_all(arm.name, "UD_", "UD-");
      return has_tag(arm) ? std::nullopt
                          : std::optional(fmt::format("hf.co/{}:{}", repository, file));
    });
    add_context();
  }

  /// The repository on the hub that has the model's GGUF files, or a blank to fill in.
  std::string gguf_repository() {
    std::string_view name = model_;
    for (const std::string_view host : {"https://", "hf.co/", "huggingface.co/"}) {
      if (name.starts_with(host)) name.remove_prefix(host.size());
    }
    name = name.substr(0, name.find(':'));
    if (std::ranges::count(name, '/') == 1 && lower(name).ends_with("-gguf"))
      return std::string(name);
    needs_.emplace_back(
        "OWNER stands for someone who publishes this model's GGUF files on the hub.");
    return fmt::format("OWNER/{}-GGUF", name.substr(name.rfind('/') + 1));
  }

  /// Servers take turns on the card, since two rarely fit it.
  void add_started_servers() {
    add("--model", model_);
    const auto server = server_flags(question_.engine);
    const bool in_bf16 = server && (!server->converts || is_served_in_bf16(question_));
    for (Precision& arm : arms_) {
      if (arm.is_16_bit() && in_bf16) arm = kBf16;
    }
    add_arms([](const Precision& /*arm*/) { return "localhost:8000"; });
    if (question_.cache_type == CacheType::fp8 && !(server && server->converts))
      needs_.emplace_back("Set the KV cache's type to FP8 in the server's configuration.");
    for (const Precision& arm : arms_) {
      add("--arm-start",
          arm.name + "=" +
              (server ? serving_command(*server, arm, in_bf16) : "COMMAND THAT SERVES IT"));
    }
  }

  std::string serving_command(const ServerFlags& server, const Precision& arm, bool in_bf16) {
    const std::string blank = arm.name + "_CHECKPOINT";
    std::string weights = blank;
    const bool comes_in_mxfp4 = question_.model.experts_in_mxfp4;
    if (comes_in_mxfp4 ? arm == kMxfp4 : arm.is_16_bit()) weights = shell_quote(model_);
    // vLLM 0.36 prefers fp8_per_tensor, but takes this name, as its old releases and SGLang do.
    if (arm == kFp8 && server.converts && !comes_in_mxfp4)
      weights = shell_quote(model_) + " --quantization fp8";
    if (const Model& model = question_.model;
        is_quantized_checkpoint(model) && contains(model.name, "/") && arm == stated_format(model))
      weights = shell_quote(model.name);
    if (weights == blank) needs_.push_back(blank + " stands for a hub id.");
    std::string command = fmt::format(fmt::runtime(server.start), weights);
    // Left to itself, a server takes the checkpoint's type and the longest context that the model
    // has, for which the card may have no room.
    if (server.converts) command += in_bf16 ? " --dtype bfloat16" : " --dtype float16";
    command += fmt::format(" {} {}", server.context, measured_context(question_));
    if (question_.cache_type == CacheType::fp8 && server.converts)
      command += " --kv-cache-dtype fp8_e4m3";
    if (question_.cards > 1) command += fmt::format(" {} {}", server.cards, question_.cards);
    if (question_.batch_size > 1)
      command += fmt::format(" {} {}", server.most_sequences, question_.batch_size);
    return command;
  }

  /// ecocompute is a program for Linux, so a Mac is measured from another computer.
  void add_remote_servers() {
    add("--model", model_);
    add("--engine", kOpenAi);
    int port = 8000;
    add_arms([&](const Precision& /*arm*/) { return fmt::format("MAC:{}", port++); });
    flags_ += " --allow-remote";
    needs_.push_back(
        fmt::format("It must run on Linux, while your Mac (MAC) serves each format with {}.",
                    question_.engine == kMlx ? "mlx_lm.server" : "llama-server"));
  }

  void add_workload() {
    if (question_.rate) {
      add("--rate", fmt::format("{:g}", *question_.rate));
    } else if (question_.batch_size != 1) {
      add("--batch-size", question_.batch_size);
    }
    if (question_.cards > 1 && has_sensor())
      add("--device", fmt::to_string(fmt::join(std::views::iota(0, question_.cards), ",")));
    if (question_.prompt_tokens != kUsualPromptTokens)
      add("--prompt-tokens", question_.prompt_tokens);
    if (question_.tokens != kUsualTokens) add("--tokens", question_.tokens);
    if (question_.host_watts) add("--host-watts", fmt::format("{:g}", *question_.host_watts));
    if (const auto& limit = question_.power_limit_w)
      needs_.push_back(fmt::format("Set the card's power limit to {:g} W first.", *limit));
  }

  void add_sensor() {
    if (has_sensor()) return;
    const Card& card = question_.card;
    const bool jetson = card.vendor() == Vendor::nvidia && card.watts_cover_package;
    add("--sensor", "command");
    add("--sensor-cmd", "COMMAND THAT PRINTS WATTS");
    const char* source = jetson ? "tegrastats" : "a smart plug";
    needs_.push_back(fmt::format("`measure` has no sensor for this device, so use {}.",
                                 is_mac() ? "powermetrics or a smart plug" : source));
  }

  const Question& question_;
  std::string model_;
  /// The baseline comes first.
  std::vector<Precision> arms_;
  std::string flags_;
  std::vector<std::string> needs_;
};

}  // namespace

MeasureCommand write_measure_command(const Question& question) {
  return CommandWriter(question).write();
}

std::string latency_flags(const LatencyLimits& limits, double window_seconds) {
  std::string flags;
  if (limits.max_ttft_ms) flags += fmt::format(" --max-ttft-ms {}", *limits.max_ttft_ms);
  if (limits.max_tpot_ms) flags += fmt::format(" --max-tpot-ms {}", *limits.max_tpot_ms);
  const Plan usual;
  if (limits.percentile != usual.percentile)
    flags += fmt::format(" --percentile {}", limits.percentile);
  if (window_seconds > usual.duration) flags += fmt::format(" --duration {:.0f}", window_seconds);
  return flags;
}

int measured_context(const Question& question) {
  const int filled = question.prompt_tokens + question.tokens;
  if (question.context_length > filled) return *question.context_length;
  // A server counts a prompt with its own tokenizer and template, and may find it longer.
  const int with_margin = filled + (question.prompt_tokens / 4) + 32;
  const int wanted = std::max(with_margin, question.context_length.value_or(kDefaultContext));
  return std::max(filled, std::min(wanted, question.model.context_limit.value_or(wanted)));
}

bool is_in_ollama_library(const Precision& precision) {
  return precision == kOllama.default_precision || precision == kQ8_0 || precision == kFp16;
}

}  // namespace ecocompute
