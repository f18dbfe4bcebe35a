// The settings of a question, and how a request for one is checked and becomes a Question.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "base/setting_table.hpp"
#include "formats/weight_files.hpp"
#include "model/device.hpp"

namespace ecocompute {

/// A question as its asker put it, before any name in it is looked up.
struct QuestionRequest {
  // The names as they were typed. One that is empty was not given.
  std::string gpu;
  std::string arch;
  std::string precision;
  std::string baseline;
  std::string engine;
  std::string stack;
  std::string model;
  std::string kv_cache = "f16";
  std::string offload = "auto";

  // These may also follow from a name, or must agree with other settings.
  std::optional<double> params_b;
  std::optional<int> cards;
  std::optional<double> memory_gb;
  std::optional<double> ram_gb;
  std::optional<double> bandwidth_gb_s;
  std::optional<double> power_limit_w;
  std::optional<double> tokens_per_day;
  std::optional<double> price_per_kwh;
  std::optional<double> grams_co2_per_kwh;

  /// The defaults, with the settings that go into the Question as they are.
  Question question;
};

/// The settings that say what runs where: gpu, arch, precision, engine, stack and batch-size.
SettingTable setup_settings(QuestionRequest& request);
/// The settings of setup_settings, and those for the model, the workload, the baseline, the quality
/// limit and the daily usage.
SettingTable question_settings(QuestionRequest& request);

/// What a question may learn from this machine. A server gives it only the cache of shapes.
struct LocalMachine {
  /// Finds this machine's card. It is called only if neither gpu nor arch is given.
  std::function<std::optional<Device>()> card;
  ModelSources models;
};

/// Whether the evidence has a row with this value in that field.
bool in_evidence(const Advisor& advisor, std::string Conditions::* field, const std::string& value);

/// Throws a usage error for a text with commas whose every piece is a name of its own.
void refuse_list(const char* setting, const std::string& text,
                 bool (*is_name)(const std::string& piece));

/// Makes a question from the settings of setup_settings, all of which are optional. Throws a usage
/// error, with suggestions, for an unknown name.
Question setup_from(const QuestionRequest& request, const Advisor& advisor);
/// Makes a question from the settings of question_settings, which must give a card or an
/// architecture, and a model size. Throws a usage error as setup_from does.
Question question_from(const QuestionRequest& request, const Advisor& advisor,
                       const LocalMachine& local = {});

/// The same, but without reading the precision and the baseline.
Question subject_from(const QuestionRequest& request, const Advisor& advisor,
                      const LocalMachine& local = {});

/// Throws a usage error unless the question's precision can be set against its baseline.
void require_comparable(const Question& question);

}  // namespace ecocompute
