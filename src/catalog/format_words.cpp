#include "catalog/format_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/text.hpp"

namespace ecocompute {
namespace {

enum class QuantMethod { any, gguf, bitsandbytes, mlx, awq, gptq };

/// A format's name taken apart: "GPTQ 8-bit" is the method gptq and the rest "8BIT".
struct FormatParts {
  QuantMethod method = QuantMethod::any;
  std::string rest;
};

bool take_affix(std::string& text, std::string_view affix) {
  if (!text.starts_with(affix) && !text.ends_with(affix)) return false;
  text.erase(text.starts_with(affix) ? 0 : text.size() - affix.size(), affix.size());
  return true;
}

FormatParts split_format_name(std::string_view typed) {
  using enum QuantMethod;
  FormatParts parts{.rest = upper(typed)};
  std::erase_if(parts.rest, [](char c) { return contains(" -_.", {&c, 1}); });
  for (const char* remark : {"QUANTS", "QUANT", "IMATRIX", "MARLIN"})
    take_affix(parts.rest, remark);
  // mradermacher's mark for a file that was made with an importance matrix.
  if (parts.rest.starts_with("I1")) parts.rest.erase(0, 2);
  constexpr auto methods =
      std::to_array<std::pair<std::string_view, QuantMethod>>({{"GGUF", gguf},
                                                               {"BNB", bitsandbytes},
                                                               {"BITSANDBYTES", bitsandbytes},
                                                               {"LOADIN", bitsandbytes},
                                                               {"MLX", mlx},
                                                               {"AWQ", awq},
                                                               {"GPTQ", gptq}});
  for (const auto& [name, method] : methods) {
    if (!take_affix(parts.rest, name)) continue;
    parts.method = method;
    break;
  }
  return parts;
}

/// The 4 of "4", "4BIT", "FOURBITS", "INT4" and "W4".
std::optional<int> width_in(std::string rest) {
  for (const auto& [word, digits] :
       {std::pair{"TWOBIT", "2"}, {"THREEBIT", "3"}, {"FOURBIT", "4"}, {"EIGHTBIT", "8"}})
    rest = replace_all(rest, word, std::string(digits) + "BIT");
  if (!take_affix(rest, "BITS") && !take_affix(rest, "BIT") && !take_affix(rest, "INT"))
    take_affix(rest, "W");
  if (rest == "16") return 16;
  if (rest.size() != 1 || rest[0] < '1' || rest[0] > '8') return std::nullopt;
  return rest[0] - '0';
}

/// Puts the underscores back into the name of a GGUF type: "UDQ4KXL" becomes "UD_Q4_K_XL".
std::string with_gguf_underscores(std::string rest) {
  const std::size_t digit = rest.find_first_of("123456789");
  if (digit == std::string::npos || digit + 1 == rest.size()) return rest;
  const std::string tail = rest.substr(digit + 1);
  const bool is_k = tail.size() > 1 && tail[0] == 'K';
  rest.resize(digit + 1);
  if (rest.starts_with("UD")) rest.insert(2, "_");
  return rest + "_" + (is_k ? "K_" + tail.substr(1) : tail);
}

std::optional<Precision> format_spelt_without_marks(const std::string& rest) {
  if (is_one_of(rest, {"E4M3", "FP8E4M3", "FP8E4M3FN", "F8", "FLOAT8", "W8A8FP8", "FP8W8A8"}))
    return kFp8;
  if (rest == "HALFPRECISION") return kFp16;
  // "NF4 double quant" has lost its last word by now.
  if (rest == "NF4DOUBLE") return "NF4_DQ";
  if (Precision type(with_gguf_underscores(rest)); type.is_gguf()) return type;
  for (std::size_t at = rest.size(); at > 0; --at) {
    Precision format(at == rest.size() ? rest : std::string(rest).insert(at, "_"));
    if (format.listed && format != kInt4) return format;
  }
  return std::nullopt;
}

std::vector<Precision> usual_of_width(const Engine& engine, std::optional<int> bits) {
  if (engine == kMlx && bits) {
    const Precision format(fmt::format("MLX_{}BIT", *bits));
    return format.listed ? std::vector{format} : std::vector<Precision>{};
  }
  std::vector<Precision> formats = engine.usual_precisions();
  // MXFP4 is what a few models are published in, and nobody makes it from others.
  std::erase_if(formats, [&](const Precision& format) {
    return (bits && format.named_bits() != bits) || format == kMxfp4;
  });
  return formats;
}

std::vector<Precision> formats_of_width(int bits, const Engine& engine) {
  std::vector<Precision> formats = usual_of_width(engine, bits);
  if (!formats.empty()) return formats;
  for (const Engine* each : {&kLlamaCpp, &kVllm, &kTransformers, &kMlx})
    std::ranges::move(usual_of_width(*each, bits), std::back_inserter(formats));
  return formats;
}

std::vector<Precision> formats_of_method(QuantMethod method, std::optional<int> bits) {
  if (method == QuantMethod::gguf) return usual_of_width(kLlamaCpp, bits);
  if (method == QuantMethod::bitsandbytes) return usual_of_width(kTransformers, bits);
  if (method == QuantMethod::mlx) return usual_of_width(kMlx, bits);
  if (bits.value_or(4) == 4) return {method == QuantMethod::awq ? kAwq : kGptq};
  // Servers run 8-bit GPTQ as they do any format with 8-bit weights and 16-bit activations.
  if (bits == 8 && method == QuantMethod::gptq) return {"W8A16"};
  return {};
}

/// "Q4" and "IQ3" are GGUF's way to give a width, which people also use of other engines.
std::vector<Precision> formats_of_gguf_width(const FormatParts& parts, const Engine& engine) {
  const std::string& rest = parts.rest;
  const auto bits = rest.empty() ? std::nullopt : width_in(rest.substr(rest.size() - 1));
  const std::string kind = rest.substr(0, rest.size() - 1);
  if (!bits || !is_one_of(kind, {"Q", "IQ"})) return {};
  if (parts.method == QuantMethod::any && kind == "Q")
    return formats_of_width(*bits, engine.runtime ? engine : kLlamaCpp);
  if (kind == "Q") return formats_of_method(parts.method, bits);
  std::vector<Precision> types = measurable_precisions();
  std::erase_if(types, [&](const Precision& type) { return !type.name.starts_with(rest); });
  return types;
}

}  // namespace

std::optional<Precision> spelt_format(std::string_view typed) {
  if (Precision exact(typed); exact.is_gguf() || (exact.listed && exact != kInt4)) return exact;
  const auto [method, rest] = split_format_name(typed);
  const auto bits = width_in(rest);
  if (bits == 16) return kFp16;
  if (is_one_of(rest, {"", "W4A16"}) || bits) {
    // MLX has one format for each width. AWQ and GPTQ make four bits unless told otherwise.
    const bool is_settled =
        method == QuantMethod::mlx
            ? bits.has_value()
            : (method == QuantMethod::awq || method == QuantMethod::gptq) && bits.value_or(4) == 4;
    const auto formats = is_settled ? formats_of_method(method, bits) : std::vector<Precision>{};
    if (!formats.empty()) return formats.front();
    if (bits) return std::nullopt;
  }
  return format_spelt_without_marks(rest);
}

std::vector<Precision> format_meanings(std::string_view typed, const Engine& engine) {
  if (const auto spelt = spelt_format(typed)) {
    // FP4 is the format of bitsandbytes, which servers do not mean by it.
    if (*spelt == kFp4 && engine.batches_continuously()) return {kNvfp4, kMxfp4};
    return {*spelt};
  }
  const FormatParts parts = split_format_name(typed);
  if (is_one_of(parts.rest, {"FULLPRECISION", "UNQUANTIZED", "UNQUANTISED"})) return {kFp16};
  if (parts.rest == "QLORA") return {kNf4};
  const auto bits = width_in(parts.rest);
  if (parts.method != QuantMethod::any && (bits || parts.rest.empty()))
    return formats_of_method(parts.method, bits);
  if (!bits) return formats_of_gguf_width(parts, engine);
  std::vector<Precision> formats = formats_of_width(*bits, engine);
  if (parts.rest.starts_with("INT")) std::erase(formats, kNvfp4);
  return formats;
}

std::optional<int> bare_width(std::string_view typed) {
  const auto [method, rest] = split_format_name(typed);
  return method == QuantMethod::any && !spelt_format(typed) ? width_in(rest) : std::nullopt;
}

std::optional<Precision> conventional_meaning(std::span<const Precision> meanings,
                                              const Engine& engine) {
  if (meanings.size() == 1) return meanings.front();
  // A tag of Ollama's library that names no format is nearly always Q4_K_M.
  if (engine == kOllama && std::ranges::count(meanings, engine.default_precision) > 0)
    return engine.default_precision;
  if (engine == kOllama && std::ranges::count_if(meanings, &Precision::is_k_quant) == 1)
    return *std::ranges::find_if(meanings, &Precision::is_k_quant);
  return std::nullopt;
}

std::string reading_note(std::string_view typed, std::string_view meaning) {
  return fmt::format("'{}' is read as {}.", one_line(typed), meaning);
}

SettingError several_meanings(const char* setting, std::string_view typed,
                              std::span<const Precision> meanings) {
  std::vector<std::string> names;
  for (const Precision& meaning : meanings) names.push_back(meaning.name);
  return setting_error(
      {"--{} '{}' may mean several formats, and one is needed here", setting, typed},
      {"Did you mean {}?", joined_with_or(names)});
}

bool is_uncovered_format(std::string_view typed) {
  const std::string name = split_format_name(typed).rest;
  const auto is_of = [&](const char* method) { return name.starts_with(method); };
  return (name.ends_with("BPW") && std::isdigit(static_cast<unsigned char>(name[0])) != 0) ||
         std::ranges::any_of(std::array{"EXL2", "EXL3", "HQQ", "AQLM"}, is_of);
}

}  // namespace ecocompute
