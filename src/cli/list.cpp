#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "advice/comparisons/scope.hpp"
#include "advice/requests.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model_table.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/typed_card.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "evidence/bundled_tables.hpp"
#include "evidence/evidence.hpp"
#include "evidence/listing.hpp"
#include "evidence/result_store.hpp"
#include "formats/flat_report.hpp"
#include "model/stack.hpp"
#include "render/text/listing.hpp"

namespace ecocompute {
namespace {

using Taker = std::function<void(const Measurement&)>;

/// Lets through every format that a word may mean: "q4" passes each GGUF type of four bits.
class FormatFilter {
 public:
  explicit FormatFilter(const std::string& typed)
      : exact_(spelt_format(typed).value_or(typed)), meanings_(format_meanings(typed)) {
    if (spelt_format(typed)) meanings_.clear();
    any_family_ = bare_width(typed).has_value();
  }

  bool passes(const Conditions& of) const {
    if (of.precision == engine_named(of.engine).resolve(exact_).name) return true;
    if (meanings_.empty()) return false;
    const Precision format(of.precision);
    return std::ranges::any_of(meanings_, [&](const Precision& meaning) {
      return meaning.named_bits() == format.named_bits() &&
             (any_family_ || meaning.family == format.family);
    });
  }

 private:
  Precision exact_;
  std::vector<Precision> meanings_;
  bool any_family_ = false;
};

/// A filter may name any card, engine or precision that a row has.
Question filter_from(const Arguments& arguments, const Evidence& published, bool with_store,
                     const Env& env) {
  QuestionRequest setup;
  const SettingTable table = setup_settings(setup);
  apply_settings(table, arguments.flags);
  // A filter takes every meaning of a loose word, and FP32, which advice refuses.
  if (!format_meanings(setup.precision).empty()) setup.precision.clear();
  const bool filtered =
      std::ranges::any_of(table, [&](const Setting& flag) { return arguments.has(flag.name); });
  if (!filtered) return {};
  Evidence known = published;
  if (with_store)
    std::ranges::move(stored_setups(env.store_path()), std::back_inserter(known.measurements));
  return setup_from(setup, Advisor::from(std::move(known)));
}

/// Calls `take` for each row that passes the filters. If a filter or the store is at fault, it
/// throws before it hands over any row.
void for_each_chosen(const Arguments& arguments, const Env& env, const Taker& take) {
  const auto tables = arguments.text("evidence");
  Evidence published = tables ? gather_evidence(*tables) : with_bundled();
  if (!arguments.has("all") || arguments.has("mine")) {
    std::erase_if(published.measurements, std::not_fn(&Measurement::compares_energy));
  } else if (published.bundled) {
    std::ranges::move(bundled_measurements(), std::back_inserter(published.measurements));
  }
  const Question filter = filter_from(arguments, published, !tables, env);
  const std::string model = model_base_name(arguments.text("model").value_or(""));
  const std::string typed_format = arguments.text("precision").value_or("");
  const std::string spelt_model = model.empty() ? "" : model_spelling(replace_all(model, " ", "-"));
  const FormatFilter formats(typed_format);
  const auto cards = read_typed_card(arguments.text("gpu").value_or("")).count;
  NameCache names;
  const auto take_if_chosen = [&](const Measurement& row) {
    const Conditions& of = row.conditions;
    if ((arguments.has("all") || row.compares_energy()) && (!arguments.has("mine") || row.own()) &&
        (!arguments.has("batch-size") || of.batch_size == filter.batch_size) &&
        (!cards || of.num_gpus == cards) && (filter.engine.empty() || of.engine == filter.engine) &&
        (typed_format.empty() || formats.passes(of)) &&
        (filter.stack.empty() || names_stack(filter.stack, of.stack_id, of.versions)) &&
        (contains(lower(of.model), model) ||
         contains(model_spelling(lower(of.model)), spelt_model)) &&
        is_asked_card(filter.card, {.id = names.card(of.gpu_model).id, .arch = of.gpu_arch})) {
      take(row);
    }
  };
  bool begun = false;
  const auto begin = [&] {
    if (std::exchange(begun, true)) return;
    std::ranges::for_each(published.measurements, take_if_chosen);
  };
  if (!tables) {
    for_each_stored(env.store_path(), [&](const Measurement& row) {
      begin();
      take_if_chosen(row);
    });
  }
  begin();
}

/// Prints what to_text would for the whole array.
class ArrayPrinter {
 public:
  void add(const Json& value) {
    const std::string item = replace_all(std::string(trim(to_text(value))), "\n", "\n  ");
    print((count_++ == 0 ? "[\n  " : ",\n  ") + item);
  }
  void finish() const { print(count_ == 0 ? "[]\n" : "\n]\n"); }

