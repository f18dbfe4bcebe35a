// One table gives the same request, or the same refusal, through every interface.
#include "base/setting_table.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <functional>

#include "advice/requests.hpp"
#include "advice/search_request.hpp"
#include "api/parameters.hpp"
#include "base/env.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "formats/session_file.hpp"
#include "measure/planning.hpp"
#include "model/plan_settings.hpp"
#include "sweep/plan_file.hpp"

namespace ecocompute {
namespace {

/// A value that no message may respell.
constexpr const char* kFlagAsValue = "--tokens-per-day";

/// What `work` returns, or the text of the error that it throws.
Json result_or_refusal(const std::function<Json()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    return error.describe();
  }
}

Json field_values(const SettingTable& table) {
  Json values = Json::object();
  for (const Setting& setting : table) {
    const auto add = [&]<typename Field>(Field field) {
      if constexpr (std::is_pointer_v<Field>) values[setting.key()] = *field;
    };
    std::visit(add, setting.field);
  }
  return values;
}

Json arbitrary_value(const Setting& setting, bool is_wrong) {
  if (setting.is_switch()) return true;
  if (!setting.choices.empty())
    return is_wrong ? kFlagAsValue : upper(*rc::gen::elementOf(setting.choices));
  if (setting.json_type() == "string") {
    if (is_wrong) return " ";
    return *rc::gen::element<std::string>("NF4", "Q4_0", "gamma:2", kFlagAsValue);
  }
  const auto [least, most, remedy] = setting.range;
  if (is_wrong) return *rc::gen::element<Json>(least - 1.5, most * 2, kFlagAsValue, "1e");
  return *rc::gen::element(least, std::min(std::ceil(least) + 7, most), most);
}

/// Some of the table's settings by their keys, of which at most one is wrong by itself.
Json arbitrary_settings(const SettingTable& table) {
  Json values = Json::object();
  for (int left = *rc::gen::inRange(1, 6); left > 0; --left) {
    const Setting& setting = table[*rc::gen::inRange<std::size_t>(0, table.size())];
    Json value = arbitrary_value(setting, left == 1 && *rc::gen::arbitrary<bool>());
    if (setting.is_repeatable() && *rc::gen::arbitrary<bool>())
      value = Json::array({value, arbitrary_value(setting, false)});
    values[setting.key()] = value;
  }
  return values;
}

SettingTexts parse_as_flags(const char* command, const Json& values) {
  std::vector<std::string> words{"ecocompute", command};
  for (const auto& [key, given] : values.items()) {
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      words.push_back("--" + replace_all(key, "_", "-") + (value.is_boolean() ? "" : "=" + text));
    }
  }
  std::vector<const char*> argv;
  for (const std::string& word : words) argv.push_back(word.c_str());
  static const std::vector<Subcommand> commands = subcommands();
  return parse_command_line(commands, static_cast<int>(argv.size()), argv.data(), Terminal())
      ->arguments.flags;
}

/// The plan of the one cell of a sweep whose file holds `text`. A refusal loses the file's name.
Json plan_of_sweep_file(const char* extension, const std::string& text) {
  const fs::path file =
      fs::temp_directory_path() / fmt::format("ecocompute-plan-{}.{}", ::getpid(), extension);
  std::ofstream(file) << text;
  Json result = result_or_refusal(
      [&] { return plan_to_json(read_sweep_plan(file, Env::system()).cells[0].plan); });
  fs::remove(file);
  return result.is_string() ? Json(result.get<std::string>().substr(file.string().size())) : result;
}

RC_GTEST_PROP(SettingTable, APlanIsTheSameAsFlagsYamlAndJson, ()) {
  Json values = arbitrary_settings(described_plan_settings());
  // Only a sweep checks a stack's name so early, and a seed that is not given is random.
  values.erase("stack");
  values.emplace("seed", 1);
  std::string yaml;
  for (const auto& [key, value] : values.items()) yaml += key + ": " + value.dump() + "\n";
  RC_LOG() << yaml;

  const Json from_yaml = plan_of_sweep_file("yaml", yaml);
  const Json from_json = plan_of_sweep_file("json", values.dump());
  try {
    const Json from_flags = plan_to_json(
        plan_from(read_plan_request(parse_as_flags("measure", values)), Env::system()));
    RC_ASSERT(from_yaml.dump() == from_flags.dump());
    RC_ASSERT(from_json.dump() == from_flags.dump());
  } catch (const Error& error) {
    const std::string in_keys = respelt(error, as_key).describe();
    RC_ASSERT(error.code() == ExitCode::usage);
    // No flag is left, but for one that was a value.
    RC_ASSERT(!contains(replace_all(lower(in_keys), kFlagAsValue, ""), "--"));
    RC_ASSERT(from_json.dump() == Json(": " + in_keys).dump());
    RC_ASSERT(from_yaml.get<std::string>().starts_with(", line "));
    RC_ASSERT(from_yaml.get<std::string>().ends_with(in_keys));
  }
}

