#include "engine/installers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/file/file_lock.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/http_client.hpp"
#include "engine/model_cache.hpp"

namespace ecocompute {

std::optional<std::string> run_setup_step(const Command& command, const std::string& activity,
                                          const Env& env) {
  ChildProcess process(command, env);
  process.close_input();
  while (!process.wait(0.2)) env.status(activity);
  env.clear_status();
  if (process.exit_code() == 0) return std::nullopt;
  return process.describe_exit() + process.log_tail();
}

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
    throw measurement_failed(fmt::format("installing {} needs micromamba, which is missing", what),
                             "Put micromamba, mamba or conda on PATH. " + alternative);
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

namespace {

/// Returns the Python that was installed with ecocompute, or that its wheel was installed into.
std::optional<fs::path> own_python(const Env& env) {
  if (fs::path own = libexec_folder() / "python"; fs::exists(own)) return own;
  if (const auto named = env.variable("ECOCOMPUTE_BASE_PYTHON")) return env.find_program(*named);
  return std::nullopt;
}

/// The wheel has no room for uv, and cannot depend on it and still install offline.
fs::path install_uv(const fs::path& python, const Env& env) {
  const fs::path folder = env.cache_folder() / "uv";
  const auto lock = FileLock::acquire(folder.string() + ".lock", env, [] {});
  fs::path uv = folder / "bin/uv";
  if (fs::exists(uv)) return uv;
  const Command pip{{python, "-m", "pip", "install", "--upgrade", "--target", folder, "uv"}, {}};
  if (const auto failure = run_setup_step(pip, "Installing uv", env)) {
    throw measurement_failed("cannot install uv, which installs Python packages: pip " + *failure,
                             "Check the network and any proxy, or put uv on PATH.");
  }
  return uv;
}

fs::path uv_program(const Env& env) {
  if (fs::path own = libexec_folder() / "uv"; fs::exists(own)) return own;
  if (auto found = env.find_program("uv")) return std::move(*found);
  if (const auto python = own_python(env)) return install_uv(*python, env);
  throw measurement_failed("uv, which installs Python packages, is missing", "Put uv on PATH.");
}

std::string base_python(const PythonNeeds& needs, const Env& env) {
  if (needs.python_version) return *needs.python_version;
  const auto own = own_python(env);
  return own ? fs::canonical(*own).string() : ">=3.10";
}

/// uv ignores pip's settings, which are where most people have named their mirror.
std::optional<std::string> pip_index(const Env& env) {
  if (auto index = env.variable("PIP_INDEX_URL")) return index;
  const auto python = own_python(env);
  if (!python) return std::nullopt;
  ChildProcess pip({{*python, "-m", "pip", "config", "get", "global.index-url"}, {}}, env);
  return pip.read_line(20);
}

std::map<std::string, std::string> uv_variables(const Env& env) {
  if (env.variable("UV_DEFAULT_INDEX") || env.variable("UV_INDEX_URL")) return {};
  const auto index = pip_index(env);
  if (!index) return {};
  return {{"UV_DEFAULT_INDEX", *index}};
}

}  // namespace

fs::path python_environment(const PythonNeeds& needs, const Env& env) {
  const std::string recipe = fmt::format("python{}\n{}\n", needs.python_version.value_or(""),
                                         fmt::join(needs.requirements, "\n"));
  const fs::path folder =
      env.cache_folder() / "python" / (needs.name + "-" + sha256(recipe).substr(0, 12));
  fs::path python = folder / "bin/python";
  const fs::path finished = folder / "installed.txt";
  const std::string activity = "Installing the Python packages for " + needs.name;
  const auto lock = FileLock::acquire(folder.string() + ".lock", env, [&] {
    env.note("Waiting for another process to install the packages for " + needs.name);
  });
  if (fs::exists(finished) && fs::exists(python)) return python;

  const std::string uv = uv_program(env);
  env.note(fmt::format("{} into {}; this happens once", activity, folder.string()));
  fs::remove_all(folder);
  const Command create{{uv, "venv", "--no-project", "--python", base_python(needs, env), folder},
                       {}};
  Command install{{uv, "pip", "install", "--python", python, "--"}, uv_variables(env)};
  install.arguments.insert(install.arguments.end(), needs.requirements.begin(),
                           needs.requirements.end());
  for (const Command& step : {create, install}) {
    if (const auto failure = run_setup_step(step, activity, env)) {
      throw measurement_failed(
          fmt::format("cannot install the packages for {}: uv {}", needs.name, *failure),
          "Check the network, any proxy and the free disk space.");
    }
  }
  write_atomically(finished, recipe);
  return python;
}

}  // namespace ecocompute
