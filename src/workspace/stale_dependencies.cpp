#include "workspace/stale_dependencies.h"

#include <algorithm>
#include <array>
#include <set>

#include "model/dependency_files.h"
#include "model/units.h"
#include "os/path.h"
#include "workspace/git/trees.h"
#include "workspace/installed_projects.h"

namespace mayfly::workspace {
namespace {

constexpr size_t max_dependency_file_size = 64 * mebibyte;
constexpr size_t max_requirements_files = 200;

// From a project's directory.
const Globs& node_files() {
  static const Globs files({"/package.json", "/package-lock.json", "/npm-shrinkwrap.json",
                            "/pnpm-lock.yaml", "/pnpm-workspace.yaml", "/yarn.lock", "/bun.lock",
                            "/bun.lockb"});
  return files;
}

const Globs& python_manifests() {
  static const Globs files({"/pyproject.toml", "/setup.py", "/setup.cfg", "/Pipfile",
                            "/Pipfile.lock", "/uv.lock", "/poetry.lock", "/pdm.lock"});
  return files;
}

const Globs& requirements_files() {
  static const Globs files({"/*requirements*.txt", "/requirements/*.txt", "/constraints*.txt"});
  return files;
}

// Empty unless `path` lies beneath `directory`.
std::string_view path_from(std::string_view directory, std::string_view path) {
  if (directory.empty()) return path;
  if (path == directory || !os::is_within(path, directory)) return {};
  return path.substr(directory.size() + 1);
}

bool is_covered(const Globs& globs, std::string_view directory, std::string_view path) {
  const std::string_view relative = path_from(directory, path);
  return !relative.empty() && globs.match(relative, false).value_or(false);
}

class StaleFinder {
 public:
  StaleFinder(Objects& objects, const Oid& before, std::vector<Difference> changes)
      : objects_(objects), before_(before), changes_(std::move(changes)) {}

  Result<StaleFolder> judge_node_modules(const std::string& path) {
    StaleFolder folder{path, Ecosystem::node, TRY(workspace_root(os::parent_of(path)))};
    const Globs members = TRY(members_of(folder.project));
    static const Globs patches({"/patches/*.patch"});
    for (const Difference& change : changes_) {
      const bool is_declaration = is_covered(node_files(), folder.project, change.path) ||
                                  is_covered(members, folder.project, change.path);
      if ((is_declaration && TRY(changes_dependencies(change))) ||
          is_covered(patches, folder.project, change.path) ||
          TRY(is_named_archive(change, {os::join(folder.project, "package.json")}))) {
        folder.changed = change.path;
        break;
      }
    }
    return folder;
  }

  Result<StaleFolder> judge_venv(const os::Dir& checkout, const std::string& path) {
    using enum StaleFolder::OwnInstall;
    StaleFolder folder{path, Ecosystem::python, std::string(os::parent_of(path))};
    const std::vector<InstalledProject> installed = installed_projects(checkout, path);
    for (const InstalledProject& project : installed) {
      if (project.directory == folder.project)
        folder.own_install = project.is_editable ? editable : copied;
    }
    const std::set<std::string> requirements = TRY(requirements_of(folder.project));
    for (const Difference& change : changes_) {
      bool is_declaration = is_covered(python_manifests(), folder.project, change.path) ||
                            is_covered(requirements_files(), folder.project, change.path) ||
                            requirements.contains(change.path);
      bool is_copied = false;
      for (const InstalledProject& project : installed) {
        is_declaration |= is_covered(python_manifests(), project.directory, change.path);
        is_copied |= project.has_copy_of(path_from(project.directory, change.path));
      }
      if (is_copied || (is_declaration && TRY(changes_dependencies(change))) ||
          TRY(is_named_archive(change, requirements))) {
        folder.changed = change.path;
        break;
      }
    }
    return folder;
  }

 private:
  // One that is too large stands for itself, by its name.
  Result<std::string> text_of(const std::optional<Entry>& entry) {
    if (!entry || !entry->is_blob()) return std::string();
    if (TRY(objects_.sizes({entry->oid}))[entry->oid] > max_dependency_file_size) return entry->oid;
    return objects_.read(entry->oid, max_dependency_file_size);
  }

