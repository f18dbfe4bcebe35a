#include "engine/llama/llama_server_engine.hpp"

#include <fmt/format.h>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "engine/installers.hpp"
#include "engine/llama/server_run.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

constexpr const char* kLlamaServer = "llama-server";

std::optional<fs::path> named_llama_server(const Env& env) {
  const auto named = env.path_variable("ECOCOMPUTE_LLAMA_SERVER");
  if (!named || fs::is_regular_file(*named)) return named;
  throw usage_error("ECOCOMPUTE_LLAMA_SERVER is '" + named->string() + "', which is not a file",
                    "Name the program llama-server, or unset it.");
}

/// The llama-server of the llama.cpp that the worker was built with. Only a checkout has it.
fs::path checkout_llama_server() { return libexec_folder() / "../checkout" / kLlamaServer; }

void build_checkout_llama_server(const Env& env) {
  const fs::path builder = checkout_llama_server().replace_filename("build-llama-server");
  if (fs::exists(checkout_llama_server()) || !fs::exists(builder)) return;
  env.note("Building llama-server; this happens once, and takes a few minutes.");
  const Command command{{fs::canonical(builder).string()}, {}};
  if (const auto fault = run_setup_step(command, "Building llama-server", env))
    throw measurement_failed("the build of llama-server " + *fault,
                             "Put a llama-server on PATH, or name one in ECOCOMPUTE_LLAMA_SERVER.");
}

/// Returns the servers that are already on this machine, best first. If the user names one, it is
/// the only one.
std::vector<fs::path> llama_servers_at_hand(const Env& env) {
  if (const auto named = named_llama_server(env)) return {*named};
  std::vector<fs::path> found;
  if (fs::exists(checkout_llama_server())) found.push_back(fs::canonical(checkout_llama_server()));
  if (const auto on_path = env.find_program(kLlamaServer)) found.push_back(*on_path);
  return found;
}

std::string why_off_the_card(const ServerProgram& server) {
  return fmt::format("{} {}.", server.path.string(),
                     server.fault ? "does not start: it " + *server.fault
                                  : "does not list the card with --list-devices");
}

/// Whether the user asks for the CPU by hiding every card from CUDA, which Vulkan would ignore.
bool user_hides_cards(const Env& env) {
  constexpr const char* visible = "CUDA_VISIBLE_DEVICES";
  return env.variables().contains(visible) && env.variable(visible).value_or("-")[0] == '-';
}

}  // namespace

ServerProgram LlamaServerEngine::examine(const fs::path& program) const {
  constexpr double least_patience_s = 60;
  return examine_server(program, cards(), confinement(), std::max(plan().timeout, least_patience_s),
                        env());
}

std::string LlamaServerEngine::find_server_for_card() {
  const bool named = named_llama_server(env()).has_value();
  if (!worker_on_cpu_ && !named) build_checkout_llama_server(env());
  const auto build = named ? std::nullopt : build_for_cards(cards(), env());
  const auto installed = build ? build->installed_server(env()) : std::nullopt;
  std::vector<fs::path> programs = llama_servers_at_hand(env());
  if (installed) programs.push_back(*installed);
  std::string obstacles;
  for (const fs::path& program : programs) {
    ServerProgram server = examine(program);
    if (!server.devices.empty()) {
      server_ = std::move(server);
      return {};
    }
    obstacles += why_off_the_card(server) + " ";
  }
  if (!installed) to_install_ = build;
  if (named) return obstacles + "Name another in ECOCOMPUTE_LLAMA_SERVER, or unset that.";
  return obstacles +
         fmt::format(
             "To get one that can use the card, llama.cpp needs {}. It is then installed on first "
             "use, unless PATH has such a llama-server; see docs/setup.md.",
             cards().is_nvml() ? "a working `cuda` driver, 525 or later, with its libcuda.so.1 (in "
                                 "a container, add compute to NVIDIA_DRIVER_CAPABILITIES)"
                               : "a `vulkan` driver for it, such as Mesa's");
}

