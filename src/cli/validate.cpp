#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/text/validation.hpp"
#include "validate/schema_check.hpp"

namespace ecocompute {
namespace {

void print_batch(const Batch& batch, bool one_file, bool json, Profile profile, const Env& env) {
  const Terminal terminal = output_terminal(env);
  for (const CheckedFile& file : batch.files) {
    if (file.unreadable) print_error(*file.unreadable, env);
  }
  const CheckedFile& first = batch.files.front();
  if (!one_file) {
    print(json ? to_text(batch_to_json(batch, profile)) : batch_text(batch, profile, terminal));
  } else if (first.validation && json) {
    print(to_text(validation_to_json(*first.validation, first.path.string(), profile)));
  } else if (first.validation) {
    print(validation_text(*first.validation, profile, terminal));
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
  print_batch(batch, arguments.operands.size() == 1 && !files[0].found, json, options.profile, env);
  if (bundle) {
    const Terminal terminal = json ? message_terminal(env) : output_terminal(env);
    (json ? print_message
          : print)(bundle_text(write_bundle(batch, *bundle, env), *bundle, terminal));
  }
  return batch.exit_code();
}

}  // namespace

Subcommand validate_command() {
  return {
      .name = "validate",
      .summary = "Check reports before you publish them, and pack them",
      .operands = {"PATH", "Reports in JSON or YAML, or folders of them", 1, Operands::kAny},
      .flags = {{"profile",
                 "PROFILE",
                 "Ask for v1.1-core, which is level B of the EcoCompute Protocol and the default, "
                 "or for dataset-eligible, which is level C",
                 {name_of(Profile::core), name_of(Profile::dataset_eligible)}},
                {"schema", "FILE", "Use this JSON Schema in place of the built-in one"},
                {"bundle", "OUT", "Pack reports, traces and hashes into a new folder or .tar.gz"},
                json_flag()},
      .examples =
          "It exits with 0 if every report passes, with 1 if one violates the protocol, with 2 if "
          "one fails its schema, and with 3 if one cannot be read.\n\n"
          "Examples:\n"
          "  ecocompute validate energy.json\n"
          "  ecocompute validate results/ --profile dataset-eligible --bundle submission.tar.gz",
      .run = run_validate};
}

}  // namespace ecocompute
