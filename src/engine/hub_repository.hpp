// A model repository on the Hugging Face hub, and the settings for reaching it. The address, token
// and cache come from the variables that Hugging Face's own clients read.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/error.hpp"
#include "engine/hub_download.hpp"

namespace ecocompute {

struct HubSettings {
  /// The hub's URL, without a final slash.
  std::string endpoint;
  std::optional<std::string> token;
  /// The cache's folder. It is laid out as huggingface_hub does it, so that neither program
  /// downloads what the other already has.
  fs::path cache;
  bool offline = false;

  static HubSettings from(const Env& env);
};

// A model repository on the Hugging Face hub, or on a mirror of it.
//
// Failures throw unreadable_input with a remedy. What is already in the cache works offline.

/// "OWNER/NAME", optionally followed by "/FILE.gguf" or ":PRECISION", then by "@REVISION". The
/// hub's address may come first, as in "hf.co/OWNER/NAME" or a link to a file.
struct HubModelId {
  std::string repository;
  std::string revision = "main";
  std::optional<std::string> file;
  std::optional<std::string> precision;

  /// Returns nothing if `text` does not have that form.
  static std::optional<HubModelId> parse(std::string_view text);
};

/// The hub is limiting requests, and would serve the model later.
class HubIsBusy : public Error {
 public:
  using Error::Error;
};

class HubRepository {
 public:
  /// Asks the hub for the revision's commit and files.
  HubRepository(HubModelId id, const Env& env);

  /// The paths of the repository's files.
  const std::vector<std::string>& files() const { return files_; }
  /// Where fetched files appear, under those paths.
  fs::path folder() const { return root_ / "snapshots" / commit_; }
  /// Whether the hub answered; if not, the list of files comes from the cache.
  bool online() const { return !outage_; }

  /// Returns the file's local path, after downloading it unless the cache has it.
  fs::path fetch(const std::string& file);

 private:
  void list_online();
  void list_from_cache();
  void adopt_listing(std::string_view text);
  fs::path saved_listing() const;
  HttpReply ask(HttpCall request);
  [[noreturn]] void fail(const HttpReply& result, const std::string& what) const;

  HubModelId id_;
  Env env_;
  HubSettings settings_;
  fs::path root_;
  std::string commit_;
  std::vector<std::string> files_;
  std::exception_ptr outage_;
};

}  // namespace ecocompute