 private:
  std::size_t count_ = 0;
};

void list_flat(const Arguments& arguments, const Env& env) {
  const auto out = arguments.text("out");
  if (out && fs::exists(*out) && !(fs::is_directory(*out) && fs::is_empty(*out))) {
    throw usage_error(*out + " is not an empty folder",
                      "Choose another --out; nothing is overwritten.");
  }
  const bool printed = !out || arguments.has("json");
  ArrayPrinter array;
  std::size_t written = 0;
  std::size_t skipped = 0;
  for_each_chosen(arguments, env, [&](const Measurement& row) {
    if (!row.compares_energy()) {
      ++skipped;
      return;
    }
    const Json report = flat_report(row);
    if (out)
      write_atomically(fs::path(*out) / fmt::format("report-{:05}.json", ++written),
                       to_text(report));
    if (printed) array.add(report);
  });
  if (printed) array.finish();
  if (out) env.note(fmt::format("Wrote {} reports into {}", written, *out));
  if (skipped > 0) {
    env.note(
        fmt::format("note: skipped {} of the rows, as a flat report needs an energy and a "
                    "baseline; --format csv "
                    "holds them all",
                    skipped));
  }
}

ExitCode run_list(const Arguments& arguments, const Env& env) {
  const std::string format =
      arguments.text("format").value_or(arguments.has("json") ? "json" : "text");
  if (arguments.has("json") && (format == "text" || format == "csv"))
    throw usage_error("--json and --format " + format + " exclude each other");
  const bool flat = format == "flat" || format == "report";
  if (arguments.has("out") && !flat)
    throw usage_error("--out only works with --format flat",
                      "To save another format, redirect the output into a file with >.");

  if (flat) {
    list_flat(arguments, env);
  } else if (format == "json") {
    ArrayPrinter array;
    for_each_chosen(arguments, env, [&](const Measurement& row) { array.add(listed_json(row)); });
    array.finish();
  } else if (format == "csv") {
    std::string header = listed_csv_header();
    for_each_chosen(arguments, env, [&](const Measurement& row) {
      print(std::exchange(header, {}) + listed_csv_line(row));
    });
    print(header);
  } else {
    ListingText listing(output_terminal(env));
    for_each_chosen(arguments, env, [&](const Measurement& row) {
      if (const std::string ready = listing.add(row); !ready.empty()) print(ready);
    });
    print(listing.finish());
    if (arguments.has("mine") && !arguments.has("all"))
      env.note("--all also shows baselines, and results with no baseline or no energy.");
  }
  return ExitCode::done;
}

}  // namespace

Subcommand list_command() {
  SettingTable flags = describe_settings(setup_settings);
  flags.insert(
      flags.end(),
      {{"model", "TEXT", "Show only models whose name contains this text"},
       {"mine", "", "Show only what you measured or imported"},
       {"all", "",
        "Also show results with no baseline or no energy, of which about 4,000 are built in"},
       evidence_flag(),
       {"format",
        "FORMAT",
        "Print text, json, csv, or an array of flat JSON reports (flat or report)",
        {"text", "json", "csv", "flat", "report"}},
       {"out", "DIR",
        "With --format flat, write each report into a file of its own in this folder"},
       json_flag()});
  return {.name = "list",
          .summary = "Show, filter and export published results and your own",
          .flags = std::move(flags),
          .examples =
              "Examples:\n  ecocompute list --gpu 4090 --precision INT8\n  ecocompute list --mine "
              "--format csv > mine.csv",
          .run = run_list};
}

}  // namespace ecocompute
