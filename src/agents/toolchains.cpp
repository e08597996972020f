#include "agents/toolchains.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "agents/managers.h"
#include "agents/token_files.h"
#include "os/dir.h"
#include "os/path.h"

namespace mayfly::agents {
namespace {

constexpr int max_links_in_a_row = 8;

// The one system folder where people put links to what they installed elsewhere.
constexpr std::string_view local_programs = "/usr/local/bin";

bool is_within_any(std::string_view path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const auto& one) { return os::is_within(path, one); });
}

bool has_any(const std::string& folder, std::string_view names) {
  return std::ranges::any_of(split(names, ' '), [&](std::string_view name) {
    return ::access(os::join(folder, name).c_str(), F_OK) == 0;
  });
}

// Also for a path that does not exist yet.
std::string resolved(const std::string& path) {
  if (std::optional<std::string> real = os::real_path(path)) return *real;
  return os::join(resolved(std::string(os::parent_of(path))), os::name_of(path));
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
  if (size <= 0) return std::nullopt;
  return os::absolute({target.data(), static_cast<size_t>(size)}, os::parent_of(path));
}

bool is_program(const std::string& path) {
  struct stat found{};
  return ::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && (found.st_mode & 0111) != 0;
}

// WSL puts dozens of Windows folders on PATH. They are slow, and their programs cannot run inside.
bool is_windows_drive(std::string_view path) {
  return path.starts_with("/mnt/") && path.size() > 6 && path[6] == '/';
}

class Finder {
 public:
  explicit Finder(const Surroundings& around) : around_(around), home_(resolved(around.home)) {
    off_limits_ = {around.checkout, "/proc", "/sys", "/dev", "/etc", "/mayfly"};
    for (const std::string& path : around.off_limits) off_limits_.push_back(resolved(path));
    for (const char* name : {".ssh", ".gnupg"}) off_limits_.push_back(os::join(home_, name));
    shared_ = {home_, "/opt", "/tmp", "/var/tmp", "/var/lib", "/run/user", "/srv", "/mnt", "/home"};
    for (const char* name : {".local", ".local/share", ".local/state", ".config", ".cache"}) {
      shared_.push_back(resolved(os::join(home_, name)));
    }
  }

  void add_entry(const std::string& entry) {
    if (!entry.starts_with('/') || is_windows_drive(entry)) return;
    std::string path = os::absolute(entry, "/");
    if (!os::is_within(path, around_.checkout) && !is_within_any(path, around_.system)) {
      const std::optional<std::string> real = os::real_path(path);
      if (real && is_within_any(*real, around_.system)) {
        path = *real;
      } else if (real) {
        show_folder(path);
        if (!is_shown_really(*real)) show_folder(*real);
        if (is_visible(path)) follow_links_in(path);
      }
    }
    if (!is_visible(path) || std::ranges::count(found_.search_path, path) > 0) return;
    if (path == local_programs) follow_links_in(path);
    found_.search_path.push_back(std::move(path));
  }

  // Returns its path inside, or nothing.
  std::string add_program(std::string_view name) {
    Strings entries = found_.search_path;
    std::erase_if(entries, [&](const auto& one) { return os::is_within(one, around_.checkout); });
    const std::string path = name.starts_with('/')
                                 ? os::absolute(name, "/")
                                 : os::find_program(name, joined(entries, ":")).value_or("");
    return is_program(path) && follow(path) ? path : "";
  }

  void add_manager(const Manager& manager) {
    const std::string folder = folder_of(manager);
    const bool is_system = is_within_any(folder, around_.system);
    if (!manager.program.empty() && !is_visible(folder) && has_any(folder, ".") &&
        !add_program(manager.program).empty()) {
      show(folder);
    }
    if (!is_visible(folder) || os::is_within(folder, around_.checkout)) return;
    if (is_system && has_any(folder, ".")) found_.shown.push_back({folder, Kind::system});

    if (!manager.variable.empty() && folder != os::join(around_.home, manager.folder)) {
      found_.variables[std::string(manager.variable)] = folder;
    }
    for (const std::string_view name : split(manager.passed, ' ')) {
      const auto value = around_.environment.find(name);
      if (value != around_.environment.end()) found_.variables.insert(*value);
    }
    for (const std::string_view file : split(manager.settings, ' ')) copy_settings(file);
    // Its record of what the user trusts stays outside, and a workbench runs the project anyway.
    if (manager.program == "mise") found_.variables["MISE_TRUSTED_CONFIG_PATHS"] = around_.checkout;
  }

  Toolchains finish() {
    for (Toolchain& toolchain : found_.shown) {
      find_token_files(toolchain);
      for (const std::string& file : around_.secret_files) {
        const std::string real = resolved(file);
        const std::string root = resolved(toolchain.path);
        if (real != root && os::is_within(real, root)) {
          toolchain.hidden.push_back(real.substr(root.size() + 1));
        }
      }
    }
    return std::move(found_);
  }

 private:
  using Kind = Toolchain::Kind;

  std::string folder_of(const Manager& manager) const {
    constexpr std::string_view data = ".local/share/";
    const std::string named = os::value_of(around_.environment, manager.variable);
    if (named.starts_with('/')) return os::absolute(named, "/");
    const std::string data_home = os::value_of(around_.environment, "XDG_DATA_HOME");
    return manager.folder.starts_with(data) && data_home.starts_with('/')
               ? os::absolute(manager.folder.substr(data.size()), data_home)
               : os::join(around_.home, manager.folder);
  }

