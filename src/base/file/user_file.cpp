#include "base/file/user_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "base/error.hpp"
#include "base/file/descriptor.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr int kMostLinks = 40;
/// Far above any page or table of ours.
constexpr std::size_t kLargestSealedFile = std::size_t{1} << 30;
/// The mark stands in a file's head, so a later one is only quoted.
constexpr std::size_t kHeadBytes = 1024;

std::string make_seal(std::string_view text) { return fmt::format(" (sha256 {})", sha256(text)); }

std::optional<std::size_t> place_of_seal(std::string_view text) {
  const std::string_view mark = kMadeByUs;
  const std::size_t at = text.substr(0, kHeadBytes).find(mark);
  return at == std::string_view::npos ? std::nullopt : std::optional(at + mark.size());
}

fs::path seal_beside(const fs::path& file) {
  return file.parent_path() / fmt::format(".{}.sha256", file.filename().string());
}

bool is_as_we_left_it(const fs::path& file) {
  if (fs::file_size(file) > kLargestSealedFile) return false;
  std::string text = read_bytes(file, kLargestSealedFile);
  if (fs::is_regular_file(seal_beside(file)) && trim(read_bytes(seal_beside(file))) == sha256(text))
    return true;
  const auto place = place_of_seal(text);
  if (!place) return false;
  const std::string seal = text.substr(*place, make_seal("").size());
  return seal == make_seal(text.erase(*place, seal.size()));
}

/// The stream of ours that /dev/stdout or /dev/fd/N stands for. Opening it anew would ignore `>>`.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code no;
  const auto number = parse_number(path.filename().string());
  if (!number || !fs::equivalent(path.parent_path(), "/proc/self/fd", no)) return std::nullopt;
  return static_cast<int>(*number);
}

bool is_stream(const fs::path& target) {
  return own_descriptor(target) || fs::is_other(fs::status(target));
}

class OutputStream {
 public:
  explicit OutputStream(fs::path target) : target_(std::move(target)) {
    std::signal(SIGPIPE, SIG_IGN);
    const auto own = own_descriptor(target_);
    stream_ = Descriptor(own ? ::fcntl(*own, F_DUPFD_CLOEXEC, 0)
                             : ::open(target_.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    if (!stream_) fail();
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto written = ::write(stream_.get(), bytes.data(), bytes.size());
      // A reader that has seen enough, such as `head`, is no fault.
      if (written < 0 && errno == EPIPE) return;
      if (written < 0 && errno != EINTR) fail();
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

 private:
  [[noreturn]] void fail() const {
    throw unreadable_input(fmt::format("cannot write {}: {}", target_.string(), system_message()),
                           "Check its permissions and the free space.");
  }

  fs::path target_;
  Descriptor stream_;
};

void refuse_to_destroy(const fs::path& path) {
  if (!holds_users_data(path)) return;
  throw usage_error(
      path.string() + " exists, and ecocompute did not write it or it has been edited since",
      "Move it away, or choose a new name.");
}

}  // namespace

fs::path link_target(fs::path path) {
  for (int links = 0; fs::is_symlink(path) && !own_descriptor(path); ++links) {
    if (links == kMostLinks) {
      throw unreadable_input(path.string() + " is a link that leads back to itself",
                             "Remove it, or choose a new name.");
    }
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

bool holds_users_data(const fs::path& path) {
  const fs::path target = link_target(path);
  if (is_stream(target) || !fs::exists(target)) return false;
  return fs::is_directory(target) || (!fs::is_empty(target) && !is_as_we_left_it(target));
}

std::size_t write_user_file(const fs::path& path, std::string text, Overwrite overwrite) {
  if (overwrite != Overwrite::anything) refuse_to_destroy(path);
  const bool sealed = overwrite != Overwrite::nothing;
  const auto place = place_of_seal(text);
  if (sealed && place) text.insert(*place, make_seal(text));
  const fs::path target = link_target(path);
  if (is_stream(target)) {
    OutputStream(target).write(text);
  } else {
    write_atomically(target, text);
    if (sealed && !place) write_atomically(seal_beside(target), sha256(text) + "\n");
  }
  return text.size();
}

void move_to_user_file(const fs::path& finished, const fs::path& path) {
  refuse_to_destroy(path);
  const fs::path target = link_target(path);
  if (!is_stream(target)) return fs::rename(finished, target);
  const OutputStream stream(target);
  stream_file(finished, [&](std::string_view piece) { stream.write(piece); });
}

void create_private_file(const fs::path& path) {
  std::error_code reported_by_writing;
  fs::create_directories(path.parent_path(), reported_by_writing);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

fs::path first_free_number(const fs::path& folder) {
  int number = 1;
  while (fs::exists(folder / std::to_string(number))) ++number;
  return folder / std::to_string(number);
}

fs::path move_to_superseded(const fs::path& folder, const std::vector<fs::path>& files) {
  fs::path aside = first_free_number(folder / kSupersededFolder);
  fs::create_directories(aside);
  for (const fs::path& file : files) fs::rename(file, aside / file.filename());
  return aside;
}

void require_new_path(const fs::path& target) {
  if (target.empty()) throw usage_error("the output has no name", "Name a new folder.");
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    throw usage_error(target.string() + " exists already",
                      "Choose a new name, so that nothing is overwritten.");
  }
}

StagedFolder::StagedFolder(const fs::path& target) {
  require_new_path(target);
  target_ = fs::weakly_canonical(fs::absolute(link_target(target)));
  if (!target_.has_filename()) target_ = target_.parent_path();
  path_ = target_.parent_path() /
          fmt::format(".{}.{}.partial", target_.filename().string(), ::getpid());
  fs::create_directories(path_);
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ecocompute
