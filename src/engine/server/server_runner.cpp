#include "engine/server/server_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "engine/prompt_text.hpp"
#include "engine/scoring/served_file.hpp"
#include "engine/scoring/top_token_scorer.hpp"
#include "engine/server/chat_client.hpp"
#include "engine/server/client.hpp"
#include "engine/server/completion_request.hpp"
#include "engine/server/ollama_api.hpp"
#include "engine/server/ollama_engine.hpp"
#include "engine/server/server_identity.hpp"

namespace ecocompute {
namespace {

/// The largest share of a window that may go to asking for the rest of short answers. More would be
/// work that one arm does and another does not.
constexpr double kMostExtraShare = 0.02;
constexpr const char* kCheckTheArm = "Check that each --arm names the server that has that format.";

class ServerRunner : public Runner {
 public:
  explicit ServerRunner(ServerRun run)
      : run_(std::move(run)),
        address_(ServerAddress::parse(arm_.value.value())),
        client_(address_, server_api_key(run_.env), [this] { watch_process(); }, run_.env) {
    if (contains(*arm_.value, "/chat/completions")) dialect_.path = kChatPath;
    if (engine_named(plan_.engine) == kOllama) dialect_.path = kOllamaGeneratePath;
  }
  ServerRunner(const ServerRunner&) = delete;
  ServerRunner& operator=(const ServerRunner&) = delete;

  ~ServerRunner() override {
    try {
      if (ollama_) ollama_->unload(model_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): Ctrl-C; Ollama unloads it in time.
    }
  }

  LoadedModel load() override {
    if (arm_.start_command) start_process(*arm_.start_command);
    await_readiness();
    ServerIdentity identity =
        identify_server(client_, arm_.served_model, plan_.model, plan_.timeout);
    LoadedModel loaded = std::move(identity.loaded);
    server_ = identity.engine;
    if (!by_ollamas_route()) dialect_.extras = server_.api->takes;
    // Only a window under load needs to know how many tokens each event holds.
    if (!plan_.under_load()) std::erase(dialect_.extras, RequestExtra::continuous_usage_stats);
    model_ = loaded.settings.at(kServedModelSetting);
    params_b_ = loaded.params_b;
    loaded.settings["server"] = process_ ? "started for each run" : "resident";
    if (server_ == kOllama) {
      start_ollama(loaded);
      return loaded;
    }
    context_ = served_context(client_, *server_.api, model_, plan_.timeout);
    if (const auto held = check_served_weights(client_, arm_, plan_.timeout, loaded)) {
      fail(fmt::format("holds {}, not {}", *held, arm_.precision), kCheckTheArm);
    }
    const auto is_another = [&](const std::string& model) { return model != model_; };
    if (!process_ && std::ranges::any_of(run_.models, is_another)) {
      loaded.warnings.emplace_back(kResidentWarning);
    }
    return loaded;
  }

