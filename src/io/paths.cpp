#include "io/paths.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

fs::path xdg_folder(const char* variable, const char* below_home) {
  if (const auto folder = path_variable(variable)) return *folder / "ecocompute";
  if (const auto home = environment_variable("HOME")) {
    return fs::path(*home) / below_home / "ecocompute";
  }
  if (const passwd* user = ::getpwuid(::getuid())) {
    return fs::path(user->pw_dir) / below_home / "ecocompute";
  }
  throw usage_error("this user has no home folder", "Set ECOCOMPUTE_HOME to a writable folder.");
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<fs::path> path_variable(const char* name) {
  auto path = environment_variable(name);
  if (!path) return std::nullopt;
  if (*path == "~" || path->starts_with("~/")) path->replace(0, 1, "${HOME}");
  for (auto at = path->find('$'); at != std::string::npos; at = path->find('$', at)) {
    const bool braced = path->compare(at, 2, "${") == 0;
    const std::size_t start = at + (braced ? 2 : 1);
    const std::size_t end =
        std::min(upper(*path).find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start),
                 path->size());
    const auto value = environment_variable(path->substr(start, end - start).c_str());
    if (value) path->replace(at, end + (braced ? 1 : 0) - at, *value);
    at += value ? value->size() : 1;
  }
  return *path;
}

fs::path data_folder() {
  if (const auto home = path_variable("ECOCOMPUTE_HOME")) return fs::absolute(*home);
  return xdg_folder("XDG_DATA_HOME", ".local/share");
}

fs::path cache_folder() {
  if (environment_variable("ECOCOMPUTE_HOME")) return data_folder() / "cache";
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

fs::path executable_path() { return fs::read_symlink("/proc/self/exe"); }

fs::path libexec_folder() {
  return executable_path().parent_path().parent_path() / "libexec" / "ecocompute";
}

std::optional<fs::path> find_program(std::string_view name) {
  for (const auto& folder : split(environment_variable("PATH").value_or("/usr/bin:/bin"), ':')) {
    fs::path candidate = fs::path(folder) / name;
    std::error_code not_there;
    if (fs::is_regular_file(candidate, not_there) && ::access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace ecocompute
