#include "engine/conda_environment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/http_client.hpp"
#include "engine/model_cache.hpp"
#include "engine/setup_step.hpp"
#include "io/file_lock.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

constexpr const char* kInstalledPackagesFile = "installed.txt";

std::optional<fs::path> conda_installer(const Env& env) {
  if (auto found = env.find_program("micromamba")) return found;
  if (fs::path own = libexec_folder() / "micromamba"; fs::exists(own)) return own;
  if (auto found = env.find_program("mamba")) return found;
  return env.find_program("conda");
}

}  // namespace

bool CondaEnvironment::is_installed() const { return fs::exists(folder / kInstalledPackagesFile); }

void CondaEnvironment::install(const Env& env) const {
  require_writable(folder.parent_path(), what, "ECOCOMPUTE_HOME");
  const auto lock = FileLock::acquire(folder.string() + ".lock", env, [&] {
    env.note("Waiting for another process to install " + what);
  });
  if (is_installed()) return;

  // Unpacked, beside its downloads, an environment takes about five times their size.
  require_free_space(folder.parent_path(), static_cast<std::int64_t>(5 * download_bytes), what);
  const auto installer = conda_installer(env);
  if (!installer) {
    throw measurement_failed(fmt::format("installing {} takes micromamba, which is missing", what),
                             "Put it, mamba or conda on PATH. " + alternative);
  }
  const fs::path downloads = folder.string() + ".downloads";
  std::map<std::string, std::string> environment = variables;
  environment["MAMBA_ROOT_PREFIX"] = env.variable("MAMBA_ROOT_PREFIX").value_or(downloads);
  // Compiling every Python file ahead of use would take longer than the installation itself.
  environment["MAMBA_COMPILE_PYC"] = "false";
  if (const auto bundle = certificate_bundle(env)) environment["REQUESTS_CA_BUNDLE"] = *bundle;
  env.note(fmt::format("Installing {} (about {}, from conda-forge) into {}; this happens once",
                       what, format_bytes(download_bytes), folder.string()));
  std::string failure;
  for (const std::vector<std::string>& packages : choices) {
    fs::remove_all(folder);
    Command create{{*installer, "create", "--yes", "--prefix", folder, "--override-channels",
                    "--channel", "conda-forge"},
                   environment};
    create.arguments.insert(create.arguments.end(), packages.begin(), packages.end());
    failure = run_setup_step(create, "Installing " + what, env).value_or("");
    if (!failure.empty()) continue;
    write_atomically(folder / kInstalledPackagesFile,
                     fmt::format("{}\n", fmt::join(packages, "\n")));
    fs::remove_all(downloads);
    return;
  }
  throw measurement_failed(
      fmt::format("cannot install {}: {} {}", what, installer->filename().string(), failure),
      "Check the network and any proxy. " + alternative);
}

}  // namespace ecocompute
