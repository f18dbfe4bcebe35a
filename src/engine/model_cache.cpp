#include "engine/model_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "base/error.hpp"
#include "base/file/descriptor.hpp"
#include "base/file/file_lock.hpp"
#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/byte_progress.hpp"

namespace ecocompute {
namespace {

constexpr const char* kHashRecordFormat = "ecocompute-file-hash/1";

/// Returns a text that changes whenever the file's content may have changed. It uses ctime, which,
/// unlike the modification time, cannot be set back.
std::string file_identity(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    throw unreadable_input(fmt::format("cannot read {}: {}", path.string(), system_message()),
                           "Check the path and its permissions.");
  }
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

/// The hash in a record about `subject`; nothing if the record is missing, damaged or outdated.
std::optional<std::string> recorded_hash(const fs::path& record, const std::string& subject) {
  if (!fs::exists(record)) return std::nullopt;
  const Json saved = Json::parse(read_bytes(record), nullptr, false);
  if (find_string(saved, "format") != kHashRecordFormat ||
      find_string(saved, "subject") != subject) {
    return std::nullopt;
  }
  return find_string(saved, "sha256");
}

void record_hash(const fs::path& record, const std::string& subject, const std::string& hash) {
  write_atomically(
      record, to_text({{"format", kHashRecordFormat}, {"subject", subject}, {"sha256", hash}}));
}

/// Runs `use` and ignores a failure, for uses of the cache that only save time. A user may have no
/// home folder, or one that cannot be written.
void if_cache_allows(const auto& use) {
  try {
    use();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// A folder that starts empty and is removed afterwards. What kill -9 leaves is cleared by the next
/// try.
class ScratchFolder {
 public:
  explicit ScratchFolder(fs::path path) : path_(std::move(path)) {
    fs::remove_all(path_);
    fs::create_directories(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace

std::string remembered_sha256(const fs::path& path, const Env& env) {
  const std::string identity = file_identity(path);
  const auto record = [&] {
    return env.cache_folder() / "hashes" / (sha256(fs::canonical(path).string()) + ".json");
  };
  std::optional<std::string> known;
  if_cache_allows([&] { known = recorded_hash(record(), identity); });
  if (known) return std::move(*known);
  std::string hash = hash_with_progress(path, path, env);
  if_cache_allows([&] { record_hash(record(), identity, hash); });
  return hash;
}

fs::path cached_model_file(const std::string& name, const std::string& recipe, const Env& env,
                           const std::function<void(const fs::path&)>& make) {
  const fs::path folder = env.cache_folder() / "models" / sha256(recipe).substr(0, 16);
  fs::path path = folder / name;
  const fs::path record = folder / "made.json";
  const auto is_made = [&] {
    std::optional<std::string> made;
    if_cache_allows([&] { made = recorded_hash(record, recipe); });
    return made && fs::exists(path) && remembered_sha256(path, env) == *made;
  };
  if (is_made()) return path;
  require_writable(folder, name, "ECOCOMPUTE_HOME");
  const auto lock = FileLock::acquire(
      folder / "lock", env, [&] { env.note("Waiting for another process to make " + name); });
  if (is_made()) return path;
  if (fs::exists(path)) {
    env.note("The cached " + name + " has changed since it was made; making it again");
  }
  const ScratchFolder scratch(folder / "scratch");
  make(scratch.path() / name);
  env.clear_status();
  fs::rename(scratch.path() / name, path);
  record_hash(record, recipe, remembered_sha256(path, env));
  return path;
}

void require_writable(const fs::path& folder, const std::string& purpose, const char* variable) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure && ::access(folder.c_str(), W_OK) == 0) return;
  throw unreadable_input(
      fmt::format("{} has to be stored, but {} cannot be written: {}", purpose, folder.string(),
                  failure ? failure.message() : system_message()),
      fmt::format("Set {} to a writable folder.", variable));
}

void require_free_space(const fs::path& folder, std::int64_t bytes, const std::string& purpose) {
  std::error_code unknown;
  const auto available = static_cast<double>(fs::space(folder, unknown).available);
  if (unknown || available >= static_cast<double>(bytes)) return;
  throw unreadable_input(fmt::format("{} needs {}, but {} has only {} free", purpose,
                                     format_bytes(static_cast<double>(bytes)), folder.string(),
                                     format_bytes(available)),
                         "Free some space, or point ECOCOMPUTE_HOME and HF_HOME at a larger disk.");
}

void begin_random_weights(const Model& shape, const std::string& name, const fs::path& out,
                          const Env& env) {
  const auto bytes = std::llround(2e9 * shape.total_b);
  require_free_space(out.parent_path(), bytes, name);
  env.note(fmt::format("Making random weights in the shape of {} ({})", shape.key,
                       format_bytes(static_cast<double>(bytes))));
  env.status("Making random weights");
}

}  // namespace ecocompute
