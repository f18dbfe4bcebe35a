// The programs that run models, and what sets them apart. A name is read here, once, and other code
// asks the result for a trait or compares it with one of the constants below.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/precision.hpp"

namespace ecocompute {

struct ServerApi;

/// Engines that work alike, and so share the constants of the physical model. A `server`, such as
/// vLLM, batches requests continuously. Ollama is llama.cpp inside, and MLX works much as it does.
enum class Runtime { server, llama_cpp, transformers };

/// What follows the = of an --arm.
enum class ArmValue { model, url, command };

struct Engine {
  /// The one spelling under which results are stored. It is empty where no engine is named.
  std::string name;
  /// Absent for an engine that the physical model was not fitted to.
  std::optional<Runtime> runtime;
  /// Whether `measure --engine` takes this name. Other servers are measured as "openai".
  bool measurable = false;
  ArmValue arm_value = ArmValue::model;
  /// What is compared with the baseline when no precision is named; it may be empty.
  Precision default_precision;
  /// How to talk to its HTTP server, if it has one; see catalog/server_api.hpp.
  const ServerApi* api = nullptr;

  bool empty() const { return name.empty(); }
  /// Whether an arm names a model, which `measure` prepares and has the engine load.
  bool loads_models() const { return arm_value == ArmValue::model; }
  /// Whether an arm names the address of a server.
  bool is_server() const { return arm_value == ArmValue::url; }
  /// Whether it is a server, or has one that `measure` starts, and so can be put under a load.
  bool serves_requests() const { return api != nullptr; }
  /// Whether it splits each layer over the cards, and queues the requests that its cache cannot
  /// hold.
  bool batches_continuously() const { return runtime == Runtime::server; }
  bool runs_gguf() const { return runtime == Runtime::llama_cpp && name != "mlx"; }

  /// What a name means in this engine: FP8 is FP8_WO in transformers, MXFP4 is MXFP4_MOE in
  /// llama.cpp, and Q4_K is Q4_K_M.
  Precision resolve(Precision precision) const;
  /// The formats that people choose between in it, the widest first.
  std::vector<Precision> usual_precisions() const;

  bool operator==(const Engine& other) const { return name == other.name; }
  /// Stored text is in the one spelling already, so it is compared without being read again.
  bool operator==(std::string_view stored) const { return name == stored; }
  bool operator==(const char*) const = delete;
};

/// Lets a formatting library print an engine as its name.
inline const std::string& format_as(const Engine& engine) { return engine.name; }

std::span<const Engine> known_engines();

/// Takes any spelling, such as "llama-cpp", "bitsandbytes" or "TRT-LLM". A name that the catalogue
/// lacks stays text, in lower case, and has no traits.
Engine engine_named(std::string_view text);

/// Whether the text, and nothing more, names an engine, even one of which nothing else is known.
bool is_name_of_an_engine(std::string_view text);

/// The engine that does the work inside an app such as LM Studio. It is empty for any other.
Engine engine_inside(const Engine& app);

/// The name under which `measure` runs an engine. Any other server than Ollama is "openai" there.
std::string engine_to_measure_with(std::string_view text);

inline const Engine kLlamaCpp = engine_named("llama.cpp");
inline const Engine kTransformers = engine_named("transformers");
inline const Engine kOllama = engine_named("ollama");
inline const Engine kVllm = engine_named("vllm");
inline const Engine kSglang = engine_named("sglang");
inline const Engine kTensorRtLlm = engine_named("tensorrt-llm");
/// Apple's engine, which runs only on Apple silicon.
inline const Engine kMlx = engine_named("mlx");
/// Any server that has OpenAI's routes.
inline const Engine kOpenAi = engine_named("openai");
/// A shell command that generates tokens and exits.
inline const Engine kCommand = engine_named("command");
/// The user's own worker, started by --worker-cmd. It may offer any precision, and run on any
/// stack.
inline const Engine kUsersWorker = engine_named("worker");

/// The engine that a precision belongs to. It is absent for one that several have, such as AWQ.
std::optional<Engine> home_engine(const Precision& precision);

}  // namespace ecocompute