  Generation generate(int tokens) override {
    const Stopwatch watch(run_.env.clock());
    std::vector<StreamedReply> replies = ask_batch(tokens);
    if (generations_++ == 0 && may_be_dialect_fault(replies.front().status) && adapt_dialect())
      replies = ask_batch(tokens);
    Generation generation{.warnings = dialect_warnings()};
    std::vector<StreamTimes> streams;
    bool reused_cache = false;
    bool ended_early = false;
    for (const StreamedReply& reply : replies) {
      const CompletionStream& stream = checked(reply);
      const std::int64_t made = ask_for_the_rest(stream.tokens.value(), tokens);
      if (made < tokens) {
        fail(fmt::format("stopped after {} of {} tokens", made, tokens),
             suggest_remedy(CompletionFault::Kind::too_few, reply.status));
      }
      generation.tokens += made;
      generation.drafted_tokens += stream.drafted_tokens;
      generation.prompt_tokens = stream.prompt_tokens;
      ended_early |= made != stream.tokens;
      reused_cache |= stream.cached_tokens > 0;
      streams.push_back({stream.first_s.value(), stream.last_s.value()});
    }
    const int measured = std::max(plan_.iterations, generations_ - plan_.warmup);
    if (extra_waits_s_ > kMostExtraShare * measured * watch.seconds()) {
      generation.doubt =
          fmt::format("asking {} for the rest of short answers took over {:g}% of its time",
                      arm_.label, 100 * kMostExtraShare);
    }
    const auto warn = [&](bool applies, const char* what) {
      if (applies) generation.warnings.push_back("The server of " + arm_.label + " " + what);
    };
    warn(reused_cache,
         "reused its prompt cache although asked not to, so it skipped some work. Start it with "
         "prefix caching off.");
    warn(ended_early,
         "ended an answer early and was asked for the rest, which adds a request's overhead. A "
         "lower --tokens makes that rarer.");
    warn(!generation.prompt_tokens,
         "does not report how many tokens the prompt had, so its length could not be checked.");
    warn(streams.size() > 1 && require_overlap(streams) == Overlap::unknown,
         "does not stream its replies, so it could not be checked that it serves a batch's "
         "requests at the same time.");
    return generation;
  }

  std::optional<Reply> answer(const Chat& chat, int tokens) override {
    return chat_client().answer(chat, tokens);
  }

  void level_prompt_cache(std::span<const Prompt> prompts) override {
    chat_client().level_prompt_cache(prompts);
  }

  std::shared_ptr<ServerEndpoint> endpoint() override {
    adapt_dialect();
    return std::make_shared<ServerEndpoint>(ServerEndpoint{
        .url = address_.root + dialect_.path,
        .key = server_api_key(run_.env),
        .request = [this](std::string prompt,
                          int tokens) { return request(dialect_, std::move(prompt), tokens); },
        .watch = [this] { watch_process(); },
        .context = context_,
        .cuts_prompts = server_.api->cuts_prompts,
        .may_stop_early = may_stop_early(),
        .warnings = dialect_warnings()});
  }

  StartFileScorer file_scorer() override {
    if (!address_.is_local() || (server_ != kLlamaCpp && !ollama_)) return {};
    const auto file = ollama_ ? file_of_ollama_tag(client_, model_, plan_.timeout)
                              : file_of_llama_server(client_, run_, params_b_);
    if (!file) return {};
    return checked_file_scorer(*file, run_, !process_ && !ollama_, top_token_scorer());
  }

  TopTokenScorer* top_token_scorer() override {
    // The chat route would put a template around the text.
    if (dialect_.path == kChatPath && !ollama_) return nullptr;
    if (!scorer_) {
      scorer_.emplace(client_, ollama_ ? kOllamaGeneratePath : dialect_.path, scoring_request(),
                      context_, plan_.timeout);
    }
    return &*scorer_;
  }

  int allowed_overshoot() const override {
    return most_overshoot(std::ranges::max(plan_.output_lengths()));
  }

  std::string log_tail() const override { return process_ ? process_->log_tail() : ""; }

 private:
  [[noreturn]] void fail(const std::string& what, const std::string& remedy) const {
    throw measurement_failed(fmt::format("the server at {} {}. {}{}", address_.root,
                                         one_line(without_secrets(what).substr(0, 600)), remedy,
                                         log_tail()));
  }

  ChatClient& chat_client() {
    if (!chat_) chat_.emplace(client_, run_, ReadyServer{server_, model_, context_});
    return *chat_;
  }

  void start_process(const std::string& line) {
    // A proxy in front of the server answers with an error until that is up.
    if (const long status = client_.get("/v1/models", plan_.timeout).status;
        status != 0 && status != 502 && status != 504) {
      fail("already answers, before --arm-start has run",
           "Stop it, or it would be measured instead.");
    }
    Command command = Command::shell(line);
    command.environment = run_.environment;
    process_.emplace(command, run_.env);
  }

