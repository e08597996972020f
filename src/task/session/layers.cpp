#include "task/session/layers.h"

#include <algorithm>
#include <climits>

#include "os/digest.h"
#include "os/path.h"
#include "store/layout.h"

namespace mayfly::task {
namespace {

using sandbox::Mount;
namespace layout = store::layout;

// Of the file beside a granted folder's layer that holds the folder's path.
constexpr const char* granted_path_suffix = ".path";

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
  if (upper.empty()) upper = TRY(task.workspace.new_scratch_folder());
  std::string work = TRY(task.workspace.new_scratch_folder());
  return Mount{Mount::Kind::copy_on_write, std::move(target), std::move(layers),
               task.context.folder.path(), std::move(upper),  std::move(work)};
}

Result<Mount> granted_folder(Task& task, const PhaseConfig& phase, const std::string& target,
                             const std::string& path) {
  if (phase.use != PhaseConfig::Use::work) return copy_on_write(task, target, {path});
  const std::string upper = lasting_layer(target);
  TRY(task.context.folder.make_dir(upper));
  // What is written to an image is the environment, and not work.
  if (target != "/") TRY(task.context.folder.write_file(upper + granted_path_suffix, target));
  return copy_on_write(task, target, {path}, upper);
}

std::string setup_layer_name(const std::string& target) {
  return os::sha256(target).substr(0, 16);
}

Result<> add_setup_layers(Task& task, const PhaseConfig& phase,
                          sandbox::SandboxConfig& sandbox_config) {
  const SetupResult& setup = setup_for(task, phase);
  for (Mount& mount : sandbox_config.mounts) {
    const bool is_home = mount.kind == Mount::Kind::writable && mount.target == sandbox_config.home;
    if (!is_home && (mount.kind != Mount::Kind::copy_on_write || mount.target == artifacts_folder))
      continue;
    const std::string name = setup_layer_name(mount.target + (is_home ? "~" : ""));
    const std::string written =
        is_home ? mount.sources.front().substr(task.context.folder.path().size() + 1) : mount.upper;
    if (phase.use == PhaseConfig::Use::setup) {
      // Moved and not made anew: it may already hide a toolchain's token files.
      const std::string layer = os::join(phase.result, name);
      TRY(task.context.folder.rename(written, task.context.folder, layer));
      (is_home ? mount.sources.front() : mount.upper) =
          is_home ? task.context.folder.path(layer) : layer;
    } else if (setup.folder && setup.folder.contains(name)) {
      if (is_home) mount = TRY(copy_on_write(task, mount.target, {}, written));
      // Layers that it is not known to fit have to prevail over it.
      const bool goes_under =
          mount.target == task.context.repository.root && phase.setup == nullptr;
      const size_t above = goes_under ? phase.layers.size() : 0;
      mount.sources.insert(mount.sources.begin() + static_cast<ptrdiff_t>(above),
                           setup.folder.path(name));
    }
  }
  return {};
}

}  // namespace mayfly::task
