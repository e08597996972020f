#include "task/toolchain_mounts.h"

#include <sys/stat.h>

#include <fmt/core.h>

#include "os/path.h"
#include "store/layout.h"

namespace mayfly::task {
namespace {

// The overlay takes device 0:0, which anyone may make, to mean that there is no such file.
Result<> white_out(const os::Dir& upper, const std::string& path) {
  const Result<os::Dir> parent = upper.make_dir(std::string(os::parent_of(path)));
  if (!parent && parent.error().system_error == ENOTDIR) return {};  // Its folder is hidden whole.
  if (!parent) return Failure(parent.error());
  const std::string name(os::name_of(path));
  if (::mknodat(parent->fd(), name.c_str(), S_IFCHR, 0) == 0 || errno == EEXIST) return {};
  return fail_errno("hide", path);
}

Result<sandbox::Mount> writable_copy(Task& task, const agents::Toolchain& toolchain,
                                     std::string upper) {
  if (upper.empty() || !task.folder.contains(upper)) {
    if (upper.empty()) upper = TRY(task.new_scratch_folder());
    const os::Dir layer = TRY(task.folder.make_dir(upper));
    for (const std::string& path : toolchain.hidden) TRY(white_out(layer, path));
    TRY(add_missing_files(layer, toolchain.rewritten));
  }
  std::string work = TRY(task.new_scratch_folder());
  return sandbox::Mount{sandbox::Mount::Kind::copy_on_write,
                        toolchain.path,
                        {toolchain.path},
                        task.folder.path(),
                        std::move(upper),
                        std::move(work)};
}

}  // namespace

Result<> add_toolchains(Task& task, const std::string& home, bool lasts,
                        sandbox::Blueprint& blueprint) {
  using Kind = agents::Toolchain::Kind;
  const agents::Toolchains& toolchains = task.equipment.toolchains;
  for (size_t index = 0; index < toolchains.shown.size(); ++index) {
    const agents::Toolchain& toolchain = toolchains.shown[index];
    sandbox::Mount mount{.target = toolchain.path,
                         .sources = {toolchain.path},
                         .as_owner = toolchain.kind == Kind::own_file};
    if (toolchain.kind == Kind::copy_on_write) {
      const std::string kept = fmt::format("{}/toolchain-{}", store::layout::scratch, index);
      mount = TRY(writable_copy(task, toolchain, lasts ? kept : ""));
    } else {
      for (const std::string& path : toolchain.hidden) {
        blueprint.mounts.push_back({sandbox::Mount::Kind::covered, os::join(toolchain.path, path)});
      }
    }
    mount.is_optional = true;
    if (toolchain.kind != Kind::system) blueprint.mounts.push_back(std::move(mount));
  }
  // In a home that a task has used, they are as it left them.
  const bool is_new = !lasts || !task.record.agent || task.record.agent->attempts <= 1;
  if (toolchains.home_files.empty() || !is_new) return {};
  return add_missing_files(TRY(task.folder.open_dir(home)), toolchains.home_files);
}

Result<> add_missing_files(const os::Dir& folder, const agents::Files& files) {
  for (const auto& [path, content] : files) {
    if (folder.contains(path)) continue;
    TRY(folder.make_dir(std::string(os::parent_of(path))));
    TRY(folder.write_file(path, content));
  }
  return {};
}

}  // namespace mayfly::task
