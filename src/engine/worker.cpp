#include "engine/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/file/text_file.hpp"
#include "base/privacy/secrets.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/chat_forms.hpp"
#include "engine/foreign_json.hpp"
#include "engine/prompt_text.hpp"
#include "engine/scoring/worker_scorer.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

/// A reply is a JSON object with "ok". Anything else, structured log lines too, is log output.
std::optional<Json> as_reply(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  Json value = parse_foreign_object(line);
  if (!value.contains("ok")) return std::nullopt;
  return value;
}

/// How long to wait for a real reply after a line that may be a malformed one.
constexpr double kGraceS = 3;

/// What is wrong with a line that is meant as a reply, but is not JSON.
std::optional<std::string> fault_of_near_reply(const std::string& line) {
  const std::string squeezed = replace_all(replace_all(lower(line), " ", ""), "'", "\"");
  constexpr std::array marks{"\"ok\":true", "\"ok\":false", "{ok:true", "{ok:false"};
  if (std::ranges::none_of(marks, [&](const char* mark) { return contains(squeezed, mark); })) {
    return std::nullopt;
  }
  // A log line may quote such an object. A progress bar runs into it without a space.
  const std::size_t glued = line.find("{\"ok\"");
  if (!squeezed.starts_with('{') && !squeezed.starts_with("\"ok\"") &&
      (glued == std::string::npos ||
       std::string_view(" =:").find(line[glued - 1]) != std::string::npos)) {
    return std::nullopt;
  }
  if (line.size() >= 1 << 20) return "it is longer than 1 MiB";
  if (nests_too_deeply(line)) return "it is nested too deeply";
  try {
    if (Json::parse(line).is_object()) return std::nullopt;  // a structured log line
    return "it is not a JSON object";
  } catch (const Json::exception& error) {
    const std::string what = error.what();
    return what.substr(what.find("] ") + 2, 200);
  }
}

}  // namespace

void WorkerClient::fail(const std::string& cause) const {
  throw measurement_failed(cause + process_.log_tail());
}

Json WorkerClient::await_reply(const std::string& operation, double timeout_s) {
  const Stopwatch watch(clock_);
  std::optional<std::string> fault;
  double until_s = timeout_s;
  while (const auto line = process_.read_line(until_s - watch.seconds())) {
    if (auto reply = as_reply(*line)) return std::move(*reply);
    process_.log(*line);
    // A worker that goes on talking was only logging.
    if (auto near = fault_of_near_reply(*line)) fault = std::move(near);
    if (fault) until_s = std::min(timeout_s, watch.seconds() + kGraceS);
    if (watch.seconds() >= timeout_s) break;
  }
  if (fault) {
    fail(fmt::format("the worker's reply to {} is not one line of JSON: {}", operation,
                     one_line(*fault)));
  }
  if (process_.exit_code()) {
    fail(fmt::format("the worker {} during {}", process_.describe_exit(), operation));
  }
  fail(fmt::format("the worker timed out: no answer to {} within {:g} s (--timeout sets the limit)",
                   operation, timeout_s));
}

std::optional<Json> WorkerClient::try_ask(const Json& request, double timeout_s) {
  const std::string operation = request.at("op");
  process_.send(to_line(request));
  Json reply = await_reply(operation, timeout_s);
  if (reply["ok"] == true) return reply;
  const std::string error = find_string(reply, "error").value_or("it gave no reason");
  if (error == "unsupported") return std::nullopt;
  fail(fmt::format("the worker refused {}: {}", operation, printable(error.substr(0, 2000))));
}

Json WorkerClient::ask(const Json& request, double timeout_s) {
  auto reply = try_ask(request, timeout_s);
  if (!reply) {
    fail(fmt::format("the worker answered 'unsupported' to {}",
                     request.at("op").get<std::string>()));
  }
  return std::move(*reply);
}

