#include "engine/hub_describer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/model_config.hpp"
#include "engine/hub_connection.hpp"

namespace ecocompute {
namespace {

/// For all the requests about one model. A header with a large vocabulary has about 15 MB.
constexpr double kDescribingLimitS = 30;
/// A quantized checkpoint may list each of its tensors there.
constexpr std::int64_t kLongestConfig = 4 << 20;

void note_hub_files(const HubListing& listing, HubConnection& hub, ModelDescription& description) {
  for (const auto& [path, bytes] : listing.files) {
    if (path.ends_with(".safetensors") || path.starts_with("pytorch_model"))
      description.has_checkpoint = true;
    if (!lower(path).ends_with(".gguf")) continue;
    description.gguf_sizes[path] =
        bytes ? *bytes
              : static_cast<double>(hub.file_facts(listing.commit, path).bytes.value_or(0));
  }
}

/// All of a model's files have one shape, so the one with the fewest parts is read.
void read_hub_header(const HubModelId& id, const std::string& commit, HubConnection& hub,
                     ModelDescription& description) {
  const std::vector<ModelFile> files = model_files_among(description.gguf_sizes, id.file);
  const bool config_describes = description.has_checkpoint && !description.config.empty();
  if (files.empty() || (config_describes && !id.file)) return;
  const auto parts = [](const ModelFile& file) { return parts_of_split_gguf(file.name).size(); };
  description.header_of = (id.file ? files.front() : std::ranges::min(files, {}, parts)).name;
  description.header = read_gguf_header(
      description.header_of, [&](const std::string& file, std::int64_t offset, std::int64_t count) {
        return hub.read_range(commit, file, offset, count);
      });
}

/// A proxy's page, or a repository that is still being filled, must not be the lasting answer.
void require_sound(const ModelDescription& description) {
  if (description.header) return;
  if (!description.config.empty() && !parse_model_config(description.config))
    throw unreadable_input("its config.json is damaged");
  if (!description.header_of.empty())
    throw unreadable_input(printable(description.header_of) + " has no valid GGUF header");
  if (description.config.empty())
    throw unreadable_input("its repository has no config.json or GGUF file that describes it");
}

}  // namespace

void HubDescriber::read_from_hub(const HubModelId& id, ModelDescription& description) {
  HubConnection hub(id, env_, kDescribingLimitS);
  if (hub.settings().offline) throw unreadable_input("HF_HUB_OFFLINE is set");
  env_.note(fmt::format("Asking {} for the architecture of {}, without downloading its weights.",
                        hub.address(), id.repository));
  try {
    const HubListing listing = hub.read_listing(hub.listing_text(true));
    note_hub_files(listing, hub, description);
    if (std::ranges::count(listing.files, "config.json", &HubListing::File::path) > 0)
      description.config = hub.read_range(listing.commit, "config.json", 0, kLongestConfig);
    read_hub_header(id, listing.commit, hub, description);
    require_sound(description);
  } catch (const Error& error) {
    if (hub.was_unreachable()) outage_ = hub.address() + " did not answer";
    if (hub.was_refused()) {
      throw unreadable_input(
          fmt::format("{}, as it does for a misspelt name, and for a gated or private model "
                      "unless HF_TOKEN has access",
                      error.what()));
    }
    throw;
  }
}

ModelDescription HubDescriber::describe(const HubModelId& id) {
  const std::string asked =
      fmt::format("{}@{}/{}", id.repository, id.revision, id.file.value_or(""));
  if (failed_.contains(asked)) return failed_[asked];
  if (!outage_.empty()) return {.failure = outage_};
  ModelDescription description;
  try {
    read_from_hub(id, description);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    description.failure = outage_.empty() ? error.what() : outage_;
    failed_[asked] = description;
    if (description.gguf_sizes.empty() && description.config.empty()) return description;
  }
  try {
    save_description(description, id, env_);
  } catch (const std::runtime_error& error) {
    env_.note(
        fmt::format("The model's architecture could not be saved, so `gate`, `serve` and `mcp` "
                    "will not know it: {}.",
                    error.what()));
  }
  return description;
}

}  // namespace ecocompute