  bool is_visible(std::string_view path) const {
    const auto holds = [&](const Toolchain& one) { return os::is_within(path, one.path); };
    return is_within_any(path, around_.system) || is_within_any(path, around_.mounts) ||
           os::is_within(path, around_.checkout) || std::ranges::any_of(found_.shown, holds);
  }

  // Under its own path, or under that of a link to it.
  bool is_shown_really(const std::string& real) const {
    return is_visible(real) || is_within_any(real, sources_);
  }

  bool is_shared(const std::string& real) const {
    return std::ranges::any_of(shared_, [&](const auto& one) { return os::is_within(one, real); });
  }

  bool show(const std::string& path) {
    if (is_visible(path)) return true;
    const std::optional<std::string> real = os::real_path(path);
    const auto overlaps = [&](const std::string& other) {
      return os::is_within(*real, other) || os::is_within(other, *real) ||
             os::is_within(path, other) || os::is_within(other, path);
    };
    if (!real || is_shared(*real) || std::ranges::any_of(off_limits_, overlaps) ||
        found_.shown.size() >= max_toolchains) {
      return false;
    }
    const bool is_own = os::is_within(*real, home_) || os::is_within(path, around_.home);
    const Kind own_kind = is_program(path) ? Kind::own_file : Kind::copy_on_write;
    std::erase_if(found_.shown,
                  [&](const Toolchain& one) { return os::is_within(one.path, path); });
    found_.shown.push_back({path, is_own ? own_kind : Kind::read_only});
    sources_.push_back(*real);
    return true;
  }

  // A checkout is somebody's project, and a dot folder of the home holds a program's own state.
  bool is_installation(const std::string& folder) const {
    if (has_any(folder, "pyvenv.cfg conda-meta")) return true;
    const bool is_state =
        os::parent_of(folder) == around_.home && os::name_of(folder).starts_with('.');
    return !is_state && has_any(folder, "lib lib64 libexec pkg/tool") && !has_any(folder, ".git");
  }

  // The whole that the programs in `folder` are a part of.
  bool show_whole(const std::string& folder) {
    for (const Manager& manager : managers()) {
      const std::string root = folder_of(manager);
      if (os::is_within(folder, root) && show(root)) return true;
    }
    constexpr std::string_view packages = "/node_modules/";
    if (const size_t at = (folder + "/").find(packages); at != std::string::npos) {
      return show(folder.substr(0, at + packages.size() - 1));
    }
    const std::string prefix(holds_programs(folder) ? os::parent_of(folder) : folder);
    return is_installation(prefix) && show(prefix);
  }

  static bool holds_programs(std::string_view folder) {
    const std::string_view name = os::name_of(folder);
    return name == "bin" || name == "sbin" || name == "condabin";
  }

  void show_folder(const std::string& folder) {
    if (is_visible(folder) || show_whole(folder) || !show(folder)) return;
    const std::string prefix(os::parent_of(folder));
    if (!holds_programs(folder) || prefix == around_.home || has_any(prefix, ".git")) return;
    for (const char* name : {"lib", "libexec"}) show(os::join(prefix, name));
  }

  void show_program(const std::string& path) {
    const std::string folder(os::parent_of(path));
    if (!is_visible(path) && !show_whole(folder)) show(path);
  }

  // Shows each step from `path` to the program itself, and returns whether all are there inside.
  bool follow(std::string path) {
    for (int step = 0; step < max_links_in_a_row; ++step) {
      if (os::is_within(path, around_.checkout)) return false;
      // Every workbench has the links of Debian's alternatives.
      if (!os::is_within(path, "/etc/alternatives")) {
        show_program(path);
        if (!is_visible(path)) return false;
      }
      std::optional<std::string> target = link_target(path);
      if (!target) {
        const std::string real = resolved(path);
        if (!is_shown_really(real)) show_program(real);
        return is_shown_really(real);
      }
      path = std::move(*target);
    }
    return false;
  }

  void follow_links_in(const std::string& folder) {
    const Result<os::Dir> dir = os::Dir::open(folder);
    for (const std::string& name : dir ? dir->list().value_or(Strings()) : Strings()) {
      const std::optional<std::string> target = link_target(os::join(folder, name));
      const bool leads_away = target && (!is_visible(*target) || link_target(*target));
      if (leads_away && is_program(*target)) follow(*target);
    }
  }

  void copy_settings(std::string_view file) {
    const auto text = os::read_file_if_present(os::join(around_.home, file), max_settings_size);
    if (text && *text) found_.home_files[std::string(file)] = without_credentials(**text);
  }

  const Surroundings& around_;
  std::string home_;  // With its links resolved, as are the three lists.
  Strings off_limits_;
  Strings shared_;
  Strings sources_;
  Toolchains found_;
};

}  // namespace

Toolchains find_toolchains(const Surroundings& surroundings, const std::string& program) {
  Finder finder(surroundings);
  const std::string search_path =
      os::value_of(surroundings.environment, "PATH") + ":/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view entry : split(search_path, ':')) finder.add_entry(std::string(entry));
  std::string path = program.empty() ? "" : finder.add_program(program);
  for (const Manager& manager : managers()) finder.add_manager(manager);
  Toolchains found = finder.finish();
  found.program = std::move(path);
  return found;
}

}  // namespace mayfly::agents