  /// Fails the run if the server that we started has exited with an error. This also drains its
  /// log, which would otherwise fill the pipe and stall it.
  void watch_process() {
    if (process_ && process_->wait(0.001) && process_->exit_code() != 0) {
      fail(process_->describe_exit(),
           arm_engine(plan_, arm_).is_server() ? "Try the --arm-start command by hand."
           : plan_.under_load()
               ? "If it ran out of memory, lower --slots."
               : "If it ran out of memory, lower --batch-size or --context-length.");
    }
  }

  void await_readiness() {
    const auto is_starting = [](long status) { return status >= 500 && status != 501; };
    WaitNotice wait(run_.env, "the server at " + address_.root + " to be ready", plan_.timeout);
    while (true) {
      watch_process();
      ServerReply reply = client_.get("/v1/models", plan_.timeout);
      require_accepted_key(reply.status);
      if (reply.status == 0 && !process_) {
        fail("does not answer: " + reply.body, "Start it, or let --arm-start do that.");
      }
      if (reply.status != 0 && !is_starting(reply.status)) {
        // llama-server lists its model while /health still says that it is loading.
        reply = client_.get("/health", plan_.timeout);
        if (!is_starting(reply.status)) return;
      }
      if (wait.timed_out()) {
        fail(fmt::format("was not ready within {:g} s: {}", plan_.timeout,
                         reply.status == 0 ? reply.body : fmt::format("HTTP {}", reply.status)),
             "Check its port and its log, or raise --timeout.");
      }
      wait.remind();
      run_.env.pause(0.1);
    }
  }

  void start_ollama(LoadedModel& loaded) {
    if (names_cloud_model(model_)) fail("has " + model_ + " in the cloud", kCheckTheArm);
    if (by_ollamas_route()) loaded.threads = plan_.threads;
    OllamaApi ollama(client_, plan_.timeout, run_.env);
    context_ = load_into_ollama(
        ollama, run_, by_ollamas_route() ? request(dialect_, "", 1) : Json{{"model", model_}},
        loaded);
    ollama_.emplace(ollama);
  }

  bool by_ollamas_route() const { return dialect_.path == kOllamaGeneratePath; }
  bool may_stop_early() const { return !dialect_.sends(RequestExtra::ignore_eos); }

  Json request(const RequestDialect& dialect, std::string prompt, int tokens) const {
    Json body = by_ollamas_route() ? ollama_request(plan_, model_, std::move(prompt), tokens)
                                   : completion_request(dialect, model_, std::move(prompt), tokens);
    if (run_.adapt_request) run_.adapt_request(body);
    return body;
  }

  /// Ollama would load the model again for other options than it has. One salt serves all the
  /// requests, so that they share a cache with each other and with nothing earlier.
  Json scoring_request() const {
    if (by_ollamas_route()) return request(dialect_, "", 1);
    if (ollama_) return {{"model", model_}, {"options", {{"num_predict", 1}, {"temperature", 0}}}};
    RequestDialect plain = dialect_;
    std::erase_if(plain.extras, [](RequestExtra each) { return each != RequestExtra::cache_salt; });
    return completion_request(plain, model_, "", 1);
  }

  std::vector<StreamedReply> ask(const std::vector<std::string>& prompts, int tokens) {
    std::vector<std::string> bodies;
    for (const std::string& prompt : prompts)
      bodies.push_back(to_line(request(dialect_, prompt, tokens)));
    return client_.complete(dialect_.path, bodies,
                            {.tokens = tokens,
                             .prompt_tokens = plan_.prompt_tokens,
                             .context = server_.api->cuts_prompts ? context_ : std::nullopt,
                             .may_stop_early = may_stop_early()},
                            plan_.timeout);
  }

  std::vector<StreamedReply> ask_batch(int tokens) {
    prompts_.resize(static_cast<std::size_t>(plan_.batch_size));
    for (std::string& prompt : prompts_) prompt = fresh_prompt(plan_.prompt_tokens);
    return ask(prompts_, tokens);
  }

