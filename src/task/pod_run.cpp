#include "task/pod_run.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cluster/halts.h"
#include "os/path.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/gating.h"
#include "task/liaison.h"
#include "task/namespaces.h"
#include "task/obedience.h"
#include "task/travel.h"
#include "task/undelivered.h"
#include "workspace/bundle.h"

namespace mayfly::task {
namespace {

namespace layout = store::layout;
namespace parcel = cluster::parcel;

Result<> save_placement(Task& task, const char* type) {
  const Placement& placement = *task.record.cluster;
  return task.save({{type,
                     {{"context", placement.address.context},
                      {"namespace", placement.address.space},
                      {"run", placement.runs}}}},
                   store::Durability::power_loss);
}

Result<std::optional<cluster::Outcome>> outcome_in(const os::Dir& folder) {
  if (!folder.contains(parcel::outcome)) return std::optional<cluster::Outcome>();
  auto outcome = os::decode<cluster::Outcome>(
      TRY(folder.read_file(parcel::outcome, cluster::max_message_size)));
  if (!outcome) return fail("cluster.protocol", "the pod's verdict cannot be read");
  return outcome;
}

Result<> submit_job(Task& task, const cluster::Kubectl& kubectl, const os::Dir& folder) {
  Placement& placement = *task.record.cluster;
  placement = {
      .address = placement.address, .runs = placement.runs + 1, .events = placement.events};
  task.progress("making the task's Job");
  const Luggage luggage = TRY(pack_luggage(task));
  TRY(pack_errand(task, luggage, folder));
  for (const auto& [variable, value] : luggage.secrets) task.vault.note(variable, value);
  const int64_t collected = TRY(outcome_in(folder)).value_or(cluster::Outcome()).run;
  const KubernetesSpec& settings = task.spec.kubernetes;
  const cluster::JobPlan plan{luggage.spec,
                              {task.record.id, task.record.task_class, placement.runs,
                               task.halts_seen, settings.start_timeout, settings.hold, collected},
                              TRY(enter_namespace(task.store, placement.address)),
                              !luggage.secrets.empty()};
  TRY(save_placement(task, "job.requested"));

  // The Job first, so that the Secret has its owner from the start.
  const Json job = TRY(kubectl.create("jobs", job_manifest(plan)));
  if (plan.has_secrets) {
    const std::string uid = cluster::text_at(job, "/metadata/uid");
    const Result<Json> made =
        kubectl.create("secrets", secret_manifest(plan, uid, luggage.secrets));
    if (!made) (void)kubectl.remove("jobs/" + plan.name());
    if (!made) return Failure(made.error());
  }
  placement.job = plan.name();
  placement.deadline = os::unix_milliseconds() + plan.lifetime().count();
  return save_placement(task, "job.created");
}

Result<> remove_job(Task& task, const cluster::Kubectl& kubectl) {
  const std::string job = std::exchange(task.record.cluster->job, {});
  if (job.empty()) return {};
  if (const Result<> removed = kubectl.remove("jobs/" + job); !removed) {
    task.record.notes.push_back(
        fmt::format("Its Job is left for `mayfly gc`, as {}.", removed.error().message));
    return {};
  }
  return task.save({{"job.removed", {{"job", job}}}});
}

// After an error of this machine's, the Job may still hold the only copy of the work.
Result<bool> has_job(const Task& task, const cluster::Kubectl& kubectl) {
  const std::string& job = task.record.cluster->job;
  if (job.empty() || task.is_reattached) return !job.empty();
  const Result<Json> found = kubectl.get("jobs/" + job);
  if (!found && found.error().code != "cluster.absent") return Failure(found.error());
  return found && cluster::items_at(*found, "/status/conditions").empty();
}

Verdict verdict_of_loss(const Task& task, const Error& error) {
  Reason reason{error.code, error.message, error.hint};
  if (task.record.cluster->pod.empty() || error.code != "cluster.lost") {
    return {State::error, std::move(reason)};
  }
  if (task.spec.kubernetes.volume_claim.empty()) {
    reason.hint =
        "What that pod did is lost, so a resume repeats it. With kubernetes.volume_claim, another "
        "pod would go on.";
  }
  return {State::interrupted, std::move(reason)};
}

Result<TaskRecord> pods_record(const os::Dir& folder) {
  const std::string json = TRY(outcome_in(folder)).value_or(cluster::Outcome()).record;
  return json.empty() ? TaskRecord() : parse_record(json);
}

Result<std::optional<Verdict>> pods_verdict(Task& task, const os::Dir& folder) {
  const std::optional<Error> refusal = TRY(outcome_in(folder)).value_or(cluster::Outcome()).refusal;
  const TaskRecord there = TRY(pods_record(folder));
  if (!there.id.empty()) adopt_pods_record(task, there);
  if (refusal) {
    const bool needs_person = refusal->kind == Error::Kind::undecided || refusal->code == "halted";
    return Verdict{needs_person ? State::stopped : State::error,
                   Reason{refusal->code, "in its pod, " + refusal->message, refusal->hint}};
  }
  if (there.state() == State::accepted || there.state() == State::unchanged) return std::nullopt;
  if (!is_held(there.state()) || !there.verdict.reason) return cluster::Line::malformed();
  // The checkpoint at the stop is taken here too, and has to get the same number.
  task.record.checkpoint = std::max(task.record.checkpoint, there.checkpoint - 1);
  return there.verdict;
}

Result<> take_artifacts(const Task& task, const os::Dir& folder) {
  TRY(os::remove_tree(task.folder, layout::out));
  const os::Dir out = TRY(task.folder.make_dir(layout::out));
  const Result<os::Dir> returned = folder.open_dir(parcel::out);
  return returned ? os::link_tree(*returned, out) : Result<>();
}

}  // namespace

Result<> find_cluster(Task& task) {
  const os::Environment& environment = task.host.environment;
  std::optional<Placement>& placement = task.record.cluster;
  const cluster::Kubectl kubectl =
      TRY(placement ? cluster::Kubectl::open(environment, placement->address)
                    : cluster::Kubectl::choose(environment, task.spec.kubernetes));
  task.halts_seen = TRY(cluster::require_unhalted(kubectl, task.record.task_class));
  if (!placement) placement = Placement{kubectl.address()};
  return {};
}

Result<Remains> remains_of_pod(const os::Dir& folder) {
  const Result<os::Dir> kept = folder.open_dir(layout::parcel);
  if (!kept) return Remains::nothing;
  if (kept->contains(parcel::memory)) return Remains::memory;
  const TaskRecord there = TRY(pods_record(*kept));
  const bool has_passed = !there.id.empty() && there.state() == State::unchanged;
  return has_passed || kept->contains(parcel::work) ? Remains::result : Remains::nothing;
}

Result<std::optional<Verdict>> run_in_pod(Task& task, const Console& console) {
  const Placement& placement = *task.record.cluster;
  const auto kubectl = TRY(cluster::Kubectl::open(task.host.environment, placement.address));
  const os::Dir folder = TRY(task.folder.make_dir(layout::parcel));
  std::optional<Error> loss;
  if (!placement.is_collected) {
    if (!TRY(has_job(task, kubectl))) TRY(submit_job(task, kubectl, folder));
    loss = TRY(liaise(task, kubectl, folder, console.output));
  }
  TRY(remove_job(task, kubectl));
  TRY(os::remove_tree(folder, parcel::base));
  if (loss) return verdict_of_loss(task, *loss);
  return pods_verdict(task, folder);
}

Result<> inspect_returned(Task& task) {
  task.progress("inspecting the work");
  TaskRecord& record = task.record;
  record.verdict.state = State::verifying;
  const os::Dir folder = TRY(task.folder.open_dir(layout::parcel));
  TRY(take_artifacts(task, folder));
  HarvestRequest request{task.repository, task.base, task.folder};
  request.message_body = task.log.redacted(task.spec.objective);
  record.title = task.log.redacted(record.title);
  if (folder.contains(parcel::work)) {
    const os::Fd bundle = TRY(folder.open_file(parcel::work));
    request.returned = TRY(workspace::open_bundle(bundle, task.scratch));
  }
  if (request.returned && task.spec.workspace.commits == Commits::keep) {
    os::Fd pack = TRY(os::duplicate(request.returned->pack.get()));
    request.own_commits = {request.returned->head, std::move(pack)};
  }
  const TaskRecord there = TRY(pods_record(folder));
  record.undelivered = TRY(take_undelivered(
      task.folder, os::join(layout::parcel, parcel::undelivered), there.undelivered));
  Harvest harvested = TRY(harvest(std::move(request), *task.objects, record));
  record.gates = run_gates(task, harvested);
  task.result = std::move(harvested.capture);

  // Only the pod knew its placeholders, and saw the files that no commit can hold.
  for (const GateResult& theirs : there.gates) {
    const auto ours = std::ranges::find(record.gates, theirs.name, &GateResult::name);
    const bool objects = theirs.status == Status::failed || theirs.status == Status::error;
    if (objects && ours != record.gates.end() && ours->status != Status::failed) *ours = theirs;
  }
  std::vector<Event> events = inspection_events(record);
  events.front().type = "work.returned";
  return task.save(events);
}

}  // namespace mayfly::task
