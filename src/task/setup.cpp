#include "task/setup.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "model/version.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"
#include "review/gates.h"
#include "store/layout.h"
#include "task/execution.h"
#include "task/image_apt.h"
#include "task/package_groups.h"
#include "workspace/setup_cache.h"

namespace mayfly::task {
namespace {

using workspace::ResultCache;

constexpr const char* settings_file = "settings";
constexpr int turn_milliseconds = 50;

// Stand in for setup.key when it is not given, to tell whether the checks need a new set-up.
constexpr std::string_view usual_key_files =
    "package.json package-lock.json pnpm-lock.yaml *.lock requirements*.txt pyproject.toml "
    "setup.py "
    "setup.cfg Cargo.toml go.mod go.sum pom.xml build.gradle* Gemfile composer.json";

// A result has one folder for each mount that was written to.
std::string layer_name(const std::string& target) {
  return os::sha256(target).substr(0, 16);
}

// The scripts that its command names are key files whether or not the spec says so.
Strings scripts_of(const SetupSpec& setup) {
  const Globs scripts({"*.sh", "*.py", "*.js", "*.mjs"});
  Strings paths;
  for (const std::string& word : command_words(setup.run)) {
    const std::string path = os::absolute(word, "/").substr(1);
    const bool is_run = word.starts_with("./") || word.starts_with("scripts/");
    if (!path.empty() && (is_run || scripts.covers(path))) paths.push_back(path);
  }
  return paths;
}

// All that a set-up is given, but for the tree. What describes the terminal does not count.
Result<std::string> traits_of(Task& task) {
  const Spec& spec = task.spec;
  os::Environment variables =
      task_environment(task.host, task.repository, spec, task.equipment.toolchains);
  for (const char* name :
       {"TERM", "COLORTERM", "NO_COLOR", "MAYFLY_OBJECTIVE", "MAYFLY_PROHIBITIONS"}) {
    variables.erase(name);
  }
  const Reach reach = setup_reach(spec);
  os::WireWriter traits;
  traits(std::string(mayfly_version), task.repository.root, spec.setup.run, spec.setup.key,
         reach.network, reach.secrets, variables, spec.environment.mounts, spec.inputs,
         spec.workspace.hide, spec.workspace.carry, spec.workspace.history, spec.workspace.trusted);
  traits(spec.workspace.ref, spec.workspace.filters);
  if (task.equipment.image) traits(task.equipment.image_digest);
  for (const Strings& paths :
       {spec.environment.mounts, spec.inputs, spec.workspace.carry.value_or(Strings())}) {
    for (const std::string& path : paths) {
      struct stat found{};
      ::stat(os::absolute(path, task.repository.root).c_str(), &found);
      traits(found.st_size, found.st_mtim.tv_sec, found.st_mtim.tv_nsec);
    }
  }
  for (const std::string& script : scripts_of(spec.setup)) {
    const auto entry = TRY(workspace::look_up(*task.objects, task.base.visible_tree, script));
    traits(entry ? entry->oid : "");
  }
  return traits.take();
}

Result<SetupResult> load_result(os::Dir folder) {
  const auto settings = os::decode<PackageSettings>(TRY(folder.read_file(settings_file, mebibyte)));
  if (!settings)
    return fail("store.damaged", folder.path() + " is damaged", "Run `mayfly gc --cache`.");
  return SetupResult{.folder = std::move(folder), .settings = *settings};
}

struct SetupRun {
  std::string folder;  // From the task's.
  std::optional<int> exit_code;
  std::string output;
};

// `tree` is what `layers` and the base hold together.
Result<SetupRun> run_setup(Task& task, const Strings& layers, const workspace::Oid& tree,
                           int echo) {
  SetupRun run;
  run.folder = TRY(task.new_scratch_folder());
  const os::Dir folder = TRY(task.folder.open_dir(run.folder));
  Room room{.use = Room::Use::setup,
            .layers = layers,
            .reach = setup_reach(task.spec),
            .result = run.folder};
  const bool has_apt = std::ranges::count(room.reach.network.allow, "@apt", &AllowRule::host) > 0;
  room.packages = TRY(expand_groups(task.host, task.repository.root, room.reach));
  if (task.equipment.image && has_apt) room.packages.files.merge(TRY(mirrored_apt_sources(task)));
  drop_unusable_secrets(room.reach);
  TRY(folder.write_file(settings_file, os::encode(room.packages)));

  const std::string subject = layers.empty() ? "base" : "result";
  TRY(task.log.heading(fmt::format("set-up on the {}", subject)));
  TRY(task.save({{"setup.started", {{"command", task.spec.setup.run}, {"on", subject}}}}));
  task.progress(echo < 0 ? "running the set-up" : "");
  sandbox::Program program = program_for(task, task.spec.setup.run);
  program.separate_errors = false;
  program.environment.erase("MAYFLY_OBJECTIVE");  // The result is for other tasks too.
  program.environment.erase("MAYFLY_PROHIBITIONS");
  if (task.equipment.image) {
    program.environment["USER"] = program.environment["LOGNAME"] = "root";
    program.environment.emplace("DEBIAN_FRONTEND", "noninteractive");
  }
  const Ending ending = TRY(execute(task, room, std::move(program),
                                    {.console = {.output = echo},
                                     .deadline = os::Clock::now() + task.spec.budget.time,
                                     .on_output = [&](Stream /*stream*/, std::string_view bytes) {
                                       return task.log.append(bytes);
                                     }}));
  run.output = TRY(task.log.tail());
  task.spent_workbenches.clear();
  stop_for_budget(task, ending, "set-up");
  if (ending.cause == Ending::Cause::exit) run.exit_code = ending.status->code;
  TRY(task.save({{"setup.ended", {{"exit_code", int64_t{run.exit_code.value_or(-1)}}}}}));
  if (run.exit_code != 0) return run;

  for (const std::string& name : TRY(folder.list())) {
    if (name != settings_file)
      TRY(checked(::fchmodat(folder.fd(), name.c_str(), 0755, 0), "unlock", name));
  }
  const os::Dir layer = TRY(folder.open_dir(layer_name(task.repository.root)));
  const Strings undone = TRY(workspace::unshadow_tree(layer, *task.objects, tree));
  if (!undone.empty()) {
    task.record.notes.push_back(fmt::format("What the set-up did to tracked files was undone: {}.",
                                            shortened(joined(undone, ", "), 200)));
  }
  return run;
}

// A result made on another commit may have a file of its own where this commit tracks one.
Result<bool> fits(Task& task, const os::Dir& entry) {
  if (!ResultCache::has_result(entry)) return true;
  const os::Dir result = TRY(ResultCache::result_of(entry));
  if (!result.contains(layer_name(task.repository.root))) return false;  // The repository moved.
  const os::Dir layer = TRY(result.open_dir(layer_name(task.repository.root)));
  return !TRY(workspace::shadows_tree(layer, *task.objects, task.base.visible_tree));
}

Verdict unready(Task& task) {
  // A resumed task has work from before, which is captured when someone looks at it.
  if (!task.is_resumed) task.record.gates = review::skipped_gates();
  if (task.stop) return {State::stopped, task.stop};
  return {State::failed,
          Reason{"setup", fmt::format("the set-up exited with status {}", *task.record.exit_code)}};
}

}  // namespace

Result<std::optional<os::Dir>> wait_for_entry(Task& task, const ResultCache& cache,
                                              const std::string& name, std::string_view what) {
  for (;;) {
    std::optional<os::Dir> entry = TRY(cache.try_enter(name));
    TRY(notice_requests(task));
    if (task.stop) return std::optional<os::Dir>();
    if (entry) return entry;
    task.progress(fmt::format("waiting for another task's {}", what));
    pollfd signals{.fd = task.signals->fd(), .events = POLLIN};
    ::poll(&signals, 1, turn_milliseconds);
  }
}

Result<std::optional<Verdict>> set_up(Task& task, const Console& console) {
  const SetupSpec& setup = task.spec.setup;
  if (setup.run.empty()) return std::optional<Verdict>();
  const workspace::Oid& tree = task.base.visible_tree;
  const std::string traits = TRY(traits_of(task));
  const ResultCache cache = TRY(ResultCache::open(task.store.home(), store::layout::setup_pin));
  std::string name = cache.pinned(task.folder);  // What a resumed task's edits lie over.
  if (name.empty())
    name = TRY(workspace::setup_name(cache, traits, setup.key, *task.objects, tree));
  std::optional<os::Dir> entry = TRY(wait_for_entry(task, cache, name, "set-up"));
  if (entry && !TRY(fits(task, *entry))) {
    name = TRY(workspace::setup_name(cache, traits, std::nullopt, *task.objects, tree));
    entry = TRY(wait_for_entry(task, cache, name, "set-up"));
  }
  if (!entry) return std::optional(unready(task));

  if (ResultCache::has_result(*entry)) {
    TRY(task.save({{"setup.reused", {{"result", name}}}}));
    task.announce("reusing the set-up's earlier result");
  } else {
    const SetupRun run = TRY(run_setup(task, {}, tree, console.output < 0 ? -1 : STDERR_FILENO));
    if (run.exit_code != 0) {
      task.record.exit_code = run.exit_code;
      return std::optional(unready(task));
    }
    task.progress("saving the set-up's result");
    TRY(ResultCache::publish(*entry, task.folder, run.folder));
  }
  TRY(cache.pin(task.folder, name));
  task.setup = TRY(load_result(TRY(ResultCache::result_of(*entry))));
  task.setup.lock = std::move(*entry);
  return std::optional<Verdict>();
}

bool outdates_setup(const Task& task) {
  const SetupSpec& setup = task.spec.setup;
  if (setup.run.empty()) return false;
  const Globs key =
      setup.key ? Globs(*setup.key) : Globs::from_file(replace_all(usual_key_files, " ", "\n"));
  return std::ranges::any_of(
      task.result.changes, [&, scripts = scripts_of(setup)](const Change& change) {
        return key.covers(change.path) || std::ranges::count(scripts, change.path) > 0;
      });
}

Result<std::optional<SetupResult>> set_up_anew(Task& task, const Strings& layers,
                                               std::string& output) {
  const SetupRun run = TRY(run_setup(task, layers, task.result.visible_tree, -1));
  output = run.output;
  if (run.exit_code != 0) return std::optional<SetupResult>();
  SetupResult result = TRY(load_result(TRY(task.folder.open_dir(run.folder))));
  result.made_on = layers;
  return std::optional(std::move(result));
}

Result<> adopt_setup_files(Task& task, const std::set<std::string, std::less<>>& added) {
  if (!task.setup.folder || added.empty()) return {};
  task.spent_workbenches.clear();
  const os::Dir layer = TRY(task.setup.folder.open_dir(layer_name(task.repository.root)));
  const os::Dir upper = TRY(task.folder.open_dir(store::layout::work));
  for (const std::string& path : added) TRY(workspace::copy_up(layer, upper, path));
  return {};
}

Result<> add_setup_layers(Task& task, const Room& room, sandbox::Blueprint& blueprint) {
  using sandbox::Mount;
  for (Mount& mount : blueprint.mounts) {
    const bool is_home = mount.kind == Mount::Kind::writable && mount.target == blueprint.home;
    if (!is_home && (mount.kind != Mount::Kind::copy_on_write || mount.target == artifacts_folder))
      continue;
    const std::string name = layer_name(mount.target + (is_home ? "~" : ""));
    const std::string written =
        is_home ? mount.sources.front().substr(task.folder.path().size() + 1) : mount.upper;
    if (room.use == Room::Use::setup) {
      // Moved and not made anew: it may already hide a toolchain's token files.
      const std::string layer = os::join(room.result, name);
      TRY(task.folder.rename(written, task.folder, layer));
      (is_home ? mount.sources.front() : mount.upper) = is_home ? task.folder.path(layer) : layer;
    } else if (task.setup.folder && task.setup.folder.contains(name)) {
      if (is_home) mount = TRY(copy_on_write(task, mount.target, {}, written));
      // Any other layers than those it was made on have to prevail over it.
      const bool goes_under =
          mount.target == task.repository.root && room.layers != task.setup.made_on;
      const size_t above = goes_under ? room.layers.size() : 0;
      mount.sources.insert(mount.sources.begin() + static_cast<ptrdiff_t>(above),
                           task.setup.folder.path(name));
    }
  }
  return {};
}

}  // namespace mayfly::task