  /// Returns whether the server needs another route, or fewer fields, than were used so far. If it
  /// takes nothing, the answer to the usual request says more: it may be about the model.
  bool adapt_dialect() {
    if (by_ollamas_route()) return false;
    const auto taken = negotiate_dialect(dialect_, [&](const RequestDialect& dialect) {
      const std::string body = to_line(request(dialect, fresh_opening(), 1));
      const long status = client_.post(dialect.path, body, plan_.timeout).status;
      return !may_be_dialect_fault(static_cast<unsigned>(status));
    });
    if (!taken || *taken == dialect_) return false;
    std::ranges::copy(refused_fields(dialect_, *taken), std::back_inserter(refused_));
    dialect_ = *taken;
    return true;
  }

  std::vector<std::string> dialect_warnings() const {
    std::vector<std::string> warnings;
    if (dialect_.path == kChatPath) {
      warnings.push_back(
          fmt::format("The server of {} was asked through its chat API, so a chat template makes "
                      "its prompt longer.",
                      arm_.label));
    }
    if (!refused_.empty()) warnings.push_back(refused_fields_warning(arm_.label, refused_));
    return warnings;
  }

  /// Where a server cannot ignore the end of text, a model now and then answers briefly. The
  /// prompt's start is still cached, so asking for the rest costs little. In a batch the rest would
  /// run alone.
  std::int64_t ask_for_the_rest(std::int64_t made, int asked) {
    if (plan_.batch_size > 1) return made;
    for (const char* nudge :
         {" Go into every detail.", " Write at least ten pages.", " Begin now."}) {
      if (made >= asked) break;
      prompts_.front() += nudge;
      const StreamedReply reply = ask(prompts_, static_cast<int>(asked - made)).front();
      made += checked(reply).tokens.value();
      if (generations_ > plan_.warmup) extra_waits_s_ += reply.stream.first_s.value();
    }
    return made;
  }

  void require_accepted_key(long status) const {
    if (status != 401 && status != 403) return;
    fail(fmt::format("refused the key (HTTP {})", status), "Set OPENAI_API_KEY to its key.");
  }

  const CompletionStream& checked(const StreamedReply& reply) const {
    require_accepted_key(reply.status);
    if (const auto& fault = reply.stream.fault)
      fail("failed a request: " + fault->cause, suggest_remedy(fault->kind, reply.status));
    return reply.stream;
  }

  const char* suggest_remedy(CompletionFault::Kind kind, unsigned status) const {
    switch (kind) {
      using enum CompletionFault::Kind;
      case refused:
        if (status >= 500) break;
        return by_ollamas_route() ? "Check the tag, and that --context-length holds the prompt."
                                  : "Check the URL, --arm-model and the server's context length.";
      case broken_off:
        return ollama_ ? "See its log. Ollama also ends a stream like this when a model keeps "
                         "repeating one token."
                       : "See its log, and that of any proxy: it may have crashed or timed out.";
      case uncounted:
        return ollama_ ? "Ollama ends a stream like this when a model keeps repeating one token. "
                         "Try another model."
                       : "Use a server that supports stream_options.include_usage.";
      case too_few:
        return may_stop_early()
                   ? "It cannot be made to ignore the end-of-sequence token, so lower --tokens."
                   : "Check that it supports ignore_eos, and that its context is long enough.";
      case overcounted:
        return "It must obey max_tokens and count its tokens correctly. Measure it without any "
               "gateway.";
      case truncated:
        return by_ollamas_route() ? "Raise --context-length."
               : ollama_          ? "Raise its num_ctx, or use --engine ollama, which sets that."
                                  : "Give it a longer context.";
      case error:
        break;
    }
    return "See its log.";
  }