  Result<std::string> text_before(const std::string& path) {
    return text_of(TRY(look_up(objects_, before_, path)));
  }

  Result<bool> changes_dependencies(const Difference& change) {
    const std::string_view name = os::name_of(change.path);
    const std::string then = declared_dependencies(name, TRY(text_of(change.before)));
    return then != declared_dependencies(name, TRY(text_of(change.after)));
  }

  // A package that the repository keeps as a file.
  Result<bool> is_named_archive(const Difference& change, const std::set<std::string>& manifests) {
    static const Globs archives({"*.tgz", "*.tar.gz", "*.whl"});
    if (!change.before || !archives.covers(change.path)) return false;
    for (const std::string& manifest : manifests) {
      if (TRY(text_before(manifest)).find(os::name_of(change.path)) != std::string::npos)
        return true;
    }
    return false;
  }

  Result<Globs> members_of(std::string_view directory) {
    Strings globs;
    for (const char* name : {"package.json", "pnpm-workspace.yaml"}) {
      for (std::string& glob : member_manifests(name, TRY(text_before(os::join(directory, name)))))
        globs.push_back(std::move(glob));
    }
    return Globs(globs);
  }

  Result<std::string> workspace_root(std::string_view directory) {
    const std::string manifest = os::join(directory, "package.json");
    for (std::string_view above = directory; !above.empty();) {
      above = os::parent_of(above);
      if (is_covered(TRY(members_of(above)), above, manifest)) return std::string(above);
    }
    return std::string(directory);
  }

  // As they were before: to include another, one of these has to change.
  Result<std::set<std::string>> requirements_of(const std::string& project) {
    Strings pending;
    for (const std::string& directory : {project, os::join(project, "requirements")}) {
      const std::optional<Entry> entry = TRY(look_up(objects_, before_, directory));
      if (!entry || entry->mode != Mode::tree) continue;
      const std::shared_ptr<const Tree> entries = TRY(objects_.tree(entry->oid));
      for (const auto& [name, file] : *entries) {
        if (is_covered(requirements_files(), project, os::join(directory, name)))
          pending.push_back(os::join(directory, name));
      }
    }
    std::set<std::string> found;
    while (!pending.empty() && found.size() < max_requirements_files) {
      const std::string path = std::move(pending.back());
      pending.pop_back();
      if (!found.insert(path).second) continue;
      for (const std::string& included : included_requirements(TRY(text_before(path))))
        pending.push_back(os::absolute(included, os::join("/", os::parent_of(path))).substr(1));
    }
    return found;
  }

  Objects& objects_;
  const Oid& before_;
  std::vector<Difference> changes_;
};

void spread_to_parents(std::vector<StaleFolder>& folders) {
  for (StaleFolder& above : folders) {
    for (const StaleFolder& below : folders) {
      if (above.changed.empty() && above.ecosystem == Ecosystem::node &&
          below.ecosystem == Ecosystem::node &&
          !path_from(os::parent_of(above.path), below.path).empty()) {
        above.changed = below.changed;
      }
    }
  }
}

}  // namespace

Result<std::vector<StaleFolder>> find_stale_folders(const os::Dir& checkout, const Strings& folders,
                                                    Objects& objects, const Oid& before,
                                                    const Oid& after) {
  StaleFinder finder(objects, before, TRY(compare(objects, before, after)));
  std::vector<StaleFolder> judged;
  for (const std::string& path : folders) {
    if (os::name_of(path) == "node_modules") {
      judged.push_back(TRY(finder.judge_node_modules(path)));
    } else if (os::name_of(path) == ".venv" || checkout.contains(path + "/pyvenv.cfg")) {
      judged.push_back(TRY(finder.judge_venv(checkout, path)));
    }
  }
  spread_to_parents(judged);
  std::erase_if(judged, [](const StaleFolder& folder) { return folder.changed.empty(); });
  return judged;
}

}  // namespace mayfly::workspace
