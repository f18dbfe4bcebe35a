#include "validate/bundle.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/file/user_file.hpp"
#include "base/privacy/sharing.hpp"
#include "base/process/child_process.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "formats/redaction.hpp"
#include "formats/session_doubts.hpp"
#include "model/measurement.hpp"
#include "validate/energy_rules.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {
namespace {

constexpr double kLongestTarSeconds = 3600;

bool ends_with_any(const fs::path& path, std::initializer_list<std::string_view> endings) {
  const std::string name = lower(path.filename().string());
  return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
}

bool is_compressed_archive(const fs::path& path) {
  return ends_with_any(path, {".tar.gz", ".tgz"});
}

bool is_archive(const fs::path& path) {
  return is_compressed_archive(path) || ends_with_any(path, {".tar"});
}

void pack_archive(const fs::path& parent, const std::string& folder, const fs::path& out,
                  const Env& env) {
  const fs::path archive = fs::absolute(parent / "archive");
  // By default, tar records the user's name with every file.
  ChildProcess tar({{"tar", is_compressed_archive(out) ? "-czf" : "-cf", archive.string(),
                     "--owner=0", "--group=0", "--numeric-owner", "-C", parent.string(), folder}},
                   env);
  if (!tar.wait(kLongestTarSeconds) || tar.exit_code() != 0) {
    throw unreadable_input("tar could not write " + out.string() + tar.log_tail(),
                           "Give the bundle the name of a folder instead.");
  }
  move_to_user_file(archive, out);
}

class UnmetRequirements {
 public:
  void add(const std::string& what, const std::string& report) {
    const auto [slot, is_new] = index_.try_emplace(what, requirements_.size());
    if (is_new) requirements_.push_back({what});
    std::vector<std::string>& reports = requirements_[slot->second].reports;
    if (reports.empty() || reports.back() != report) reports.push_back(report);
  }

  const std::vector<UnmetRequirement>& list() const { return requirements_; }

  Json to_json() const {
    Json list = Json::array();
    for (const UnmetRequirement& requirement : requirements_)
      list.push_back({{"what", requirement.what}, {"reports", requirement.reports}});
    return list;
  }

 private:
  std::map<std::string, std::size_t> index_;
  std::vector<UnmetRequirement> requirements_;
};

class Packer {
 public:
  Packer(const Batch& batch, fs::path root)
      : batch_(batch), root_(std::move(root)), packed_as_(batch.files.size()) {}

  Bundle pack() {
    Bundle bundle;
    for (std::size_t i = 0; i < batch_.files.size(); ++i) {
      const CheckedFile& file = batch_.files[i];
      if (!file.validation || file.validation->verdict == Verdict::schema_invalid) {
        bundle.left_out.push_back(file.path.string());
      } else {
        packed_as_[i] = add_report(file.path, *file.validation);
      }
    }
    if (reports_.empty()) return bundle;
    write_index(describe_configurations());
    bundle.reports = reports_.size();
    bundle.for_level_c = level_c_.list();
    bundle.for_main_pool = main_pool_.list();
    return bundle;
  }

 private:
  void write(const std::string& name, const std::string& bytes) {
    write_atomically(root_ / name, bytes);
    digests_[name] = sha256(bytes);
  }

  /// Each report has a folder of its own, as all of them call their traces the same.
  std::string add_report(const fs::path& path, const Validation& validation) {
    std::string bytes = read_bytes(path);
    const Json original = parse_document(bytes, path.string(), syntax_by_extension(path)).value;
    learn_secrets_of_session_above(path);
    // What we write is shareable already, and is packed byte for byte. An older report may not be.
    Json report = shareable_document(original);
    if (report != original) bytes = to_text(report);
    doubts_.add_to(report, path);
    const std::string folder = fmt::format("{:03}", reports_.size() + 1);
    const bool is_energy = validation.kind == DocumentKind::energy;
    const char* stem = validation.kind == DocumentKind::session ? "session" : "report";
    std::string name = fmt::format("{}/{}.{}", folder, is_energy ? "energy" : stem,
                                   syntax_by_extension(path) == Syntax::yaml ? "yaml" : "json");
    if (is_energy) {
      // Cleaning cuts a path that leaves the folder to a name, which may be another file's.
      add_traces(original, folder_of_report(path), folder);
      add_unmet_requirements(report, validation, name);
    }
    write(name, bytes);
    reports_.push_back({{"report", name},
                        {"sha256", digests_[name]},
                        {"format", validation.version},
                        {"verdict", name_of(validation.verdict)}});
    if (is_energy && (report.contains("withheld") || is_judged(report))) {
      reports_.back().update({{"session_id", find(report, "provenance/session_id")},
                              {"arm", find(report, "provenance/arm")},
                              {"withheld", find(report, "withheld")},
                              {kJudgedKey, find(find(report, "provenance"), kJudgedKey)}});
    }
    return name;
  }

