#include "task/toolchain_mounts.h"

#include "os/path.h"
#include "task/copying.h"
#include "task/furnishing.h"
#include "workspace/whiteout.h"

namespace mayfly::task {
namespace {

// Something other than a folder stands in the place of one above it.
bool is_hidden_whole(const Error& error) {
  return error.system_error == ENOTDIR || error.system_error == ELOOP;
}

Result<> white_out(const os::Dir& upper, const std::string& path) {
  const Result<os::Dir> parent = upper.make_dir(std::string(os::parent_of(path)));
  if (!parent && is_hidden_whole(parent.error())) return {};
  if (!parent) return Failure(parent.error());
  return workspace::make_whiteout(*parent, std::string(os::name_of(path)));
}

Result<sandbox::Mount> writable_copy(Task& task, const agents::Toolchain& toolchain,
                                     std::string upper) {
  // Also in a layer that the task has used: the user may have logged in since.
  if (upper.empty()) upper = TRY(task.new_scratch_folder());
  const os::Dir layer = TRY(task.folder.make_dir(upper));
  for (const std::string& path : toolchain.hidden) TRY(white_out(layer, path));
  for (const auto& file : toolchain.rewritten) {
    const Result<> added = add_missing_files(layer, {file});
    if (!added && !is_hidden_whole(added.error())) return Failure(added.error());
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

Result<> add_toolchains(Task& task, const agents::Toolchains& toolchains, const std::string& home,
                        bool lasts, sandbox::Blueprint& blueprint) {
  using Kind = agents::Toolchain::Kind;
  for (const agents::Toolchain& toolchain : toolchains.shown) {
    sandbox::Mount mount{.target = toolchain.path,
                         .sources = {toolchain.path},
                         .as_owner = toolchain.kind == Kind::own_file};
    const bool is_own = toolchain.kind == Kind::copy_on_write;
    if (is_own && !(task.copies_files && is_too_large_to_copy(toolchain.path))) {
      mount = TRY(writable_copy(task, toolchain, lasts ? lasting_layer(toolchain.path) : ""));
    } else {
      mount.as_owner |= is_own;
      Strings covered = toolchain.hidden;
      for (const auto& [path, content] : toolchain.rewritten) covered.push_back(path);
      for (const std::string& path : covered) {
        blueprint.mounts.push_back({sandbox::Mount::Kind::covered, os::join(toolchain.path, path)});
      }
    }
    mount.is_optional = true;
    if (toolchain.kind != Kind::system) blueprint.mounts.push_back(std::move(mount));
  }
  // In a home that a task has used, they are as it left them.
  const bool is_new = !lasts || task.record.usage.command_time == Duration();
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