EngineDescription LlamaServerEngine::describe() {
  EngineDescription description = LlamaEngine::describe();
  worker_on_cpu_ = description.backend == "cpu";
  const bool wants_cpu =
      plan().sensor == "rapl" || (user_hides_cards(env()) && !cards().meters_gpu());
  if (wants_cpu || (!worker_on_cpu_ && !plan().under_load() && !plan().prompts)) return description;

  const std::string how_to_use_card = find_server_for_card();
  if (server_) {
    return {server_->backend(), description.precisions, server_->build};
  }
  if (to_install_) {
    env().note(
        fmt::format("llama.cpp reaches the card through llama-server, which the first measurement "
                    "installs (about {}).",
                    format_bytes(to_install_->download_bytes)));
    return {to_install_->backend, description.precisions};
  }
  // The worker is on the card, and can answer prompts without a server.
  if (!worker_on_cpu_ && !plan().under_load()) return description;
  return {"cpu", description.precisions, description.version, {"CPU"}, how_to_use_card};
}

void LlamaServerEngine::install_server() {
  server_ = examine(to_install_.value().install_server(env()));
  to_install_.reset();
  if (!server_->devices.empty()) return;
  throw measurement_failed(
      "the llama-server that was installed cannot use the card: " + why_off_the_card(*server_),
      "Check the card's driver, or put a llama-server that can use it on PATH.");
}

void LlamaServerEngine::find_server_for_cpu(const char* purpose) {
  if (!named_llama_server(env())) build_checkout_llama_server(env());
  const std::vector<fs::path> programs = llama_servers_at_hand(env());
  if (programs.empty()) {
    throw measurement_failed(
        fmt::format("{} needs llama-server, and this copy of ecocompute has none", purpose),
        "Put one on PATH, or name it in ECOCOMPUTE_LLAMA_SERVER: llama.cpp's releases have it, as "
        "do `brew install llama.cpp` and `conda install -c conda-forge llama.cpp`. Or start a "
        "server for each format yourself, and give its URL: --arm PRECISION=URL.");
  }
  server_ = examine(programs.front());
  server_->devices.clear();
}

void LlamaServerEngine::choose_who_answers(const Arm& arm) {
  if (chat_template(arm) == ChatTemplate::unknown || named_llama_server(env())) {
    // The server would then compute elsewhere than the sensor meters.
    if (!worker_on_cpu_) {
      throw measurement_failed(
          "the model's chat template needs a llama-server that can use the card",
          "Put one on PATH, or name it in ECOCOMPUTE_LLAMA_SERVER.");
    }
    find_server_for_cpu("the model's chat template");
  } else if (chat_template(arm) == ChatTemplate::known && arm.label == plan().baseline().label) {
    env().step(
        "llama.cpp's library applies its own rendering of the model's chat template, which can "
        "leave out details such as a date. To run the template itself, name a llama-server in "
        "ECOCOMPUTE_LLAMA_SERVER.");
  }
}

void LlamaServerEngine::announce_server(const ServerProgram& server, const Arm& arm) {
  announced_ = true;
  if (server.devices.empty()) return;
  const ServerDevice& device = server.devices.front();
  const bool scores = worker_on_cpu_ && plan().quality && !is_synthetic(plan().arm_model(arm));
  env().note(fmt::format(
      "Running {} on {} ({}).{}", server.path.string(), device.name, device.id,
      scores
          ? " Perplexity and KL divergence are scored on the CPU, and their energy is not counted."
          : ""));
  if (device.is_software()) {
    env().warn(
        fmt::format("{} is a software device that computes on the CPU, so the figures will not be "
                    "those of a real card. Unset GGML_VK_VISIBLE_DEVICES.",
                    device.name));
  }
}

PreparedArm LlamaServerEngine::prepare(const Arm& arm) {
  if (plan().under_load() && !server_ && !to_install_)
    find_server_for_cpu("measuring llama.cpp under load");
  // A mistyped model is named before the large download.
  PreparedArm prepared = LlamaEngine::prepare(arm);
  if (to_install_) install_server();
  if (plan().prompts && !server_) choose_who_answers(arm);
  if (server_ && !announced_) announce_server(*server_, arm);
  return prepared;
}

std::unique_ptr<Runner> LlamaServerEngine::start(const Arm& arm, const PreparedArm& prepared) {
  if (!server_) return LlamaEngine::start(arm, prepared);
  ServerRun run{.plan = plan_for_arm(plan(), arm),
                .arm = arm,
                .environment = confinement(),
                .meters_card = sensor().meters_gpu(),
                .has_chat_template = chat_template(arm) != ChatTemplate::none,
                .env = env()};
  if (!run.plan.threads) run.plan.threads = default_threads();
  return start_llama_server(*server_, {prepared.model, end_tokens(arm)}, std::move(run));
}

}  // namespace ecocompute
