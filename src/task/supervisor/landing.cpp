#include "task/supervisor/landing.h"

#include "agents/prompt.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/admission/network_policy.h"
#include "task/supervisor/admit.h"
#include "workspace/tree_copy.h"

namespace mayfly::task {
namespace {

constexpr workspace::CopyLimits conversation_limits{200'000, gibibyte};

bool copy_conversation(Task& task, const TaskRecord& origin) {
  const char* name = task.workspace.host_tools.builtin ? store::layout::agent : store::layout::home;
  const Result<os::Dir> folder = task.recorder.store().tasks().open_dir(origin.id);
  if (!folder || origin.repository != valid_utf8(task.context.repository.root)) return false;
  workspace::CopyLimits limits = conversation_limits;
  if (folder->contains(name) &&
      workspace::copy_tree(*folder, name, task.context.folder, name, limits))
    return true;
  (void)os::remove_tree(task.context.folder, name);
  return false;
}

Handover inherit_from_origin(Task& task, const LandingRequest& request) {
  const TaskRecord& origin = request.origin;
  TaskRecord& record = task.recorder.record();
  record.lands = {origin.id, request.commits.theirs};
  record.title = origin.title;
  if (request.commits.base == origin.base) record.follow_up = origin.follow_up;
  record.family = family_of(origin);
  record.untrusted_inputs = origin.untrusted_inputs;
  record.spec_changes = origin.spec_changes;
  if (can_mend(origin) && copy_conversation(task, origin)) record.agent = origin.agent;

  Handover handover{.only_checks = !can_mend(origin), .merge = request.commits};
  if (request.conflicts.empty()) {
    record.has_finished = true;
    record.exit_code = 0;
  } else {
    handover.prompt =
        agents::conflict_prompt(task.context.spec, record, request.onto, request.conflicts);
  }
  return handover;
}

}  // namespace

bool can_mend(const TaskRecord& record) {
  return record.agent && !record.agent->interactive;
}

Result<TaskRecord> run_landing(const Host& caller, store::Store& store,
                               const LandingRequest& request, RunOptions options) {
  const TaskRecord& origin = request.origin;
  const Host host = caller.for_repository(request.repository.root);
  const store::SpecSnapshot spec_snapshot = TRY(store.spec_snapshot(origin.id));
  TaskPlan plan{.repository = request.repository, .layers = spec_snapshot.layers};
  plan.repository.prefix = spec_snapshot.prefix;
  // The history must not have the commit with the conflict markers.
  for (const Flag& flag :
       {Flag{"land", resume_key}, Flag{"land", "workspace.ref", {request.commits.ours}},
        Flag{"land", "workspace.dirty", {"false"}},
        Flag{"land", "workspace.commits", {"squash"}}}) {
    plan.layers.push_back(layer_of(host, flag));
  }
  plan.spec = TRY(compose_spec(plan.layers));
  TRY(inherit_present_restrictions(host, plan));
  plan.spec.name.clear();
  const workspace::Oid start = TRY(admit(host, plan, origin.agent && origin.agent->interactive));
  TRY(admit_approved(host, plan.spec, origin));
  options.inherit = [&](Task& task) { return inherit_from_origin(task, request); };
  return run(host, store, plan, start, std::move(options));
}

}  // namespace mayfly::task