template <typename Request>
void check_flags_against_parameters(const char* command, SettingTable (*make_table)(Request&)) {
  const SettingTable described = describe_settings(make_table);
  const Json values = arbitrary_settings(described);
  RC_LOG() << values.dump();
  Json parameters = Json::object();
  for (const auto& [key, value] : values.items())
    parameters[find_setting(described, key)->json_name()] = value;

  Request by_parameters;
  const Json from_parameters = result_or_refusal([&] {
    RC_ASSERT(apply_parameters(make_table(by_parameters), parameters).empty());
    return field_values(make_table(by_parameters));
  });
  try {
    Request by_flags;
    apply_settings(make_table(by_flags), parse_as_flags(command, values));
    RC_ASSERT(from_parameters.dump() == field_values(make_table(by_flags)).dump());
  } catch (const Error& error) {
    const Setting& wrong = *find_setting(described, as_key(settings_at_fault(error).at(0)));
    const std::string flag = "--" + wrong.name;
    RC_ASSERT(error.describe().starts_with(flag + " "));
    RC_ASSERT(from_parameters.get<std::string>() ==
              "`" + wrong.json_name() + "`" + error.describe().substr(flag.size()));
  }
}

RC_GTEST_PROP(SettingTable, AQuestionIsTheSameAsFlagsAndParameters, ()) {
  check_flags_against_parameters("advise", question_settings);
}

RC_GTEST_PROP(SettingTable, ASearchIsTheSameAsFlagsAndParameters, ()) {
  check_flags_against_parameters("optimize", search_settings);
}

TEST(SettingTable, APlanRefusesNumbersOutOfRange) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"sample-rate", "9.9"}, {"sample-rate", "nan"}, {"tokens", "0"},     {"tokens", "many"},
      {"tokens", "2.5"},      {"tokens", "1e12"},     {"iterations", "0"}, {"warmup", "-1"},
      {"batch-size", "0"},    {"repeats", "0"},       {"until-ci", "0"},   {"cooldown", "-1"},
      {"timeout", "0"},       {"params-b", "-1"},     {"seed", "0.5"},     {"lengths", "8,0"}};
  for (const auto& [name, text] : mistakes) {
    try {
      read_plan_request({{name, {text}}});
      ADD_FAILURE() << name << " took " << text;
    } catch (const Error& error) {
      EXPECT_EQ(settings_at_fault(error), std::vector{name});
    }
  }
}

TEST(SettingTable, AResumedPlanChangesOnlyInWhatIsChosen) {
  const Plan earlier =
      plan_from(read_plan_request({{"tokens", {"9"}}, {"no-quality", {""}}, {"timeout", {"5"}}}),
                Env::system());
  Plan wanted = earlier;
  wanted.timeout = Plan().timeout;
  const Plan resumed = plan_from(read_plan_request({{"timeout", {"600"}}}), Env::system(), earlier);
  EXPECT_EQ(plan_to_json(resumed), plan_to_json(wanted));
  EXPECT_EQ(resumed.tokens, 9);
  EXPECT_FALSE(resumed.quality);
}

TEST(SettingTable, TheFirstNameOfAParameterWinsAndEveryNameIsChecked) {
  QuestionRequest request;
  const SettingTable table = question_settings(request);
  apply_parameters(table, {{"N", 3}, {"params_b", "500M"}, {"batch", 0}, {"batch_size", 4}});
  EXPECT_EQ(request.params_b, 0.5);
  EXPECT_EQ(request.question.batch_size, 4);
  EXPECT_EQ(
      result_or_refusal([&] { return apply_parameters(table, {{"params_b", 7}, {"N", true}}); }),
      "`N` takes a number, not true");
}

TEST(Message, OnlyOurOwnWordsNameASetting) {
  const Message message("--{} is '{}', unlike --params-b.", "batch-size", "--params-b --x");
  EXPECT_EQ(message.text(), "--batch-size is '--params-b --x', unlike --params-b.");
  EXPECT_EQ(message.spelt(as_key), "batch_size is '--params-b --x', unlike params_b.");
  EXPECT_EQ(message.settings(), (std::vector<std::string>{"batch-size", "params-b"}));
}

}  // namespace
}  // namespace ecocompute
