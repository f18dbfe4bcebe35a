#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <regex>

#include "base/date_time.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/model.hpp"
#include "formats/import/other_tools.hpp"
#include "formats/import/run_doubts.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

/// A file's real bits per weight may be as low as this share of its type's, or this many bits
/// higher, because the embeddings stay wider and are most of a small model.
constexpr double kLeastShareOfBits = 0.8;
constexpr double kMostExtraBits = 3.2;
constexpr std::size_t kLongestName = 300;

struct NamedType {
  /// What stands before the type.
  std::string model;
  std::string type;
};

/// Splits a file's name such as "Qwen3-8B-UD-Q4_K_XL-00001-of-00002.gguf", or a label such as
/// "qwen3 8B Q4_K - Medium", into the model and the quantization type.
NamedType type_named_in(std::string name) {
  for (const auto& [label, spelt] : {std::pair{" - Small", "_S"},
                                     {"Q2_K - Medium", "Q2_K"},
                                     {" - Medium", "_M"},
                                     {" - Large", "_L"},
                                     {"IQ3_S mix", "IQ3_M"},
                                     {" all F32", " F32"},
                                     {" (guessed)", ""},
                                     {" mostly", ""},
                                     {"MXFP4 MoE", "MXFP4"}})
    name = replace_all(std::move(name), label, spelt);
  name = name.substr(0, kLongestName);
  static const std::regex type(
      R"((?:^|[-._ ])((?:UD-)?(?:[IT]?Q\d(?:_[0-9A-Z]{1,3})+|B?FP?16|FP?32|[MN][XV]FP4))(?![0-9A-Z]))",
      std::regex::icase);
  std::smatch found;
  if (!std::regex_search(name, found, type)) return {name, ""};
  return {found.prefix(), kLlamaCpp.resolve(found.str(1)).name};
}

bool fits_type(const std::string& type, std::optional<double> bits) {
  const auto nominal = Precision(type).least_bits();
  return !bits || !nominal ||
         (*bits >= kLeastShareOfBits * *nominal && *bits <= *nominal + kMostExtraBits);
}

void read_model(const Json& fields, const ImportOptions& stated, Measurement& row,
                std::vector<std::string>& notes) {
  Conditions& of = row.conditions;
  std::string file = string_or_empty(fields, "model_filename");
  file.erase(0, file.find_last_of("/\\") + 1);
  if (lower(file).ends_with(".gguf")) file.resize(file.size() - 5);
  const NamedType by_file = type_named_in(file);
  const NamedType by_label = type_named_in(string_or_empty(fields, "model_type"));
  // Ollama's blobs and "ggml-model" tell nothing.
  const bool file_names_it = model_named(by_file.model).params_b.has_value();
  of.model = file_names_it ? by_file.model : replace_all(by_label.model, " ", "-");
  const std::string label = lower(by_label.model);
  if (contains(label, "moe") || contains(label, ".a") || contains(label, "8x") ||
      model_named(of.model).mixture_of_experts) {
    row.add_flag(kMixtureOfExperts);
  }

  std::optional<double> bits;
  if (const auto parameters = figure_in(fields, "model_n_params"); parameters > 0) {
    of.params_b = rounded(*parameters / 1e9, *parameters < 1e9 ? 4 : 2);
    if (const auto bytes = figure_in(fields, "model_size")) bits = 8 * *bytes / *parameters;
  }
  // Whatever gpt-oss's files are called, its experts stay in MXFP4.
  const std::string native = label.starts_with("gpt-oss") ? kMxfp4Moe.name : "";
  const std::string asked = kLlamaCpp.resolve(stated.precision).name;
  for (const std::string& type : {native, by_file.type, by_label.type, asked}) {
    if (type.empty()) continue;
    if (fits_type(type, bits)) {
      of.precision = type;
      return;
    }
    const std::string doubt = fmt::format(
        "its file has {:.1f} bits for each weight, so it is not {}", *bits, excerpt(type));
    if (asked.empty() ? type == by_label.type : type == asked)
      throw invalid_input(doubt, "Give the real format with --precision.");
    notes.push_back(doubt);
  }
}

/// Counts the listed backends that drive a card of this machine.
std::size_t count_gpu_backends(const Json& fields) {
  static const auto others = split("CPU BLAS OpenBLAS ZenDNN AMX RPC", ' ');
  return static_cast<std::size_t>(std::ranges::count_if(
      split(string_or_empty(fields, "backends"), ','),
      [](const std::string& backend) { return std::ranges::count(others, backend) == 0; }));
}

