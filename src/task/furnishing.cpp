#include "task/furnishing.h"

#include <algorithm>
#include <climits>
#include <set>

#include <fmt/core.h>

#include "os/path.h"
#include "store/layout.h"
#include "task/image.h"
#include "task/image_apt.h"
#include "task/setup.h"
#include "task/toolchain_mounts.h"
#include "workspace/quick_index.h"

namespace mayfly::task {
namespace {

using sandbox::Mount;
namespace layout = store::layout;

constexpr const char* inputs_folder = "/mayfly/in";
constexpr const char* user_name = "mayfly";

// Of the file beside a granted folder's layer that holds the folder's path.
constexpr const char* granted_path_suffix = ".path";

bool is_within_any(std::string_view path, const Strings& folders) {
  return std::ranges::any_of(folders,
                             [&](const auto& folder) { return os::is_within(path, folder); });
}

// The same path as outside, so that what has the home's path built in keeps working.
std::string home_inside(const Host& host, const workspace::Repository& repository) {
  const bool usable = host.home != "/" && !os::is_within(host.home, repository.root) &&
                      !os::is_within(host.home, "/dev") && host.home.find(':') == std::string::npos;
  return usable ? host.home : "/mayfly/home";
}

// An image seldom has the user's locale.
bool is_always_passed(std::string_view name, bool has_image) {
  if (name.starts_with("LC_") || name == "LANG" || name == "LANGUAGE") return !has_image;
  return name == "TZ" || name == "TERM" || name == "COLORTERM" || name == "NO_COLOR";
}

std::string config_value(std::string_view text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

// The user's name and ignore rules, and none of the rest: no signing, hooks or credentials.
std::vector<sandbox::File> git_settings(const workspace::Repository& repository) {
  return {{"/etc/gitconfig",
           fmt::format("[user]\n\tname = {}\n\temail = {}\n"
                       "[core]\n\texcludesFile = /etc/gitignore\n\tuntrackedCache = false\n",
                       config_value(repository.user.name), config_value(repository.user.email))},
          {"/etc/gitignore", repository.excludes}};
}

Result<> add_own_folders(Task& task, const Room& room, sandbox::Blueprint& blueprint) {
  const bool lasts = room.use == Room::Use::work;
  Strings layers = room.layers;
  if (!task.carried.layer.empty()) layers.push_back(task.carried.layer);
  layers.insert(layers.end(), task.base.layers.begin(), task.base.layers.end());
  blueprint.mounts.push_back(
      TRY(copy_on_write(task, task.repository.root, layers, lasts ? layout::work : "")));

  const std::string home = lasts ? layout::home : TRY(task.new_scratch_folder());
  blueprint.mounts.push_back({Mount::Kind::writable, blueprint.home, {task.folder.path(home)}});
  const Equipment& equipment = task.equipment;
  const bool has_own_git = room.needs_git && equipment.git;
  TRY(add_toolchains(task, has_own_git ? *equipment.git : equipment.toolchains, home, lasts,
                     blueprint));

  const Strings out{task.folder.path(layout::out)};
  blueprint.mounts.push_back(lasts ? Mount{Mount::Kind::writable, artifacts_folder, out}
                                   : TRY(copy_on_write(task, artifacts_folder, out)));
  return {};
}

// In the task's own workbench, what is written to a granted folder lasts from one attempt to the
// next.
Result<Mount> granted_folder(Task& task, const Room& room, const std::string& target,
                             const std::string& path) {
  if (room.use != Room::Use::work) return copy_on_write(task, target, {path});
  const std::string upper = lasting_layer(target);
  TRY(task.folder.make_dir(upper));
  // What is written to an image is the environment, and not work.
  if (target != "/") TRY(task.folder.write_file(upper + granted_path_suffix, target));
  return copy_on_write(task, target, {path}, upper);
}

Result<> add_grants(Task& task, const Room& room, sandbox::Blueprint& blueprint) {
  const auto add_masked = [&](Mount mount) {
    const auto mask = task.equipment.masks.find(mount.sources.front());
    if (mask != task.equipment.masks.end()) mount.mask = mask->second;
    blueprint.mounts.push_back(std::move(mount));
  };
  std::set<std::string> targets;
  for (const std::string& path : task.spec.environment.mounts) {
    // /bin and its like are links inside too, and a mount's target passes through none.
    const bool via_link = is_within_any(path, sandbox::system_directories());
    const std::string target = via_link ? os::real_path(path).value_or(path) : path;
    if (!targets.insert(target).second) continue;
    add_masked(os::Dir::open(path) ? TRY(granted_folder(task, room, target, path))
                                   : Mount{Mount::Kind::read_only, target, {path}});
  }
  for (const std::string& path : task.carried.folders) {
    add_masked(TRY(granted_folder(task, room, path, path)));
  }
  for (const std::string& path : task.spec.inputs) {
    add_masked({Mount::Kind::read_only, os::join(inputs_folder, os::name_of(path)), {path}});
  }
  return {};
}

Result<> add_image(Task& task, const Room& room, sandbox::Blueprint& blueprint) {
  if (!task.equipment.image) return fail("image.missing", "the task's image is not ready");
  blueprint.mounts.push_back(
      TRY(granted_folder(task, room, "/", task.equipment.image->root.path())));
  blueprint.is_nominal_root = room.use == Room::Use::setup;
  if (blueprint.is_nominal_root && task.equipment.image->root.contains("etc/apt")) {
    blueprint.files.push_back(apt_settings());
  }
  return {};
}

// Only where the upper layer is all that differs from the base. See workspace/quick_index.h.
void add_change_hook(const Task& task, sandbox::Blueprint& blueprint) {
  const std::string& root = task.repository.root;
  const EnvironmentSpec& environment = task.spec.environment;
  const auto adds_files = [&](const Mount& mount) {
    return os::is_within(mount.target, root) && mount.sources != task.base.layers;
  };
  if (!task.base.has_quick_index || !task.base.submodules.empty() || task.copies_files ||
      environment.image || environment.nesting || environment.isolation != Isolation::native ||
      printable(root) != root || root.find_first_of("*?[\\") != std::string::npos ||
      std::ranges::any_of(blueprint.mounts, adds_files)) {
    return;
  }
  constexpr const char* upper = "/mayfly/changes";
  blueprint.mounts.push_back({Mount::Kind::watched, upper, {task.folder.path(layout::work)}});
  const std::string hook =
      fmt::format("/mayfly/bin/mayfly {} {} {} {}", workspace::change_hook_argument,
                  shell_quoted(root), upper, task.base.visible_commit);
  blueprint.files.front().content += fmt::format("[includeIf {}]\n\tpath = /etc/gitconfig-quick\n",
                                                 config_value("gitdir:" + root + "/.git"));
  blueprint.files.push_back(
      {"/etc/gitconfig-quick",
       fmt::format(
           "[core]\n\tuntrackedCache = true\n\tfsmonitorHookVersion = 2\n\tfsmonitor = {}\n",
           config_value(hook))});
}

// What must stay out of sight even if it lies among the host's programs.
void add_covers(const Task& task, const Strings& shown, sandbox::Blueprint& blueprint) {
  for (const std::string& path : {task.host.store, task.host.config, task.repository.git_dir}) {
    const std::string real = os::real_path(path).value_or("");
    if (is_within_any(real, shown) && !os::is_within(real, task.repository.root)) {
      blueprint.mounts.push_back({Mount::Kind::covered, real});
    }
  }
}

}  // namespace

std::string lasting_layer(const std::string& target) {
  return os::join(layout::layers, os::sha256(target).substr(0, 32));
}

Strings granted_folders(const os::Dir& folder) {
  Strings paths;
  const Result<os::Dir> layers = folder.open_dir(layout::layers);
  for (const std::string& name : layers ? layers->list().value_or(Strings()) : Strings()) {
    if (!name.ends_with(granted_path_suffix)) continue;
    if (const Result<std::string> path = layers->read_file(name, PATH_MAX)) paths.push_back(*path);
  }
  std::ranges::sort(paths);
  return paths;
}

Result<Mount> copy_on_write(Task& task, std::string target, Strings layers, std::string upper) {
  if (upper.empty()) upper = TRY(task.new_scratch_folder());
  std::string work = TRY(task.new_scratch_folder());
  return Mount{Mount::Kind::copy_on_write, std::move(target), std::move(layers),
               task.folder.path(),         std::move(upper),  std::move(work)};
}

Result<sandbox::Blueprint> furnish(Task& task, const Room& room) {
  sandbox::Blueprint blueprint{.files = git_settings(task.repository),
                               .user = user_name,
                               .home = home_inside(task.host, task.repository),
                               .nesting = task.spec.environment.nesting,
                               .may_share_proc = task.host.is_pod};
  TRY(add_own_folders(task, room, blueprint));
  TRY(add_grants(task, room, blueprint));
  const bool has_image = task.spec.environment.image && !room.needs_git;
  if (has_image) TRY(add_image(task, room, blueprint));
  // A mount can bring part of the host's programs into an image.
  add_covers(task, has_image ? task.spec.environment.mounts : sandbox::system_directories(),
             blueprint);
  TRY(add_setup_layers(task, room, blueprint));
  if (room.use == Room::Use::work) add_change_hook(task, blueprint);
  return blueprint;
}

os::Environment task_environment(const Host& host, const workspace::Repository& repository,
                                 const Spec& spec, const agents::Toolchains& toolchains) {
  os::Environment variables{{"PATH", joined(toolchains.search_path, ":")},
                            {"HOME", home_inside(host, repository)},
                            {"USER", user_name},
                            {"LOGNAME", user_name},
                            {"MAYFLY_IN", inputs_folder},
                            {"MAYFLY_OUT", artifacts_folder}};
  variables.insert(toolchains.variables.begin(), toolchains.variables.end());
  if (!spec.objective.empty()) variables["MAYFLY_OBJECTIVE"] = spec.objective;
  if (!spec.prohibitions.empty())
    variables["MAYFLY_PROHIBITIONS"] = joined(spec.prohibitions, "\n");
  for (const auto& [name, value] : host.user_environment()) {
    if (is_always_passed(name, spec.environment.image.has_value()) ||
        std::ranges::count(spec.environment.pass_env, name) > 0) {
      variables[name] = value;
    }
  }
  for (const auto& [name, value] : spec.environment.env) variables[name] = value;
  return variables;
}

sandbox::Program program_for(const Task& task, Argv command) {
  sandbox::Program program{
      std::move(command),
      task_environment(task.host, task.repository, task.spec, task.equipment.toolchains),
      task.repository.root};
  program.environment["MAYFLY_TASK"] = task.record.id;
  if (task.is_resumed) program.environment["MAYFLY_RESUMED"] = "1";
  if (task.record.attempt) {
    program.environment["MAYFLY_ATTEMPT"] = std::to_string(task.record.attempt->number);
  }
  return program;
}

}  // namespace mayfly::task