  void add_traces(const Json& report, const fs::path& source, const std::string& folder) {
    for (const std::string& trace : trace_names(report)) {
      const std::string name = (fs::path(folder) / trace).lexically_normal().string();
      try {
        const std::string digest = Sidecar(source, trace).copy_to(root_ / name);
        digests_[name] = digest;
      } catch (const Error& error) {
        // A trace that is missing or outside the folder is already among the violations.
        if (error.code() != ExitCode::invalid_input) throw;
      }
    }
  }

  void add_unmet_requirements(const Json& report, const Validation& validation,
                              const std::string& name) {
    RuleFindings findings = validation.findings;
    check_dataset_rules(report, true, findings);
    for (const Violation& violation : findings.violations) {
      level_c_.add(fmt::format("[§{}] {}", violation.clause, violation.message), name);
    }
    for (const std::string& obstacle : main_pool_obstacles(report)) main_pool_.add(obstacle, name);
  }

  Json describe_configurations() {
    Json configurations = Json::array();
    for (std::size_t group = 0; group < batch_.groups.size(); ++group) {
      for (const Replication& replication : batch_.groups[group].configurations) {
        const auto& [named, precision, card] = replication.configuration;
        const std::string model = shareable_model_name(named);
        Json entry{{"model", model},
                   {"precision", precision},
                   {"gpu", card},
                   {"comparable_group", group + 1}};
        entry.update(replication_to_json(replication));
        const std::string requirement = fmt::format(
            "[§5] three sessions or two cards at level B; {} {} on {} has {} session{} on {} "
            "card{}",
            model, precision, card, replication.sessions, replication.sessions == 1 ? "" : "s",
            replication.cards, replication.cards == 1 ? "" : "s");
        for (const std::size_t index : replication.reports) {
          entry["reports"].push_back(packed_as_[index]);
          if (!replication.enough()) level_c_.add(requirement, packed_as_[index]);
        }
        configurations.push_back(std::move(entry));
      }
    }
    if (batch_.groups.empty()) {
      level_c_.add("[§5] a measured energy.json", reports_[0]["report"].get<std::string>());
    }
    return configurations;
  }

  void write_index(const Json& configurations) {
    write(kManifestFileName,
          to_text(shareable_document({{"format", kBundleFormat},
                                      {"tool_version", kVersion},
                                      {"reports", reports_},
                                      {"configurations", configurations},
                                      {"lacks_for_level_c", level_c_.to_json()},
                                      {"lacks_for_main_pool", main_pool_.to_json()}})));
    std::string sums;
    for (const auto& [name, digest] : digests_) {
      // sha256sum's own way to write awkward names.
      const std::string escaped = replace_all(replace_all(name, "\\", "\\\\"), "\n", "\\n");
      sums += fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", digest, escaped);
    }
    write_atomically(root_ / "SHA256SUMS", sums);
    // Git must not change the line ends of files that are hashed.
    write_atomically(root_ / ".gitattributes", "* -text\n");
  }

  const Batch& batch_;
  fs::path root_;
  std::vector<std::string> packed_as_;
  std::map<std::string, std::string> digests_;
  Json reports_ = Json::array();
  SessionDoubts doubts_;
  UnmetRequirements level_c_;
  UnmetRequirements main_pool_;
};

}  // namespace

void check_bundle_target(const fs::path& out) {
  if (!is_archive(out) || !fs::is_other(fs::status(out))) require_new_path(out);
  if (ends_with_any(out, {".zip", ".7z", ".xz", ".bz2", ".zst"})) {
    throw usage_error(fmt::format("a bundle cannot be a {} file", out.extension().string()),
                      "Name a folder, or a file that ends in .tar.gz or .tar.");
  }
}

Bundle write_bundle(const Batch& batch, const fs::path& out, const Env& env) {
  const bool archive = is_archive(out);
  const std::string inner = "ecocompute-bundle";
  // An archive's folder is never committed, so any unused name on the same disk will do.
  const fs::path beside = fs::is_other(fs::status(out)) ? out : link_target(out);
  StagedFolder stage(archive ? fs::path(beside.string() + ".unpacked") : out);
  Bundle bundle = Packer(batch, archive ? stage.path() / inner : stage.path()).pack();
  if (bundle.reports == 0) return bundle;
  if (archive) {
    pack_archive(stage.path(), inner, out, env);
  } else {
    stage.commit();
  }
  return bundle;
}

}  // namespace ecocompute