/// The cards that llama-bench saw. Returns nothing where the result does not tell: for Markdown
/// without its log, and for a build from before the key `backends`, which listed the cards of only
/// some backends.
std::optional<std::vector<std::string>> listed_cards(const Json& fields) {
  std::vector<std::string> cards;
  if (const Json& logged = find(fields, "logged_cards"); logged.is_array()) {
    for (const Json& name : logged) cards.push_back(string_or_empty(name, ""));
  } else {
    const auto listed = find_string(fields, "gpu_info");
    if (!listed || (listed->empty() && string_or_empty(fields, "backends").empty()))
      return std::nullopt;
    // A remark in brackets may hold a comma: "llvmpipe (LLVM 19.1.1, 256 bits)".
    for (std::string& part : split(*listed, contains(*listed, ",") ? ',' : '/')) {
      if (contains(part, "(") || !part.ends_with(')')) cards.push_back(std::move(part));
    }
  }
  // Vulkan adds its driver's name in brackets.
  for (std::string& card : cards) card = std::string(trim(card.substr(0, card.rfind(" ("))));
  return cards;
}

/// `gpu_info` has a card once for each backend that drives it, but llama.cpp uses it only once.
std::vector<std::string> without_repeats(const std::vector<std::string>& listed,
                                         std::size_t backends, NameCache& names) {
  std::map<std::string, std::vector<std::string>> by_id;
  for (const std::string& card : listed) by_id[names.card(card).id].push_back(card);
  std::vector<std::string> cards;
  for (const auto& [id, alike] : by_id)
    cards.insert(cards.end(), (alike.size() + backends - 1) / backends, alike[0]);
  return cards;
}

/// The cards among `all` that held the model.
std::vector<std::string> cards_in_use(const Json& fields, const std::vector<std::string>& all,
                                      NameCache& names) {
  std::vector<std::string> chosen;
  for (const std::string& device : split(string_or_empty(fields, "devices"), '/')) {
    const auto index = parse_number(device.substr(device.find_last_not_of("0123456789") + 1));
    if (index < static_cast<double>(all.size()) && index)
      chosen.push_back(all[static_cast<std::size_t>(*index)]);
  }
  const std::vector<std::string> shares = split(string_or_empty(fields, "tensor_split"), '/');
  const bool has_shares = std::ranges::any_of(shares, [](auto& s) { return parse_number(s) > 0; });
  const bool on_one = string_or_empty(fields, "split_mode") == "none";
  const std::size_t backends = fields.contains("gpu_info") ? count_gpu_backends(fields) : 1;
  if (chosen.empty() && !has_shares && !on_one && backends > 1)
    return without_repeats(all, backends, names);
  if (chosen.empty()) chosen = all;
  std::vector<std::string> used;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const bool holds = on_one ? static_cast<double>(i) == figure_in(fields, "main_gpu").value_or(0)
                              : !has_shares || (i < shares.size() && parse_number(shares[i]) > 0);
    if (holds) used.push_back(chosen[i]);
  }
  return used;
}

bool was_meant_for_cpu(const Json& fields) {
  const std::string backends = string_or_empty(fields, "backends");
  return figure_in(fields, "n_gpu_layers") == 0 || figure_in(fields, "gpu_blas") == 0 ||
         string_or_empty(fields, "devices") == "none" ||
         (!backends.empty() && backends != "RPC" && count_gpu_backends(fields) == 0);
}

/// Vulkan's drivers that compute on the CPU.
bool is_software_device(const std::string& name) {
  return contains(lower(name), "llvmpipe") || contains(lower(name), "swiftshader");
}

bool is_split_with_cpu(const Json& fields, const Conditions& of, NameCache& names) {
  const std::string moved = string_or_empty(fields, "tensor_buft_overrides");
  return leaves_layers_on_cpu(figure_in(fields, "n_gpu_layers").value_or(-1), of, names) ||
         figure_in(fields, "n_cpu_moe") > 0 || figure_in(fields, "no_kv_offload") == 1 ||
         equals_ignoring_case(string_or_empty(fields, "no_kv_offload"), "true") ||
         contains(moved, "CPU") || contains(moved, "_Host");
}

/// Drivers have vague names for some cards, such as "AMD Radeon Graphics", but never another
/// maker's.
bool may_stand_for(const std::string& listed, const Card& stated) {
  const std::string name = lower(listed);
  const bool is_amds = contains(name, "amd") || contains(name, "radeon");
  const bool is_others = contains(name, "intel") || contains(name, "apple");
  if (is_nvidia_architecture(stated.arch)) return !is_amds && !is_others;
  return !is_amd_architecture(stated.arch) || !is_others;
}

