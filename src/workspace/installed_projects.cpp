#include "workspace/installed_projects.h"

#include <nlohmann/json.hpp>

#include "model/glob.h"
#include "model/json_parsing.h"
#include "model/network/match.h"
#include "model/units.h"
#include "os/path.h"

namespace mayfly::workspace {
namespace {

constexpr std::string_view file_scheme = "file://";

// Nothing for a package that came from anywhere but the checkout.
std::optional<InstalledProject> read_installed(const os::Dir& packages, const std::string& metadata,
                                               const std::string& root, const std::string& venv) {
  const Result<std::string> text = packages.read_file(metadata + "/direct_url.json", mebibyte);
  const Json origin = text ? parse_json(*text, 8) : Json();
  if (!origin.contains("url") || !origin["url"].is_string()) return std::nullopt;
  const std::string url = percent_decoded(origin["url"].get<std::string>());
  if (!url.starts_with(file_scheme)) return std::nullopt;
  const std::string source = os::absolute(url.substr(file_scheme.size()), "/");
  if (!os::is_within(source, root)) return std::nullopt;

  // A wheel does not say which directory it was built from.
  const bool is_directory = origin.contains("dir_info");
  InstalledProject project{is_directory ? source.substr(std::min(source.size(), root.size() + 1))
                                        : std::string(os::parent_of(venv))};
  project.is_editable = is_directory && origin["dir_info"].contains("editable") &&
                        origin["dir_info"]["editable"] == true;
  if (project.is_editable) return project;
  const std::string record = packages.read_file(metadata + "/RECORD", 64 * mebibyte).value_or("");
  for (const std::string_view line : split(record, '\n')) {
    const std::string_view path = cut(line, ',').first;
    project.modules.emplace(cut(path, '/').first);
    project.has_extensions |= is_directory && path.ends_with(".so");
  }
  return project;
}

}  // namespace

bool InstalledProject::has_copy_of(std::string_view path) const {
  static const Globs native({"*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.pyx", "*.pxd", "*.rs"});
  if (path.empty()) return false;
  const auto [first, rest] = cut(path, '/');
  const bool is_source_root = first == "src" || first == "lib" || first == "python";
  return modules.contains(first) || (is_source_root && modules.contains(cut(rest, '/').first)) ||
         (has_extensions && native.covers(path));
}

std::vector<InstalledProject> installed_projects(const os::Dir& checkout, const std::string& venv) {
  std::vector<InstalledProject> projects;
  const Result<os::Dir> lib = checkout.open_dir(venv + "/lib");
  for (const std::string& python : lib ? lib->list().value_or(Strings()) : Strings()) {
    const Result<os::Dir> packages = lib->open_dir(python + "/site-packages");
    for (const std::string& name : packages ? packages->list().value_or(Strings()) : Strings()) {
      if (!name.ends_with(".dist-info")) continue;
      if (auto project = read_installed(*packages, name, checkout.path(), venv))
        projects.push_back(std::move(*project));
    }
  }
  return projects;
}

}  // namespace mayfly::workspace
