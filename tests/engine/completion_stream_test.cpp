#include "engine/server/completion_stream.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "engine/prompt_text.hpp"

namespace ecocompute {
namespace {

using FaultKind = CompletionFault::Kind;

std::string text_events(int count, const std::string& text = " word") {
  std::string events;
  for (int i = 0; i < count; ++i)
    events +=
        fmt::format("data: {{\"choices\":[{{\"text\":\"{}\",\"finish_reason\":null}}]}}\n\n", text);
  return events;
}

std::string last_event(int tokens, const char* reason = "length") {
  return fmt::format(R"(data: {{"choices":[{{"finish_reason":"{}"}}],)"
                     R"("usage":{{"prompt_tokens":30,"completion_tokens":{}}}}})"
                     "\n\ndata: [DONE]\n\n",
                     reason, tokens);
}

CompletionStream read_reply(const std::string& body, const ExpectedCompletion& expected) {
  CompletionStream stream;
  stream.add(200, body, 0);
  stream.finish(200, "", 0, expected);
  return stream;
}

std::optional<FaultKind> fault_kind(const std::string& body, const ExpectedCompletion& expected) {
  const auto fault = read_reply(body, expected).fault;
  return fault ? std::optional(fault->kind) : std::nullopt;
}

TEST(CompletionStream, FailsEachKindOfBadReply) {
  const std::string all = text_events(100);
  const std::vector<std::pair<std::string, std::optional<FaultKind>>> cases{
      {all + last_event(100), std::nullopt},
      {all + last_event(102), std::nullopt},
      {all + text_events(1, "天") + last_event(104), std::nullopt},
      {text_events(100, "") + last_event(100), std::nullopt},
      {text_events(25, "1234") + last_event(100), std::nullopt},
      {R"(data: {"error":null,"truncated":false})"
       "\n\n" +
           all + last_event(100),
       std::nullopt},
      {"{\n  \"choices\": [{\"text\": \"" + std::string(300, 'a') +
           "\"}],\n  \"usage\": {\n    \"completion_tokens\": 100\n  }\n}",
       std::nullopt},
      {all + last_event(103), FaultKind::overcounted},
      {text_events(110) + last_event(110), FaultKind::overcounted},
      {text_events(8) + last_event(100), FaultKind::overcounted},
      {text_events(25) + last_event(100), FaultKind::overcounted},
      {text_events(33, "tok ") + last_event(100), FaultKind::overcounted},
      {text_events(25, " a b c d") + last_event(100), std::nullopt},
      {text_events(25, "    ") + last_event(100), std::nullopt},
      {text_events(1, " ") + text_events(25, "ACGT") + last_event(100), std::nullopt},
      {last_event(100), FaultKind::overcounted},
      {text_events(16) + last_event(16, "stop"), FaultKind::too_few},
      {all + last_event(100, "abort"), FaultKind::error},
      {all + last_event(100, "content_filter"), FaultKind::error},
      {all + "event: error\ndata: {\"message\": \"x\"}\n\n" + last_event(100), FaultKind::error},
      {all + last_event(100) + "event:error\r\n", FaultKind::error},
      {all + "error: {\"code\": 500}\n\n" + last_event(100), FaultKind::error},
      {all + "data: {\"object\": \"error\"}\n\n" + last_event(100), FaultKind::error},
      {all, FaultKind::broken_off},
      {all + R"(data: {"usage":{"completion_tokens":100)", FaultKind::broken_off},
      {all + "data: [DONE]\n\n", FaultKind::uncounted}};
  for (const auto& [body, kind] : cases)
    EXPECT_EQ(fault_kind(body, {.tokens = 100}), kind) << body.substr(body.size() - 100);
  EXPECT_EQ(fault_kind(all + last_event(100), {.tokens = 100, .prompt_tokens = 64}),
            FaultKind::truncated);
  EXPECT_EQ(fault_kind(all + last_event(100), {.tokens = 100, .context = 128}),
            FaultKind::truncated);
  EXPECT_EQ(fault_kind(all + last_event(100, "stop"), {.tokens = 256, .may_stop_early = true}),
            std::nullopt);
  EXPECT_EQ(read_reply(all + last_event(100'000), {.tokens = 100}).credible_tokens(100), 104);
}

TEST(CompletionStream, TellsLotsFromAFlow) {
  const auto in_lots = [](int tokens, int events_in_lot, int tokens_in_event) {
    CompletionStream stream;
    for (int event = 0; event < tokens / tokens_in_event; ++event) {
      const int lot = event / events_in_lot;
      stream.add(200, text_events(1, std::string(tokens_in_event, 'a')),
                 (0.01 * lot) + (5e-5 * event));
    }
    stream.add(200, last_event(tokens), 9);
    return stream.came_in_bursts();
  };
  EXPECT_FALSE(in_lots(16, 1, 1));
  EXPECT_FALSE(in_lots(16, 1, 4));
  EXPECT_FALSE(in_lots(1000, 1, 10));
  EXPECT_TRUE(in_lots(1000, 1000, 1));
  EXPECT_TRUE(in_lots(256, 32, 1));
  EXPECT_TRUE(in_lots(256, 1, 64));
  EXPECT_TRUE(in_lots(4, 1, 4));
  EXPECT_TRUE(in_lots(4000, 100, 1));
  EXPECT_FALSE(in_lots(4000, 4, 1));
}

/// A sound reply in a random dialect, whose text imitates keys and other lines of a stream.
std::string random_reply(int tokens, std::mt19937& random) {
  const std::vector<std::string> pieces{" word",
                                        "\"",
                                        "\\",
                                        "\n",
                                        "天",
                                        R"("error": "x")",
                                        R"(","completion_tokens":9,")",
                                        "\ndata: [DONE]\n",
                                        "event: error",
                                        R"("finish_reason":"abort")"};
  const auto dialect = random() % 4;
  const bool counts_as_it_goes = random() % 2 == 0;
  const std::string end = random() % 2 == 0 ? "\r\n" : "\n";
  const auto framed = [&](const Json& event) {
    const std::string json = event.dump(-1, ' ', random() % 2 == 0);
    if (dialect == 3) return json + end;
    return (random() % 8 == 0 ? ": ping" + end : "") + (random() % 2 == 0 ? "data: " : "data:") +
           json + end + end;
  };
  const auto usage = [](int made) {
    return Json{{"prompt_tokens", 30}, {"completion_tokens", made}};
  };
  std::string body;
  for (int made = 0; made < tokens;) {
    std::string text;
    for (auto more = 1 + (random() % 3); more > 0 && made < tokens; --more, ++made)
      text += pieces[random() % pieces.size()];
    const Json delta{{dialect == 1 ? "content" : "reasoning_content", text}};
    const Json choice = dialect == 0 ? Json{{"text", text}} : Json{{"delta", delta}};
    body += framed(dialect == 3 ? Json{{"response", text}, {"done", false}}
                                : Json{{"choices", Json::array({choice})},
                                       {"usage", counts_as_it_goes ? usage(made) : Json()}});
  }
  if (dialect == 3)
    return body + framed({{"done", true}, {"prompt_eval_count", 30}, {"eval_count", tokens}});
  return body + framed({{"usage", usage(tokens)}, {"timings", {{"cache_n", 0}}}}) + "data: [DONE]" +
         end;
}

TEST(CompletionStream, ASoundReplyPassesInAnyPiecesAndACutOneNeverWithFewerTokens) {
  std::mt19937 random(19);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (int trial = 0; trial < 500; ++trial) {
    const int tokens = 1 + static_cast<int>(random() % 40);
    const std::string body = random_reply(tokens, random);
    CompletionStream stream;
    std::int64_t units = 0;
    for (std::size_t at = 0, size = 0; at < body.size(); at += size)
      units += stream.add(200, body.substr(at, size = 1 + (random() % 90)), 0);
    units += stream.finish(200, "", 0, {.tokens = tokens, .prompt_tokens = 32});
    ASSERT_FALSE(stream.fault) << stream.fault->cause << "\n" << body;
    ASSERT_EQ(std::tie(stream.tokens, stream.prompt_tokens), std::tuple(tokens, 30)) << body;
    ASSERT_EQ(units, read_reply(body, {.tokens = tokens}).units()) << body;

    const std::string part = body.substr(0, random() % body.size());
    const CompletionStream cut = read_reply(part, {.tokens = tokens, .may_stop_early = true});
    ASSERT_TRUE(cut.fault || cut.tokens == tokens) << part;
  }
}

TEST(PromptText, HasItsLengthAndTheSameWordsInAFreshOrder) {
  const auto tokens_in = [](const std::string& text) {
    return split(replace_all(replace_all(replace_all(text, ".", " ."), ",", " ,"), ":", " :"), ' ');
  };
  for (int length = 1; length < 200; ++length)
    ASSERT_EQ(std::ssize(tokens_in(fresh_prompt(length))), length);
  const std::string first = fresh_prompt(16'000);
  const std::string second = fresh_prompt(16'000);
  EXPECT_EQ(first.size(), second.size());
  const std::vector<std::string> tokens = tokens_in(first + " " + second);
  std::set<std::vector<std::string>> phrases;
  for (auto at = tokens.begin(); tokens.end() - at >= 12; ++at) phrases.emplace(at, at + 12);
  EXPECT_GE(phrases.size(), tokens.size() - 11 - 5);
}

}  // namespace
}  // namespace ecocompute