/// Returns the reason for passing the result over, or null if it is of use.
const char* read_placement(const Json& fields, const ImportOptions& stated, NameCache& names,
                           Conditions& of, std::vector<std::string>& notes) {
  if (was_meant_for_cpu(fields)) {
    // A CPU's name may hold that of its graphics, and must not pass for them.
    const std::string cpu = string_or_empty(fields, "cpu_info");
    of.gpu_model = trim(cpu.substr(0, std::min(cpu.find(" w/ "), cpu.find(" with "))));
    if (of.gpu_model.empty() || find_card(of.gpu_model)) of.gpu_model = "CPU";
    notes.emplace_back("it ran on the CPU, so it says nothing about any card");
    return nullptr;
  }
  const auto all = listed_cards(fields);
  std::vector<std::string> cards =
      cards_in_use(fields, all.value_or(std::vector<std::string>()), names);
  const bool emulated = std::erase_if(cards, is_software_device) > 0 && cards.empty();
  if (emulated || (all && all->empty())) {
    return "llama-bench found no GPU and ran on the CPU, which --gpu cannot change; check the "
           "driver";
  }
  // It lists integrated graphics too, so the user may choose.
  const Card& asked = names.card(stated.gpu);
  const auto is_other = [&](const std::string& card) { return names.card(card).id != asked.id; };
  if (!std::ranges::all_of(cards, is_other)) std::erase_if(cards, is_other);
  const auto used = static_cast<int>(cards.size());
  // Where two backends may or may not see the same cards, the user knows better.
  const int most = count_gpu_backends(fields) > 1 && all ? static_cast<int>(all->size()) : used;
  of.num_gpus = used == 0 ? stated.cards.value_or(1) : std::min(most, stated.cards.value_or(used));
  std::ranges::sort(cards);
  cards.erase(std::unique(cards.begin(), cards.end()), cards.end());
  of.gpu_model = fmt::to_string(fmt::join(cards, " + "));
  if (cards.size() > 1) notes.emplace_back("it lists different cards; choose one with --gpu");
  if (!stated.gpu.empty() && cards.size() == 1 && !find_card(of.gpu_model) &&
      may_stand_for(of.gpu_model, asked))
    of.gpu_model.clear();

  // Newer builds move what does not fit to the CPU by themselves. Integrated graphics share memory.
  const Card& card = names.card(of.gpu_model.empty() ? stated.gpu : of.gpu_model);
  const double margin_bytes = figure_in(fields, "fit_target").value_or(0) * (1 << 20) * of.num_gpus;
  const double weights_gb = (figure_in(fields, "model_size").value_or(0) + margin_bytes) / 1e9;
  const bool overflows =
      card.memory_kind != "lpddr" && weights_overflow(weights_gb, capacity_gb(card, of.num_gpus));
  if (overflows || is_split_with_cpu(fields, of, names))
    return "part of the model may have run on the CPU, so it is not the card's speed";
  return nullptr;
}

std::string llama_options(const Json& fields) {
  std::vector<std::string> options;
  if (figure_in(fields, "flash_attn") == 0 ||
      equals_ignoring_case(string_or_empty(fields, "flash_attn"), "false"))
    options.emplace_back("flash_attention=off");
  const std::string keys = find_string(fields, "type_k").value_or("f16");
  const std::string values = find_string(fields, "type_v").value_or("f16");
  if (keys != "f16" || values != "f16")
    options.push_back("kv_cache=" + (keys == values ? keys : keys + "/" + values));
  return fmt::to_string(fmt::join(options, ","));
}

}  // namespace

ImportedRows read_llama_bench_result(const Json& fields, const ImportOptions& stated,
                                     NameCache& names) {
  const auto speed = figure_in(fields, "avg_ts");
  const auto prompt = count_in(fields, "n_prompt");
  const auto tokens = count_in(fields, "n_gen");
  const auto depth = count_in(fields, "n_depth");
  if (!speed || (!prompt && !tokens)) throw invalid_input("it does not give a test and its speed");
  if (!tokens)
    return {.passed_over = {"it times prompt processing, and not the generation of tokens"}};
  if (prompt && depth)
    return {.passed_over = {"it times a prompt and its answer together, after earlier context "
                            "(-d), so the two cannot be told apart"}};

  // llama-bench always runs one sequence, and its samples are not separate runs.
  ImportedRows result;
  Measurement& row = result.rows.emplace_back();
  row.conditions = {.engine = kLlamaCpp.name,
                    .options = llama_options(fields),
                    .prompt_tokens = prompt ? prompt : depth,
                    .tokens = tokens,
                    .window = prompt ? "generation" : "decode"};
  // With a prompt, its figure counts those tokens too.
  row.tokens_per_s = *speed * *tokens / (*tokens + prompt.value_or(0));
  row.timestamp = canonical_timestamp(string_or_empty(fields, "test_time"));
  // A shallow clone counts itself as build 1.
  if (const auto build = count_in(fields, "build_number"); build > 1)
    row.conditions.versions = fmt::format("llama.cpp=b{}", *build);
  read_model(fields, stated, row, result.notes);
  if (const char* reason = read_placement(fields, stated, names, row.conditions, result.notes))
    return {.passed_over = {reason}};
  return result;
}

}  // namespace ecocompute