namespace {

std::vector<std::string> strings_at(const Json& reply, std::string_view path) {
  std::vector<std::string> strings;
  for (const auto& item : find(reply, path)) {
    if (item.is_string()) strings.push_back(item);
  }
  return strings;
}

std::map<std::string, std::string> string_map_at(const Json& reply, std::string_view path) {
  std::map<std::string, std::string> strings;
  const Json& object = find(reply, path);
  if (!object.is_object()) return strings;
  for (const auto& [name, value] : object.items()) {
    if (!value.is_null())
      strings[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return strings;
}

Stack stack_in(const Json& reply) {
  const auto build = find_string(reply, "engine/build_info");
  return {.engine = find_string(reply, "engine/name").value_or("unknown"),
          .engine_version = find_string(reply, "engine/version").value_or("unknown"),
          .backend = find_string(reply, "engine/backend"),
          .python = find_string(reply, "software/python"),
          .torch_cuda = find_string(reply, "software/torch_cuda"),
          .packages = string_map_at(reply, "software/packages"),
          .build_info = build ? std::optional(without_secrets(*build)) : std::nullopt};
}

/// Long enough that a worker cuts it and need not repeat it. A worker clears its cache, so every
/// arm and run can read the same text.
std::string worker_prompt(const Plan& plan) {
  if (plan.prompt_tokens <= Plan().prompt_tokens) return kPrompt;
  std::mt19937 random(plan.seed);
  return std::string(trim(kPrompt)) + plain_sentences(plan.prompt_tokens, random);
}

class WorkerRunner : public Runner {
 public:
  WorkerRunner(const Command& command, const Plan& plan, std::string model, Arm arm, const Env& env)
      : worker_(command, env),
        plan_(plan_for_arm(plan, arm)),
        model_(std::move(model)),
        arm_(std::move(arm)) {}

  LoadedModel load() override {
    Json request{{"op", "load"},
                 {"model", model_},
                 {"precision", arm_.precision},
                 {"batch_size", plan_.batch_size},
                 {"context_length", plan_.context_length}};
    set_if_known(request, "threads", plan_.threads);
    for (const char* key : {"kv_cache", "flash_attention"}) {
      set_if_known(request, key, arm_.option(key));
    }
    const Json reply = worker_.ask(request, plan_.timeout);
    if (find(reply, "predicts") == true) scorer_.emplace(worker_, plan_.timeout);
    const auto params_b = find_number(reply, "params_b");
    return {.stack = stack_in(reply),
            .params_b = params_b > 0.0 ? params_b : std::nullopt,
            .weight_bytes = count_at<std::int64_t>(reply, "weight_bytes"),
            .threads = count_at<int>(reply, "threads"),
            .devices = strings_at(reply, "devices"),
            .settings = string_map_at(reply, "settings"),
            .warnings = strings_at(reply, "warnings"),
            .doubt = find_string(reply, "doubt")};
  }

  Generation generate(int tokens) override {
    const Json reply = worker_.ask({{"op", "generate"},
                                    {"prompt", prompt_},
                                    {"prompt_tokens", plan_.prompt_tokens},
                                    {"tokens", tokens}},
                                   plan_.timeout);
    const auto generated = count_at<std::int64_t>(reply, "tokens");
    if (!generated) worker_.fail("the worker's reply to generate has no count of tokens");
    return {.tokens = *generated,
            .prompt_tokens = count_at<int>(reply, "prompt_tokens"),
            .warnings = strings_at(reply, "warnings")};
  }

  std::optional<Reply> answer(const Chat& chat, int tokens) override {
    const auto reply = worker_.try_ask({{"op", "answer"},
                                        {"messages", chat_as_messages(chat)},
                                        {"prompt", chat_as_plain_text(chat)},
                                        {"tokens", tokens}},
                                       plan_.timeout);
    if (!reply) return std::nullopt;
    auto text = find_string(*reply, "text");
    const auto written = count_at<int>(*reply, "tokens");
    if (!text || !written || written > tokens) {
      worker_.fail(fmt::format(
          "the worker's reply to answer needs a text, and a count of at most {} tokens", tokens));
    }
    const Json& cut = find(*reply, "cut");
    return Reply{.answer = {std::move(*text), string_or_empty(*reply, "thinking")},
                 .tokens = *written,
                 .cut = cut.is_boolean() ? cut == true : written == tokens,
                 .prompt_tokens = count_at<int>(*reply, "prompt_tokens"),
                 .templated = find(*reply, "chat_template") != false,
                 .warnings = strings_at(*reply, "warnings")};
  }

  std::optional<Quality> score(const std::string& text, int window) override {
    const auto reply =
        worker_.try_ask({{"op", "perplexity"}, {"text", text}, {"window", window}}, plan_.timeout);
    if (!reply) return std::nullopt;
    const double nll = find_number(*reply, "nll").value_or(-1);
    const auto tokens = count_at<std::int64_t>(*reply, "tokens").value_or(0);
    if (nll < 0 || tokens == 0 || !std::isfinite(std::exp(nll / static_cast<double>(tokens)))) {
      worker_.fail("the worker's reply to perplexity has no usable nll and tokens");
    }
    return Quality{nll, tokens, count_at<int>(*reply, "window").value_or(window),
                   find(*reply, "bos") == true};
  }

  ExactScorer* exact_scorer() override { return scorer_ ? &*scorer_ : nullptr; }

  std::string log_tail() const override { return worker_.log_tail(); }

 private:
  WorkerClient worker_;
  std::optional<WorkerScorer> scorer_;
  Plan plan_;
  std::string model_;
  Arm arm_;
  std::string prompt_ = worker_prompt(plan_);
};

}  // namespace

Command WorkerEngine::confined_command() {
  Command command = worker_command();
  command.environment.insert(confinement().begin(), confinement().end());
  return command;
}

std::optional<Json> WorkerEngine::ask_once(const Json& request, double timeout_s) {
  return WorkerClient(confined_command(), env()).try_ask(request, timeout_s);
}

Json WorkerEngine::ask_about_files(const Json& request, const std::string& remedy) {
  constexpr double one_day_s = 24 * 3600;
  try {
    return ask_once(request, one_day_s).value_or(Json::object());
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    const auto refusal = fmt::format("the worker refused {}: ", request["op"].get<std::string>());
    throw unreadable_input(replace_all(error.what(), refusal, ""), remedy);
  }
}

EngineDescription WorkerEngine::description_in(const Json& reply) {
  return {find_string(reply, "backend"), strings_at(reply, "precisions"),
          find_string(reply, "engine/version"), strings_at(reply, "devices")};
}

EngineDescription WorkerEngine::describe() {
  const auto reply = ask_once({{"op", "describe"}}, plan().timeout);
  return reply ? description_in(*reply) : EngineDescription{};
}

std::unique_ptr<Runner> WorkerEngine::start(const Arm& arm, const PreparedArm& prepared) {
  return std::make_unique<WorkerRunner>(confined_command(), plan(), prepared.model, arm, env());
}

Command UserWorker::worker_command() { return Command::shell(plan().worker_cmd.value_or("")); }

EngineDescription UserWorker::describe() {
  try {
    EngineDescription description = WorkerEngine::describe();
    described_ = description.backend || !description.precisions.empty();
    return description;
  } catch (const Error& error) {
    // If the worker is really broken, its first run says so, with its last words.
    if (error.code() != ExitCode::measurement_failed) throw;
    return {};
  }
}

PreparedArm UserWorker::prepare(const Arm& arm) {
  const std::string& model = plan().arm_model(arm);
  if (!described_) return {.model = model};
  const std::string key = sha256(to_line({plan().worker_cmd, model, arm.precision})).substr(0, 16);
  const fs::path out = env().cache_folder() / "worker" / key;
  std::error_code if_the_worker_needs_it;
  fs::create_directories(out.parent_path(), if_the_worker_needs_it);
  const auto reply = ask_once(
      {{"op", "prepare"}, {"model", model}, {"precision", arm.precision}, {"out", out.string()}},
      plan().timeout);
  return {.model = reply ? find_string(*reply, "model").value_or(model) : model};
}

}  // namespace ecocompute