  /// One late request can spoil one batch, but a lack of slots spoils them all.
  Overlap require_overlap(const std::vector<StreamTimes>& streams) {
    const Overlap overlap = judge_overlap(streams, ollama_ ? 0 : 0.2);
    if (overlap != Overlap::in_turns) return overlap;
    ++in_turns_;
    if (in_turns_ >= std::min(2, plan_.warmup + plan_.iterations) && 2 * in_turns_ > generations_) {
      fail(fmt::format("served the {} requests of a batch in turns, at most {} at once",
                       streams.size(), most_at_once(streams)),
           ollama_ ? fmt::format("Start it with OLLAMA_NUM_PARALLEL={}, or lower --batch-size.",
                                 streams.size())
                   : "Let it serve that many requests at once (--parallel, --max-num-seqs), or "
                     "lower --batch-size. If it already can, the first request ended while the "
                     "other prompts were still being read, so raise --tokens.");
    }
    return overlap;
  }

  ServerRun run_;
  const Plan& plan_ = run_.plan;
  const Arm& arm_ = run_.arm;
  ServerAddress address_;
  /// This is declared before the client, so that the connections close first and the server can
  /// stop at once.
  std::optional<ChildProcess> process_;
  ServerClient client_;
  std::optional<OllamaApi> ollama_;
  std::optional<ChatClient> chat_;
  std::optional<TopTokenScorer> scorer_;
  Engine server_ = kUnknownGateway;
  std::optional<double> params_b_;
  std::string model_;
  RequestDialect dialect_;
  std::vector<std::string_view> refused_;
  /// The prompts of the latest batch.
  std::vector<std::string> prompts_;
  std::optional<int> context_;
  int generations_ = 0;
  int in_turns_ = 0;
  /// The time spent waiting for the first token of requests for the rest, since the warm-up.
  double extra_waits_s_ = 0;
};

}  // namespace

std::unique_ptr<Runner> start_server_run(ServerRun run) {
  return std::make_unique<ServerRunner>(std::move(run));
}

std::optional<std::string> server_api_key(const Env& env) {
  for (const char* name : {"ECOCOMPUTE_API_KEY", "OPENAI_API_KEY"}) {
    if (const auto key = env.variable(name)) return accept_secret(*key, name);
  }
  return std::nullopt;
}

void require_local_model(const std::string& name) {
  if (!names_cloud_model(name)) return;
  throw usage_error(name + " is a cloud model, which runs on another machine",
                    "Only this machine's energy can be measured, so pull a tag that runs here.");
}

int most_at_once(std::span<const StreamTimes> streams) {
  std::vector<std::pair<double, int>> changes;
  for (const StreamTimes& stream : streams) {
    changes.insert(changes.end(), {{stream.first_token_s, 1}, {stream.end_s, -1}});
  }
  std::ranges::sort(changes);
  int now = 0;
  int most = 1;
  for (const auto& [time, change] : changes) most = std::max(most, now += change);
  return most;
}

Overlap judge_overlap(std::span<const StreamTimes> streams, double jitter_s) {
  // Streams that take turns can seem to touch, when their bytes are read late.
  constexpr double least_share = 0.6;
  constexpr double shortest_stream_s = 0.005;
  const auto [first, last] = std::ranges::minmax(streams, {}, &StreamTimes::end_s);
  double mean_s = 0;
  for (const StreamTimes& stream : streams) {
    mean_s += (stream.end_s - stream.first_token_s) / static_cast<double>(streams.size());
  }
  if (mean_s > std::max(shortest_stream_s, 0.1 * first.end_s)) {
    const double start_s = std::ranges::min(streams, {}, &StreamTimes::first_token_s).first_token_s;
    const bool none_waited = most_at_once(streams) == std::ssize(streams);
    return none_waited && mean_s > least_share * (last.end_s - start_s) ? Overlap::together
                                                                        : Overlap::in_turns;
  }
  // The replies came whole, so only their ends tell.
  const bool staggered =
      first.end_s < least_share * last.end_s && last.end_s - first.end_s > jitter_s;
  return staggered ? Overlap::in_turns : Overlap::unknown;
}

}  // namespace ecocompute
