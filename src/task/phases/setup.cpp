#include "task/phases/setup.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "model/file_formats.h"
#include "model/version.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"
#include "review/gates.h"
#include "store/layout.h"
#include "task/admission/package_groups.h"
#include "task/image/apt.h"
#include "task/session/session.h"
#include "task/state/cache_wait.h"
#include "workspace/setup_cache.h"

namespace mayfly::task {
namespace {

using workspace::ResultCache;

constexpr const char* settings_file = "settings";

// Stand in for setup.key when it is not given, to tell whether the checks need a new set-up.
constexpr std::string_view usual_key_files =
    "package.json package-lock.json pnpm-lock.yaml *.lock requirements*.txt pyproject.toml "
    "setup.py "
    "setup.cfg Cargo.toml go.mod go.sum pom.xml build.gradle* Gemfile composer.json";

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
  const Spec& spec = task.context.spec;
  os::Environment variables = task_environment(task.context.host, task.context.repository, spec,
                                               task.workspace.host_tools.toolchains);
  for (const char* name :
       {"TERM", "COLORTERM", "NO_COLOR", "MAYFLY_OBJECTIVE", "MAYFLY_PROHIBITIONS"}) {
    variables.erase(name);
  }
  const NetworkPolicy policy = setup_network(spec);
  os::WireWriter traits;
  traits(std::string(mayfly_version), task.context.repository.root, spec.setup.run, spec.setup.key,
         policy.network, policy.secrets, variables, spec.environment.mounts, spec.inputs,
         spec.workspace.hide, spec.workspace.carry, spec.workspace.history, spec.workspace.trusted);
  traits(spec.workspace.ref, spec.workspace.filters);
  if (task.workspace.host_tools.image) traits(task.workspace.host_tools.image_digest);
  for (const Strings& paths :
       {spec.environment.mounts, spec.inputs, spec.workspace.carry.value_or(Strings())}) {
    for (const std::string& path : paths) {
      struct stat found{};
      ::stat(os::absolute(path, task.context.repository.root).c_str(), &found);
      traits(found.st_size, found.st_mtim.tv_sec, found.st_mtim.tv_nsec);
    }
  }
  for (const std::string& script : scripts_of(spec.setup)) {
    const auto entry =
        TRY(workspace::look_up(*task.workspace.objects, task.workspace.base.visible_tree, script));
    traits(entry ? entry->oid : "");
  }
  return traits.take();
}

Result<SetupResult> load_result(os::Dir folder) {
  const auto settings = os::decode_file<PackageSettings>(
      file_formats::package_settings, TRY(folder.read_file(settings_file, mebibyte)));
  if (!settings)
    return fail(ErrorCode::store_damaged, folder.path() + " is damaged",
                "Run `mayfly gc --cache`.");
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
  run.folder = TRY(task.workspace.new_scratch_folder());
  const os::Dir folder = TRY(task.context.folder.open_dir(run.folder));
  PhaseConfig phase{.use = PhaseConfig::Use::setup,
                    .layers = layers,
                    .policy = setup_network(task.context.spec),
                    .result = run.folder};
  const bool has_apt = std::ranges::count(phase.policy.network.allow, "@apt", &AllowRule::host) > 0;
  phase.packages = TRY(expand_groups(task.context.host, task.context.repository.root,
                                     phase.policy.network, phase.policy.secrets));
  if (task.workspace.host_tools.image && has_apt)
    phase.packages.files.merge(TRY(mirrored_apt_sources(task)));
  drop_unusable_secrets(phase.policy);
  TRY(folder.write_file(settings_file,
                        os::encode_file(file_formats::package_settings, phase.packages)));

  const std::string subject = layers.empty() ? "base" : "result";
  TRY(task.recorder.log().heading(fmt::format("set-up on the {}", subject)));
  TRY(task.recorder.save(
      {{EventType::setup_started, {{"command", task.context.spec.setup.run}, {"on", subject}}}}));
  task.context.progress(echo < 0 ? "running the set-up" : "");
  sandbox::Program program = program_for(task, task.context.spec.setup.run);
  program.separate_errors = false;
  program.environment.erase("MAYFLY_OBJECTIVE");  // The result is for other tasks too.
  program.environment.erase("MAYFLY_PROHIBITIONS");
  if (task.workspace.host_tools.image) {
    program.environment["USER"] = program.environment["LOGNAME"] = "root";
    program.environment.emplace("DEBIAN_FRONTEND", "noninteractive");
  }
  const RunResult ending =
      TRY(run_session(task, phase, std::move(program),
                      {.console = {.output = echo},
                       .time_limit = task.context.spec.budget.time,
                       .on_output = [&](Stream /*stream*/, std::string_view bytes) {
                         return task.recorder.log().append(bytes);
                       }}));
  run.output = TRY(task.recorder.log().tail());
  task.sandboxes.release_retired();
  stop_for_budget(task, ending, "set-up");
  if (ending.cause == RunResult::Cause::exit) run.exit_code = ending.status->code;
  TRY(task.recorder.save(
      {{EventType::setup_ended, {{"exit_code", int64_t{run.exit_code.value_or(-1)}}}}}));
  if (run.exit_code != 0) return run;

  for (const std::string& name : TRY(folder.list())) {
    if (name != settings_file)
      TRY(checked(::fchmodat(folder.fd(), name.c_str(), 0755, 0), "unlock", name));
  }
  const os::Dir layer = TRY(folder.open_dir(setup_layer_name(task.context.repository.root)));
  const Strings undone = TRY(workspace::unshadow_tree(layer, *task.workspace.objects, tree));
  if (!undone.empty()) {
    task.recorder.record().notes.push_back(
        fmt::format("What the set-up did to tracked files was undone: {}.",
                    shortened(joined(undone, ", "), 200)));
  }
  return run;
}

// A result made on another commit may have a file of its own where this commit tracks one.
Result<bool> fits(Task& task, const os::Dir& entry) {
  if (!ResultCache::has_result(entry)) return true;
  const os::Dir result = TRY(ResultCache::result_of(entry));
  if (!result.contains(setup_layer_name(task.context.repository.root)))
    return false;  // The repository moved.
  const os::Dir layer = TRY(result.open_dir(setup_layer_name(task.context.repository.root)));
  return !TRY(
      workspace::shadows_tree(layer, *task.workspace.objects, task.workspace.base.visible_tree));
}

Verdict unready(Task& task) {
  // A resumed task has work from before, which is captured when someone looks at it.
  if (!task.context.is_resumed) task.recorder.record().gates = review::skipped_gates();
  if (task.stop.is_requested()) return task.stop.verdict();
  return {State::failed, Reason{"setup", fmt::format("the set-up exited with status {}",
                                                     *task.recorder.record().exit_code)}};
}

}  // namespace

