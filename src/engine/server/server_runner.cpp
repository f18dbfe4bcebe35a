#include "engine/server/server_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/engine_traits.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/completion.hpp"
#include "engine/server/ollama.hpp"
#include "engine/server/ollama_run.hpp"
#include "engine/server/ollama_tags.hpp"
#include "engine/server/overlap.hpp"
#include "engine/server/server_endpoint.hpp"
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
/// Of a window: more would be work that one arm does and another does not.
constexpr double kMostExtraShare = 0.02;
constexpr const char* kCompletionsPath = "/v1/completions";
constexpr const char* kChatPath = "/v1/chat/completions";
constexpr const char* kCheckTheArm = "Check that each arm has its own model.";

bool lacks_route(const ServerReply& reply) {
  return reply.status == 404 || reply.status == 405 || reply.status == 501 ||
         (reply.status == 400 && contains(lower(reply.body), "chat"));
}

class ServerRunner : public Runner {
 public:
  ServerRunner(ServerRun run, std::uint32_t& serial)
      : run_(std::move(run)),
        address_(ServerAddress::parse(arm_.value.value())),
        client_(address_, server_api_key(), [this] { watch_process(); }),
        serial_(serial) {
    if (contains(*arm_.value, "/chat/completions")) path_ = kChatPath;
    if (traits_of(plan_).is_ollama) path_ = kOllamaGeneratePath;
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
    LoadedModel loaded = identify_server(client_, arm_.served_model, plan_.model, plan_.timeout);
    model_ = loaded.settings.at(kServedModelSetting);
    loaded.settings["server"] = process_ ? "started for each run" : "resident";
    if (loaded.stack.engine == kOllama.name) {
      start_ollama(loaded);
      return loaded;
    }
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
    const Stopwatch watch;
    std::vector<ServerReply> replies = ask(tokens);
    if (generations_++ == 0 && path_ == kCompletionsPath && lacks_route(replies.front())) {
      path_ = kChatPath;
      // If that fails too, the first answer says more: it may be about the model.
      if (auto chats = ask(tokens); !lacks_route(chats.front())) replies = std::move(chats);
    }
    Generation generation;
    std::vector<StreamTimes> streams;
    bool reused_cache = false;
    bool ended_early = false;
    for (const ServerReply& reply : replies) {
      const Completion completion = checked(reply, tokens);
      const std::int64_t made = ask_for_the_rest(completion.tokens.value(), tokens);
      if (made < tokens) {
        fail(fmt::format("stopped after {} of {} tokens", made, tokens),
             ollama_ ? "Ollama cannot ignore the end of text, so lower --tokens."
                     : "It must honour ignore_eos and have room in its context.");
      }
      generation.tokens += made;
      ended_early |= made != completion.tokens;
      generation.prompt_tokens = completion.prompt_tokens;
      reused_cache |= completion.reused_cache;
      streams.push_back({reply.arrival_s(completion.first_piece_end.value_or(reply.body.size())),
                         reply.arrival_s(reply.body.size())});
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
    warn(path_ == kChatPath, "was asked by the chat route, so its prompt has a template too.");
    warn(!generation.prompt_tokens, "does not count the prompt, so its length is unchecked.");
    warn(streams.size() > 1 && require_overlap(streams) == Overlap::unknown,
         "sends its replies whole, so it is unchecked whether it serves a batch together.");
    return generation;
  }

  std::shared_ptr<ServerEndpoint> endpoint() override {
    if (path_ == kCompletionsPath && lacks_route(ask(1).front())) {
      path_ = kChatPath;
      if (lacks_route(ask(1).front())) path_ = kCompletionsPath;
    }
    const auto with_prompt = [this](std::string prompt, int tokens) {
      Json asked = completion_request(model_, 0, tokens, 0);
      asked["prompt"] = std::move(prompt);
      asked["stream_options"]["continuous_usage_stats"] = true;
      return for_route(std::move(asked));
    };
    return std::make_shared<ServerEndpoint>(ServerEndpoint{
        .url = address_.root + path_,
        .key = server_api_key(),
        .request = with_prompt,
        .watch = [this] { watch_process(); },
        .context = context_ > 0 ? context_ : served_context(client_, model_, plan_.timeout),
        .cuts_prompts = ollama_.has_value()});
  }

  int allowed_overshoot() const override { return kServerOvershoot; }

  std::string last_words() const override {
    return process_ ? without_api_key(process_->last_words()) : "";
  }

 private:
  [[noreturn]] void fail(const std::string& what, const std::string& remedy) const {
    throw measurement_failed(fmt::format("the server at {} {}. {}{}", address_.root,
                                         one_line(without_api_key(what).substr(0, 600)), remedy,
                                         last_words()));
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
    process_.emplace(command);
  }

  /// Also drains its log, which would otherwise fill the pipe and stall it.
  void watch_process() {
    if (process_ && process_->wait(0.001) && process_->exit_code() != 0) {
      fail(process_->describe_exit(), traits_of(plan_, arm_).is_server()
                                          ? "Try the --arm-start command by hand."
                                          : "If it ran out of memory, lower --slots.");
    }
  }

  void await_readiness() {
    const auto is_starting = [](long status) { return status >= 500 && status != 501; };
    const Stopwatch watch;
    while (true) {
      watch_process();
      ServerReply reply = client_.get("/v1/models", plan_.timeout);
      require_accepted_key(reply);
      if (reply.status == 0 && !process_) {
        fail("does not answer: " + reply.body, "Start it, or let --arm-start do that.");
      }
      if (reply.status != 0 && !is_starting(reply.status)) {
        // llama-server lists its model while /health still says that it is loading.
        reply = client_.get("/health", plan_.timeout);
        if (!is_starting(reply.status)) return;
      }
      if (watch.seconds() > plan_.timeout) {
        fail(fmt::format("was not ready within {:g} s: {}", plan_.timeout,
                         reply.status == 0 ? reply.body : fmt::format("HTTP {}", reply.status)),
             "Check its port and its log, or raise --timeout.");
      }
      pause_for(0.1);
    }
  }

  void start_ollama(LoadedModel& loaded) {
    if (names_cloud_model(model_)) fail("has " + model_ + " in the cloud", kCheckTheArm);
    const bool own_route = path_ == kOllamaGeneratePath;
    if (own_route) loaded.threads = plan_.threads;
    OllamaApi ollama(client_, plan_.timeout);
    context_ =
        load_into_ollama(ollama, run_, own_route ? request(1) : Json{{"model", model_}}, loaded);
    ollama_.emplace(ollama);
  }

  Json request(int tokens) {
    return for_route(
        completion_request(model_, plan_.prompt_tokens, tokens, plan_.seed + serial_++));
  }

  Json for_route(Json asked) const {
    if (path_ == kOllamaGeneratePath) return ollama_request(asked, plan_);
    return path_ == kChatPath ? chat_request(std::move(asked)) : asked;
  }

  std::vector<ServerReply> ask(int tokens) {
    std::vector<std::string> bodies;
    for (int i = 0; i < plan_.batch_size; ++i) bodies.push_back(to_line(request(tokens)));
    last_request_ = bodies.back();
    return client_.post_all(path_, bodies, plan_.timeout);
  }

  /// Ollama cannot ignore the end of text, and now and then a model answers briefly. The prompt's
  /// start is still cached, so asking for the rest costs little. In a batch the rest would run
  /// alone.
  std::int64_t ask_for_the_rest(std::int64_t made, int asked) {
    if (made >= asked || path_ != kOllamaGeneratePath || plan_.batch_size > 1) return made;
    Json more = Json::parse(last_request_);
    for (const char* nudge :
         {" Go into every detail.", " Write at least ten pages.", " Begin now."}) {
      if (made >= asked) break;
      const auto rest = static_cast<int>(asked - made);
      more["prompt"] = more["prompt"].get<std::string>() + nudge;
      more["options"]["num_predict"] = rest;
      const ServerReply reply = client_.post_all(path_, {to_line(more)}, plan_.timeout).front();
      const Completion completion = checked(reply, rest);
      made += completion.tokens.value();
      if (generations_ <= plan_.warmup) continue;
      extra_waits_s_ += reply.arrival_s(completion.first_piece_end.value_or(reply.body.size()));
    }
    return made;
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
           reply.status == 200 || reply.status >= 500 ? "See its log."
           : path_ == kOllamaGeneratePath
               ? "Check the tag, and that --context-length holds the prompt."
               : "Check the URL, --arm-model and the server's context length.");
    }
    if (!completion.finished && completion.first_piece_end && !(completion.tokens >= asked)) {
      fail("broke off its stream before the end",
           ollama_ ? "See its log. Ollama also does that to a model that repeats one token."
                   : "See its log, and that of any proxy: it may have crashed or timed out.");
    }
    if (!completion.tokens) {
      fail("sent no usage, so its tokens cannot be counted",
           ollama_ ? "Ollama ends so when a model repeats one token; try another model."
                   : "It must honour stream_options.include_usage.");
    }
    require_whole_prompt(completion, asked);
    return completion;
  }

  void require_whole_prompt(const Completion& completion, int asked) const {
    const char* remedy = path_ == kOllamaGeneratePath ? "Raise --context-length."
                         : ollama_ ? "Raise its num_ctx, or use --engine ollama, which sets that."
                                   : "Give it a longer context.";
    const int read = completion.prompt_tokens.value_or(plan_.prompt_tokens);
    if (completion.truncated) fail("truncated the context", remedy);
    // Our prompt is about as long as asked in any vocabulary, and templates only add to it.
    if (read + 8 < 0.75 * plan_.prompt_tokens) {
      fail(fmt::format("cut the prompt to {} of about {} tokens", read, plan_.prompt_tokens),
           remedy);
    }
    if (context_ > 0 && read > context_ - asked) {
      fail(fmt::format("has a context of {} tokens, so it cut a prompt of {} and {} more", context_,
                       read, asked),
           remedy);
    }
  }

  /// One late request can spoil one batch, but a lack of slots spoils them all.
  Overlap require_overlap(const std::vector<StreamTimes>& streams) {
    const Overlap overlap = overlap_of(streams, ollama_ ? 0 : 0.2);
    if (overlap != Overlap::in_turns) return overlap;
    ++in_turns_;
    if (in_turns_ >= std::min(2, plan_.warmup + plan_.iterations) && 2 * in_turns_ > generations_) {
      fail(fmt::format("served the {} requests of a batch in turns, at most {} at once",
                       streams.size(), most_at_once(streams)),
           ollama_
               ? fmt::format("Start it with OLLAMA_NUM_PARALLEL={}, or lower --batch-size.",
                             streams.size())
               : "Give it as many slots (--parallel, --max-num-seqs), or lower --batch-size. If it "
                 "has them, the first ended while it read the others' prompts: raise --tokens.");
    }
    return overlap;
  }

  ServerRun run_;
  const Plan& plan_ = run_.plan;
  const Arm& arm_ = run_.arm;
  ServerAddress address_;
  /// Before the client, so that its connections close first and the server can stop at once.
  std::optional<ChildProcess> process_;
  ServerClient client_;
  std::optional<OllamaApi> ollama_;
  std::uint32_t& serial_;
  std::string model_;
  std::string last_request_;
  std::string path_ = kCompletionsPath;
  /// 0 if the server does not say.
  int context_ = 0;
  int generations_ = 0;
  int in_turns_ = 0;
  /// For the first tokens of requests for the rest, since the warm-up.
  double extra_waits_s_ = 0;
};

}  // namespace

std::unique_ptr<Runner> start_server_run(ServerRun run, std::uint32_t& serial) {
  return std::make_unique<ServerRunner>(std::move(run), serial);
}

std::optional<std::string> server_api_key() {
  auto key = environment_variable("ECOCOMPUTE_API_KEY");
  if (!key) key = environment_variable("OPENAI_API_KEY");
  if (key) key = std::string(trim(*key));
  return key;
}

std::string without_api_key(const std::string& text) {
  const auto key = server_api_key();
  return key && key->size() >= kShortestSecret ? replace_all(text, *key, "[key]") : text;
}

void require_local_model(const std::string& name) {
  if (!names_cloud_model(name)) return;
  throw usage_error(name + " is a cloud model, which runs on another machine",
                    "The meter reads this one: pull a tag that runs here.");
}

}  // namespace ecocompute
