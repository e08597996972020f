#include "task/steps.h"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "model/version.h"
#include "os/path.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/agent_run.h"
#include "task/carry.h"
#include "task/checkpoints.h"
#include "task/copying.h"
#include "task/drive.h"
#include "task/gating.h"
#include "task/harvest.h"
#include "task/inquiry.h"
#include "task/left_out.h"
#include "task/setup.h"
#include "task/task_repository.h"
#include "task/tidying.h"
#include "task/uncommitted.h"
#include "task/vigil.h"
#include "workspace/durability.h"
#include "workspace/originals.h"

namespace mayfly::task {
namespace {

namespace layout = store::layout;

Result<workspace::Base> find_base(Task& task, const workspace::BaseCache& cache) {
  if (std::optional<workspace::Base> pinned = TRY(cache.pinned(task.folder))) return *pinned;
  const bool is_dirty = task.spec.workspace.dirty;
  if (is_dirty && task.dirty_commit.empty()) {
    const auto changes =
        TRY(UncommittedChanges::inspect(task.host, task.spec, task.repository, cache));
    TRY(changes.give_to(task.folder));
    task.record.uncommitted = changes.paths();
    task.dirty_commit = changes.commit();
  }
  const workspace::Oid& start = is_dirty ? task.repository.head : task.record.base;
  const workspace::Oid& commit = is_dirty ? task.dirty_commit : start;
  return cache.obtain({task.repository, task.spec.workspace, commit, start, task.progress},
                      *task.objects, task.folder);
}

// The user may stand in a folder that no commit has.
Result<> make_starting_folder(Task& task) {
  const std::string& prefix = task.repository.prefix;
  if (prefix.empty() || task.record.usage.command_time > Duration() ||
      TRY(workspace::look_up(*task.objects, task.base.visible_tree, prefix))) {
    return {};
  }
  TRY(task.folder.make_dir(os::join(layout::work, prefix)));
  return {};
}

// The commonest reason for a first task to fail.
Result<> note_uncommitted_files(Task& task) {
  const os::Dir checkout = TRY(os::Dir::open(task.repository.root));
  for (const std::string& word : command_words(task.spec.agent.command)) {
    const std::string path = os::absolute(word, os::join("/", task.repository.prefix)).substr(1);
    const auto found = checkout.status(path).value_or(std::nullopt);
    if (word.starts_with('/') || !found || !S_ISREG(found->st_mode) || path.starts_with(".git/") ||
        TRY(workspace::look_up(*task.objects, task.base.tree, path))) {
      continue;
    }
    task.record.notes.push_back(fmt::format(
        "{} is in your checkout but not in the commit. Commit it, or pass --dirty.", path));
    break;
  }
  return {};
}

Result<> trim_cache(Task& task) {
  task.progress("tidying the cache");
  const workspace::BaseCache cache = TRY(workspace::BaseCache::open(task.store.home()));
  return cache.keep_within(task.store.tasks(), task.spec.cache_size);
}

}  // namespace

Result<> provision(Task& task) {
  task.log = TRY(Log::create(task.folder, task.spec.budget.output, task.record.usage.output));
  mask_own_secrets(task);
  task.copies_files = !TRY(why_copies(task.host, task.store.home())).empty();
  task.record.enforcement["workspace"] = task.copies_files ? "copy" : "overlay";
  task.scratch = TRY(task.folder.make_dir(layout::scratch));
  for (const char* name : {layout::work, layout::home, layout::out}) {
    if (!task.is_resumed || !task.folder.contains(name)) TRY(task.folder.make_dir(name));
  }

  const workspace::BaseCache cache = TRY(workspace::BaseCache::open(task.store.home()));
  task.objects.emplace(TRY(cache.objects_for(task.repository, task.folder)));
  task.base = TRY(find_base(task, cache));
  if (task.base.is_new) (void)sync_recent_objects(task.repository);  // It may be read-only.
  TRY(save_originals(task.repository, task.base, *task.objects));
  read_from_base(task.base, *task.objects);
  task.record.base = task.base.commit;
  if (bind_repository(task.record, task.repository)) restart_conversation(task);
  if (!task.record.cluster) {
    TRY(make_starting_folder(task));
    announce_masks(task);
    TRY(carry(task));
  }

  // Until here a signal simply ends Mayfly, since nothing has run.
  task.signals = TRY(watch_signals());
  return {};
}

Result<> run_command(Task& task, const Console& console) {
  os::Fd typing;
  const bool is_headless = task.record.agent && !task.record.agent->interactive;
  if (console.terminal && !console.is_interactive() && !is_headless)
    typing = TRY(listen_for_typing(task.folder));
  task.progress("");
  task.record.verdict.state = State::running;
  TRY(task.save({{"command.started", {{"base", task.record.base}}}}));

  sandbox::Program program = program_for(task, task.spec.agent.command);
  program.directory = os::join(task.repository.root, task.repository.prefix);
  Vigil vigil(task);
  const Supervision supervision{
      .console = console,
      .typing = typing.get(),
      .deadline = os::Clock::now() + task.spec.budget.time - task.record.usage.command_time,
      .on_output = [&](Stream /*stream*/,
                       std::string_view bytes) { return task.log.append(bytes); },
      .review = [&](Duration elapsed) { return vigil.review(elapsed); }};
  const Room room{.use = Room::Use::work, .reach = agent_reach(task.spec)};
  const auto work = task.equipment.agent ? run_agent : task.record.is_driven ? drive : execute;
  const Ending ending = TRY(work(task, room, std::move(program), supervision));
  vigil.set_time_used(ending.time);
  TRY(task.log.flush());
  if (Duration& used = task.record.usage.command_time; ending.cause == Ending::Cause::deadline) {
    used = std::max(used, task.spec.budget.time);
  }

  stop_for_budget(task, ending, task.record.is_driven ? "workbench" : "command");
  // At a terminal Ctrl-C goes to the command, so only its death by SIGINT tells of it.
  if (console.terminal && !task.record.agent && !task.stop && ending.status->signal == SIGINT) {
    task.stop = {"signal", "the command was interrupted at its terminal"};
  }
  Event event{"command.ended"};
  if (ending.status && !(task.record.is_driven && task.stop))
    event.data["exit_code"] = int64_t{*(task.record.exit_code = ending.status->code)};
  if (task.record.exit_code != 0 && !task.stop) (void)note_uncommitted_files(task);
  task.record.has_finished = task.record.exit_code == 0 && !task.stop &&
                             (!task.record.agent || task.record.agent->failure.empty());
  task.record.verdict.state = State::verifying;
  return task.save({event});
}

Result<> inspect(Task& task) {
  task.progress("capturing the work");
  task.record.verdict.state = State::verifying;
  task.notes_before_capture = task.record.notes.size();
  HarvestRequest request{task.repository, task.base, task.folder};
  request.message_body = task.log.redacted(task.spec.objective);
  task.record.title = task.log.redacted(task.record.title);
  request.index = TRY(ask_index_changes(task));
  if (task.spec.workspace.commits == Commits::keep)
    request.own_commits = TRY(ask_own_commits(task));
  TRY(save_side_work(task));
  TRY(adopt_setup_files(task, request.index.added));
  Harvest harvested = TRY(harvest(std::move(request), *task.objects, task.record));

  task.record.gates = run_gates(task, harvested);
  task.result = std::move(harvested.capture);
  return task.save(inspection_events(task.record));
}

Result<> deliver(Task& task) {
  task.progress("making the branch");
  TaskRecord& record = task.record;
  const std::string branch = record.branch_name();
  // If Mayfly dies after this, recovery finds out from the repository whether the branch was made.
  TRY(task.save({{"delivery.started", {{"branch", branch}, {"commit", record.commit}}}},
                store::Durability::power_loss));
  return deliver_task(task.host, task.store, record, task.repository,
                      {*task.objects, task.base, task.folder, &task.scratch});
}

Result<> conclude(Task& task, Verdict verdict) {
  TaskRecord& record = task.record;
  record.verdict = std::move(verdict);
  record = redacted(std::move(record), task.store.redaction());  // It is printed from here.
  record.ended = os::unix_milliseconds();
  record.usage.time = task.time_so_far();
  (void)task.log.flush();  // The verdict matters more than a last word.
  record.usage.output = std::max(record.usage.output, task.log.size());
  note_missed_paths(task);
  task.operator_line.reset();
  task.early_calls.clear();
  task.spare_workbench.reset();

  // The overlay syncs nothing. What is about to be reported as kept has to be on the disk.
  const bool keeps_work = is_held(record.state());
  if (keeps_work) {
    task.spent_workbenches.clear();
    (void)os::remove_tree(task.folder, layout::scratch);  // First, in case the disk is full.
  }
  Result<> synced;
  if (keeps_work) {
    synced = os::sync_tree(task.folder);
  } else if (!record.artifacts.empty()) {
    synced = os::sync_tree(TRY(task.folder.open_dir(layout::out)));
  }
  if (!synced)
    record.notes.push_back("The work may not last a power cut: " + synced.error().message);
  const Event ended = ended_event(record);
  if (keeps_work) {
    TRY(store::FileHistory::discard_from(task.folder, record.checkpoint + 1));
    const Checkpoint last = describe_checkpoint(task.spec, record, CheckpointCause::stop,
                                                std::string(to_name(record.state())));
    TRY(task.store.add_checkpoint(record, last, {&ended, 1}));
  } else {
    TRY(task.save({ended}, store::Durability::power_loss));
    task.spent_workbenches.clear();
    clear_away(task.store, task.folder, record);
  }
  if (task.base.is_new) (void)trim_cache(task);  // The next new base tries again.
  task.progress("");
  return {};
}

Event created_event(const Spec& spec, const store::Contract& contract) {
  return {"task.created",
          {{"version", std::string(mayfly_version)},
           {"repository", contract.repository},
           {"spec_sha256", os::sha256(contract.spec)},
           {"objective", spec.objective},
           {"command", spec.agent.command}}};
}

Event ended_event(const TaskRecord& record) {
  Event event{"task.ended", {{"state", std::string(to_name(record.state()))}}};
  if (record.verdict.reason) event.data["reason"] = record.verdict.reason->code;
  if (!record.branch.empty()) event.data["branch"] = record.branch;
  return event;
}

}  // namespace mayfly::task
