#include "engine/llama/llama_server.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/settings.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/server_endpoint.hpp"
#include "engine/setup_step.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

constexpr const char* kLlamaServer = "llama-server";
/// Unless --slots is given, an open loop gets as many as share this many tokens of context.
constexpr int kSharedContext = 32768;
/// As set_vocabulary in workers/llama_cpp/synthetic.cpp has it.
constexpr int kFirstByteToken = 3;

fs::path find_llama_server(Progress& progress) {
  if (const auto named = environment_variable("ECOCOMPUTE_LLAMA_SERVER")) {
    if (fs::is_regular_file(*named)) return fs::absolute(*named);
    throw usage_error("ECOCOMPUTE_LLAMA_SERVER is '" + *named + "', which is not a file",
                      "Name the program llama-server, or unset it.");
  }
  const fs::path of_checkout = libexec_folder() / "../checkout";
  fs::path own = of_checkout / kLlamaServer;
  const fs::path builder = of_checkout / "build-llama-server";
  if (!fs::exists(own) && fs::exists(builder)) {
    progress.note("Building llama-server; this happens once, and takes a few minutes.");
    const Command command{{fs::canonical(builder).string()}, {}};
    if (const auto fault = run_setup_step(command, "Building llama-server", progress))
      throw measurement_failed("the build of llama-server " + *fault);
  }
  if (fs::exists(own)) return own;
  if (const auto found = find_program(kLlamaServer)) return *found;
  throw measurement_failed(
      "measuring llama.cpp under load needs llama-server, and this copy of ecocompute has none",
      "Put one on PATH, or name it in ECOCOMPUTE_LLAMA_SERVER: llama.cpp's releases have it, as "
      "do `brew install llama.cpp` and `conda install -c conda-forge llama.cpp`. Or give each arm "
      "the URL of a server: --arm PRECISION=URL.");
}

int free_port() {
  const Descriptor probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (::bind(probe.get(), any, size) != 0 || ::getsockname(probe.get(), any, &size) != 0)
    throw measurement_failed("there is no free port for llama-server: " + system_message());
  return ntohs(address.sin_port);
}

/// What we choose for the server, and record.
struct ServerSettings {
  ServerSettings(const Plan& plan, const Arm& arm, const Json& place)
      : backend(find_string(place, "backend")),
        threads(plan.threads ? plan.threads : count_at<int>(place, "threads")),
        kv_cache(arm.option("kv_cache").value_or("f16")),
        flash_attention(arm.option("flash_attention").value_or("auto")) {
    for (const Json& device : find(place, "devices")) devices.push_back(device.get<std::string>());
    // The server's count of a prompt is a little above ours, and its contexts come in 256s.
    const int needed = plan.workload ? plan.context_length : plan.prompt_tokens + plan.tokens;
    context = (needed + 32 + 255) / 256 * 256;
    slots =
        plan.slots.value_or(plan.concurrencies.empty() ? std::clamp(kSharedContext / context, 4, 32)
                                                       : std::min(plan.concurrencies.back(), 256));
  }

  std::string flags() const {
    // A model that does not fit must fail, since a layer on the CPU is outside the card's meter.
    return fmt::format(
        "--parallel {} --ctx-size {} --cache-type-k {} --cache-type-v {} --flash-attn {} "
        "--gpu-layers {} --split-mode {} --fit off --cache-ram 0 --no-webui{}",
        slots, std::int64_t{slots} * context, kv_cache, kv_cache, flash_attention,
        backend == "cpu" ? 0 : 9999, backend == "cpu" || devices.size() > 1 ? "layer" : "none",
        threads ? fmt::format(" --threads {}", *threads) : "");
  }

  std::optional<std::string> backend;
  std::vector<std::string> devices;
  std::optional<int> threads;
  std::string kv_cache;
  std::string flash_attention;
  int context = 0;
  int slots = 0;
};

class LlamaServerRunner : public Runner {
 public:
  using StartWorker = std::function<std::unique_ptr<Runner>()>;

  LlamaServerRunner(Engine& servers, Arm served, ServerSettings settings, bool synthetic,
                    StartWorker start_worker)
      : served_(std::move(served)),
        settings_(std::move(settings)),
        synthetic_(synthetic),
        start_worker_(std::move(start_worker)),
        runner_(servers.start(served_, {})) {}

  LoadedModel load() override {
    LoadedModel loaded = runner_->load();
    // Nothing is taken on the user's word: we made the file, and placed it.
    loaded.settings.erase("unchecked");
    loaded.warnings.clear();
    loaded.stack.backend = settings_.backend;
    loaded.devices = settings_.devices;
    loaded.threads = settings_.threads;
    loaded.settings.insert({{"slots", std::to_string(settings_.slots)},
                            {"kv_cache", settings_.kv_cache},
                            {"flash_attention", settings_.flash_attention}});
    return loaded;
  }

  Generation generate(int tokens) override { return runner_->generate(tokens); }

  std::shared_ptr<ServerEndpoint> endpoint() override {
    auto endpoint = runner_->endpoint();
    if (!synthetic_) return endpoint;
    endpoint->reads_bytes = true;
    // Random weights pick any byte, and the server fails a reply that is not UTF-8.
    Json banned;
    for (int byte = 0x80; byte <= 0xff; ++byte) banned.push_back({kFirstByteToken + byte, false});
    endpoint->request = [plain = endpoint->request, banned](std::string prompt, int tokens) {
      Json request = plain(std::move(prompt), tokens);
      request["logit_bias"] = banned;
      return request;
    };
    return endpoint;
  }

  /// The server cannot score text, so it makes room for the worker.
  std::optional<Quality> score(const std::string& text, int window) override {
    runner_.reset();
    runner_ = start_worker_();
    runner_->load();
    return runner_->score(text, window);
  }

  std::string last_words() const override { return runner_ ? runner_->last_words() : ""; }

 private:
  Arm served_;
  ServerSettings settings_;
  bool synthetic_;
  StartWorker start_worker_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace

PreparedArm LlamaServerEngine::prepare(const Arm& arm) {
  if (program_.empty()) {
    program_ = find_llama_server(progress());
    place_ = ask_once({{"op", "describe"}}, plan().timeout).value_or(Json::object());
  }
  return LlamaEngine::prepare(arm);
}

std::unique_ptr<Runner> LlamaServerEngine::start(const Arm& arm, const PreparedArm& prepared) {
  const ServerSettings settings(plan_for_arm(plan(), arm), arm, place_);
  const int port = free_port();
  const Arm served{
      .label = arm.label,
      .precision = arm.precision,
      .value = fmt::format("http://127.0.0.1:{}", port),
      .start_command = fmt::format("exec {} --model {} --alias model --host 127.0.0.1 --port {} {}",
                                   shell_quote(program_.string()), shell_quote(prepared.model),
                                   port, settings.flags())};
  servers_.follow(*this);
  return std::make_unique<LlamaServerRunner>(
      servers_, served, settings, is_synthetic(plan().model_of(arm)),
      [this, arm, prepared] { return LlamaEngine::start(arm, prepared); });
}

}  // namespace ecocompute
