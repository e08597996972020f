#include "task/phases/provision.h"

#include "os/path.h"
#include "store/layout.h"
#include "task/phases/carry.h"
#include "task/phases/missing_files.h"
#include "task/work/gates.h"
#include "task/work/task_repository.h"
#include "task/work/uncommitted.h"
#include "workspace/base_cache.h"
#include "workspace/capture/capture.h"
#include "workspace/git/commits.h"
#include "workspace/git/durability.h"
#include "workspace/git/trees.h"
#include "workspace/unfiltered_objects.h"

namespace mayfly::task {
namespace {

namespace layout = store::layout;

Result<workspace::Base> find_base(Task& task, const workspace::BaseCache& cache) {
  if (std::optional<workspace::Base> pinned = TRY(cache.pinned(task.context.folder)))
    return *pinned;
  const bool is_dirty = task.context.spec.workspace.dirty;
  if (is_dirty && task.workspace.dirty_commit.empty()) {
    const auto changes = TRY(UncommittedChanges::inspect(task.context.host, task.context.spec,
                                                         task.context.repository, cache));
    TRY(changes.give_to(task.context.folder));
    task.recorder.record().uncommitted = changes.paths();
    task.workspace.dirty_commit = changes.commit();
  }
  const workspace::Oid& start =
      is_dirty ? task.context.repository.head : task.recorder.record().base;
  const workspace::Oid& commit = is_dirty ? task.workspace.dirty_commit : start;
  return cache.obtain(
      {task.context.repository, task.context.spec.workspace, commit, start, task.context.progress},
      *task.workspace.objects, task.context.folder);
}

// The user may stand in a folder that no commit has.
Result<> make_starting_folder(Task& task) {
  const std::string& prefix = task.context.repository.prefix;
  if (prefix.empty() ||
      TRY(workspace::look_up(*task.workspace.objects, task.workspace.base.visible_tree, prefix))) {
    return {};
  }
  const bool has_run = task.recorder.record().usage.command_time > Duration();
  if (has_run && !TRY(TRY(task.context.folder.open_dir(layout::work)).list()).empty()) return {};
  const os::StandardUmask umask;
  TRY(task.context.folder.make_dir(os::join(layout::work, prefix)));
  return {};
}

}  // namespace

Result<Provisioned> provision(Task& task) {
  task.recorder.log() = TRY(Log::create(task.context.folder, task.context.spec.budget.output,
                                        task.recorder.record().usage.output));
  mask_own_secrets(task);
  task.workspace.driver =
      TRY(choose_workspace_driver(task.context.host, task.recorder.store().home()));
  task.recorder.record().enforcement["workspace"] = task.workspace.driver->name();
  task.workspace.scratch = TRY(task.context.folder.make_dir(layout::scratch));
  for (const char* name : {layout::work, layout::home, layout::out}) {
    const os::StandardUmask umask;
    if (!task.context.is_resumed || !task.context.folder.contains(name))
      TRY(task.context.folder.make_dir(name));
  }

  const workspace::BaseCache cache = TRY(workspace::BaseCache::open(task.recorder.store().home()));
  task.workspace.objects.emplace(
      TRY(cache.objects_for(task.context.repository, task.context.folder)));
  task.workspace.base = TRY(find_base(task, cache));
  if (task.workspace.base.is_new)
    (void)sync_recent_objects(task.context.repository);  // It may be read-only.
  TRY(save_unfiltered_objects(task.context.repository, task.workspace.base,
                              *task.workspace.objects));
  read_from_base(task.workspace.base, *task.workspace.objects);
  task.recorder.record().base = task.workspace.base.commit;
  return Provisioned{bind_repository(task.recorder.record(), task.context.repository)};
}

Result<> add_merged_files(Task& task, const workspace::MergeSides& commits) {
  const workspace::Repository& repository = task.context.repository;
  const workspace::Base& base = task.workspace.base;
  workspace::Objects& objects = *task.workspace.objects;
  const workspace::TreeMerge merge = TRY(merge_commits(repository, objects, commits));
  workspace::Commit commit = workspace::Commit::by(repository.user, "The work to land");
  commit.tree = TRY(apply_tree_diff(objects, base.tree, merge.tree, base.head_tree));
  commit.parents = {base.visible_commit};
  return write_result_layer(repository, base, TRY(write_commit(objects, commit)),
                            TRY(task.context.folder.open_dir(layout::work)), objects);
}

Result<> add_checkout_files(Task& task) {
  TRY(make_starting_folder(task));
  announce_masks(task);
  return carry(task);
}

}  // namespace mayfly::task
