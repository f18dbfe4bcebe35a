#include "engine/server/server_engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/server/completion.hpp"
#include "engine/server/server_identity.hpp"
#include "io/child_process.hpp"
#include "io/interrupt.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

/// llama.cpp may run a few tokens past the limit to finish a multi-byte character.
constexpr int kServerOvershoot = 4;
/// Shorter ones are placeholders such as "EMPTY", and hiding those would garble messages.
constexpr std::size_t kShortestSecret = 8;

std::optional<std::string> api_key() {
  auto key = environment_variable("ECOCOMPUTE_API_KEY");
  if (!key) key = environment_variable("OPENAI_API_KEY");
  if (key) key = std::string(trim(*key));
  return key;
}

/// Servers quote a wrong key in their errors and logs, and those end up in session.json.
std::string without_key(const std::string& text) {
  const auto key = api_key();
  return key && key->size() >= kShortestSecret ? replace_all(text, *key, "[key]") : text;
}

class ServerRunner : public Runner {
 public:
  ServerRunner(const Plan& plan, const Arm& arm, EnvironmentVariables environment,
               std::uint32_t& serial)
      : plan_(plan),
        arm_(arm),
        environment_(std::move(environment)),
        address_(ServerAddress::parse(arm.value.value())),
        client_(address_, api_key(), [this] { watch_process(); }),
        serial_(serial) {}

  LoadedModel load() override {
    if (arm_.start_command) start_process(*arm_.start_command);
    await_readiness();
    LoadedModel loaded = identify_server(client_, arm_.served_model, plan_.model, plan_.timeout);
    model_ = loaded.settings.at(kServedModelSetting);
    loaded.settings["server"] = process_ ? "started for each run" : "resident";
    return loaded;
  }

  Generation generate(int tokens) override {
    std::vector<std::string> bodies;
    for (int i = 0; i < plan_.batch_size; ++i) {
      bodies.push_back(
          to_line(completion_request(model_, plan_.prompt_tokens, tokens, plan_.seed + serial_++)));
    }
    Generation generation;
    for (const ServerReply& reply : client_.post_all("/v1/completions", bodies, plan_.timeout)) {
      const Completion completion = checked(reply, tokens);
      generation.tokens += completion.tokens.value_or(0);
      generation.prompt_tokens = completion.prompt_tokens;
      if (completion.reused_cache && generation.warnings.empty()) {
        generation.warnings.push_back(fmt::format(
            "The server of {} reused its prompt cache although asked not to, so it skipped some "
            "work. Start it with prefix caching off.",
            arm_.label));
      }
    }
    return generation;
  }

  int allowed_overshoot() const override { return kServerOvershoot; }

  std::string last_words() const override {
    return process_ ? without_key(process_->last_words()) : "";
  }

 private:
  [[noreturn]] void fail(const std::string& what, const std::string& remedy) const {
    throw measurement_failed(fmt::format("the server at {} {}. {}{}", address_.root,
                                         printable(without_key(what).substr(0, 600)), remedy,
                                         last_words()));
  }

  void start_process(const std::string& line) {
    if (client_.get("/v1/models", plan_.timeout).status != 0) {
      fail("already answers, before --arm-start has run",
           "Stop it, or it would be measured instead.");
    }
    Command command = Command::shell(line);
    command.environment = environment_;
    process_.emplace(command);
  }

  /// Also drains its log, which would otherwise fill the pipe and stall it.
  void watch_process() {
    if (process_ && process_->wait(0.001) && process_->exit_code() != 0) {
      fail(process_->describe_exit(), "Try the --arm-start command by hand.");
    }
  }

  void await_readiness() {
    const Stopwatch watch;
    while (true) {
      watch_process();
      const ServerReply reply = client_.get("/v1/models", plan_.timeout);
      require_accepted_key(reply);
      if (reply.status == 0 && !process_) {
        fail("does not answer: " + reply.body, "Start it, or let --arm-start do that.");
      }
      // llama-server lists its model while /health still says that it is loading.
      if (reply.status != 0 && reply.status != 503 &&
          client_.get("/health", plan_.timeout).status != 503) {
        return;
      }
      if (watch.seconds() > plan_.timeout) {
        fail(fmt::format("was not ready within {:g} s", plan_.timeout),
             "Check its port, or raise --timeout.");
      }
      pause_for(0.1);
    }
  }

  void require_accepted_key(const ServerReply& reply) const {
    if (reply.status != 401 && reply.status != 403) return;
    fail(fmt::format("refused the key (HTTP {})", reply.status), "Set OPENAI_API_KEY to its key.");
  }

  Completion checked(const ServerReply& reply, int asked) const {
    require_accepted_key(reply);
    if (reply.status == 0) fail("did not finish its answer: " + reply.body, "See its log.");
    Completion completion = parse_completion(reply.body);
    if (reply.status != 200 || completion.error) {
      fail(fmt::format("answered HTTP {}: {}", reply.status, completion.error.value_or(reply.body)),
           "Check the URL, --arm-model and the server's context length.");
    }
    if (!completion.tokens) {
      fail("sent no usage, so its tokens cannot be counted",
           "It must honour stream_options.include_usage.");
    }
    if (completion.truncated) fail("truncated the context", "Give it a longer one.");
    if (*completion.tokens < asked) {
      fail(fmt::format("stopped after {} of {} tokens", *completion.tokens, asked),
           "It must honour ignore_eos and have room in its context; with Ollama, which cannot "
           "ignore the end of text, lower --tokens.");
    }
    return completion;
  }

  const Plan& plan_;
  const Arm& arm_;
  EnvironmentVariables environment_;
  ServerAddress address_;
  /// Before the client, so that its connections close first and the server can stop at once.
  std::optional<ChildProcess> process_;
  ServerClient client_;
  std::uint32_t& serial_;
  std::string model_;
};

}  // namespace

PreparedArm ServerEngine::prepare(const Arm& arm) {
  const ServerAddress address = ServerAddress::parse(arm.value.value());
  if (!address.is_local()) {
    if (!plan().allow_remote) {
      throw usage_error(
          address.host + " is a remote host, but the meter reads this machine's cards",
          "Run ecocompute there. If the server does run on this machine's card, as "
          "in a container, add --allow-remote.");
    }
    progress().warn(address.host + " looks remote (--allow-remote). Only this machine is metered.");
  }
  if (arm.start_command && without_key(*arm.start_command) != *arm.start_command) {
    throw usage_error("--arm-start is recorded, and holds the API key",
                      "Write $OPENAI_API_KEY inside single quotes instead.");
  }
  warn_of_sharing(arm);
  return {.model = address.root};
}

void ServerEngine::warn_of_sharing(const Arm& arm) const {
  if (arm.start_command) return;
  for (const Arm& other : plan().arms) {
    if (other.label == arm.label) continue;
    const bool same =
        other.served_model == arm.served_model && ServerAddress::parse(other.value.value()).root ==
                                                      ServerAddress::parse(arm.value.value()).root;
    progress().warn(same ? "Two arms name the same server and model, so they measure one thing. "
                           "Give each its own URL or --arm-model."
                         : "A server stays resident while another arm is measured, and shares the "
                           "card with it. --arm-start runs one at a time.");
  }
}

std::unique_ptr<Runner> ServerEngine::start(const Arm& arm, const PreparedArm& /*prepared*/) {
  return std::make_unique<ServerRunner>(plan(), arm, environment(), serial_);
}

}  // namespace ecocompute