Result<std::optional<Verdict>> set_up(Task& task, const Console& console) {
  const SetupSpec& setup = task.context.spec.setup;
  if (setup.run.empty()) return std::optional<Verdict>();
  const workspace::Oid& tree = task.workspace.base.visible_tree;
  const std::string traits = TRY(traits_of(task));
  const ResultCache cache =
      TRY(ResultCache::open(task.recorder.store().home(), store::layout::setup_pin));
  std::string name = cache.pinned(task.context.folder);  // What a resumed task's edits lie over.
  if (name.empty())
    name = TRY(workspace::setup_name(cache, traits, setup.key, *task.workspace.objects, tree));
  std::optional<os::Dir> entry = TRY(wait_for_entry(task, cache, name, "set-up"));
  if (entry && !TRY(fits(task, *entry))) {
    name = TRY(workspace::setup_name(cache, traits, std::nullopt, *task.workspace.objects, tree));
    entry = TRY(wait_for_entry(task, cache, name, "set-up"));
  }
  if (!entry) return std::optional(unready(task));

  if (ResultCache::has_result(*entry)) {
    TRY(task.recorder.save({{EventType::setup_reused, {{"result", name}}}}));
    task.context.announce("reusing the set-up's earlier result");
  } else {
    const SetupRun run = TRY(run_setup(task, {}, tree, console.output < 0 ? -1 : STDERR_FILENO));
    if (run.exit_code != 0) {
      task.recorder.record().exit_code = run.exit_code;
      return std::optional(unready(task));
    }
    task.context.progress("saving the set-up's result");
    TRY(ResultCache::publish(*entry, task.context.folder, run.folder));
  }
  TRY(cache.pin(task.context.folder, name));
  task.workspace.setup = TRY(load_result(TRY(ResultCache::result_of(*entry))));
  task.workspace.setup.lock = std::move(*entry);
  return std::optional<Verdict>();
}

bool outdates_setup(const Task& task) {
  const SetupSpec& setup = task.context.spec.setup;
  if (setup.run.empty()) return false;
  const Globs key =
      setup.key ? Globs(*setup.key) : Globs::from_file(replace_all(usual_key_files, " ", "\n"));
  return std::ranges::any_of(
      task.workspace.capture.changes, [&, scripts = scripts_of(setup)](const Change& change) {
        return key.covers(change.path) || std::ranges::count(scripts, change.path) > 0;
      });
}

Result<std::optional<SetupResult>> set_up_anew(Task& task, const Strings& layers,
                                               std::string& output) {
  const SetupRun run = TRY(run_setup(task, layers, task.workspace.capture.visible_tree, -1));
  output = run.output;
  if (run.exit_code != 0) return std::optional<SetupResult>();
  SetupResult result = TRY(load_result(TRY(task.context.folder.open_dir(run.folder))));
  result.made_on = layers;
  return std::optional(std::move(result));
}

Result<> adopt_setup_files(Task& task, const std::set<std::string, std::less<>>& added) {
  if (!task.workspace.setup.folder || added.empty()) return {};
  task.sandboxes.release_retired();
  const os::Dir layer =
      TRY(task.workspace.setup.folder.open_dir(setup_layer_name(task.context.repository.root)));
  const os::Dir upper = TRY(task.context.folder.open_dir(store::layout::work));
  for (const std::string& path : added) TRY(workspace::copy_up(layer, upper, path));
  return {};
}

}  // namespace mayfly::task
