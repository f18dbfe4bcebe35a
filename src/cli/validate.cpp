#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/text/validation.hpp"
#include "validate/schema_check.hpp"

namespace ecocompute {
namespace {

void print_batch(const Batch& batch, bool one_file, bool json, Profile profile) {
  for (const CheckedFile& file : batch.files) {
    if (file.unreadable) print_error(*file.unreadable);
  }
  const CheckedFile& first = batch.files.front();
  if (!one_file) {
    print(json ? to_text(batch_to_json(batch, profile)) : batch_text(batch, profile));
  } else if (first.validation && json) {
    print(to_text(validation_to_json(*first.validation, first.path.string(), profile)));
  } else if (first.validation) {
    print(validation_text(*first.validation, profile));
  }
}

ExitCode run_validate(const Arguments& arguments, const Env& env) {
  const auto bundle = arguments.text("bundle");
  if (bundle) check_bundle_target(*bundle);
  ValidationOptions options;
  if (const auto profile = arguments.text("profile")) options.profile = parse_profile(*profile);
  std::optional<SchemaCheck> schema;
  if (const auto path = arguments.text("schema")) {
    options.schema = &schema.emplace(read_document(*path), *path);
  }

  const std::vector<ReportFile> files = list_report_files(arguments.operands);
  const Batch batch = validate_files(files, options);
  if (batch.files.empty()) {
    throw unreadable_input(
        fmt::format("there is no report in {}", fmt::join(arguments.operands, ", ")),
        "Reports end in .json, .yaml or .yml. A session without a sensor has none.");
  }
  const bool json = arguments.has("json");
  print_batch(batch, arguments.operands.size() == 1 && !files[0].found, json, options.profile);
  if (bundle) {
    const std::string text = bundle_text(write_bundle(batch, *bundle, env), *bundle);
    if (json) {
      env.note(text);
    } else {
      print(text);
    }
  }
  return batch.exit_code();
}

}  // namespace

Subcommand validate_command() {
  return {
      .name = "validate",
      .summary = "Check reports against their schema and the EcoCompute Protocol",
      .operands = {"PATH", "Reports in JSON or YAML, or folders of them", 1, Operands::kAny},
      .flags = {{"profile",
                 "PROFILE",
                 "Level B (the default) or level C",
                 {name_of(Profile::core), name_of(Profile::dataset_eligible)}},
                {"schema", "FILE", "Use this JSON Schema in place of the built-in one"},
                {"bundle", "OUT", "Pack reports, traces and hashes into a new folder or .tar.gz"},
                json_flag()},
      .examples =
          "Examples:\n"
          "  ecocompute validate energy.json\n"
          "  ecocompute validate results/ --profile dataset-eligible --bundle submission.tar.gz\n\n"
          "Exit: 0 passed, 1 protocol violations, 2 schema errors, 3 unreadable.",
      .run = run_validate};
}

}  // namespace ecocompute
