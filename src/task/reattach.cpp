#include "task/reattach.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "cluster/kubectl.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/run.h"
#include "task/steps.h"
#include "task/stored_work.h"

namespace mayfly::task {
namespace {

constexpr const char* reattached_variable = "MAYFLY_REATTACHED_TASK";
constexpr int folder_descriptor = 3;

Result<> supervise_again(os::Environment environment) {
  const std::string id = os::value_of(environment, reattached_variable);
  environment.erase(reattached_variable);
  const Host caller = TRY(Host::from(std::move(environment), "/"));
  store::Store store = TRY(store::Store::open(caller.store));
  os::Dir folder(os::Fd(folder_descriptor), store.tasks().path(id));
  TRY(os::remove_tree(folder, store::layout::scratch));

  const TaskRecord record = TRY(store.find(id));
  const Host host = caller.for_repository(record.repository);
  Proposal proposal{.spec = TRY(stored_spec(store, id))};
  const Result<workspace::Repository> repository = repository_of(host, store, record);
  if (repository) proposal.repository = *repository;
  Task task{host, store, proposal.repository, proposal.spec, RunOptions().progress, record};
  task.folder = std::move(folder);
  task.is_reattached = true;
  task.is_resumed = record.resumed != 0;
  task.earlier_time = record.usage.time;
  if (!repository) {
    const Error& error = repository.error();
    return conclude(task, {State::error, Reason{error.code, error.message,
                                                "Put it back, and then: mayfly resume " + id}});
  }
  if (record.state() == State::paused) {
    task.orders.paused = true;
    task.state_before_pause = State::running;
  }
  TRY(supervise_task(task, proposal, {}));
  return {};
}

}  // namespace

bool is_away(const TaskRecord& record) {
  return is_live(record.state()) && record.cluster &&
         (!record.cluster->job.empty() || record.cluster->is_collected);
}

Result<> reattach(const Host& host, const TaskRecord& record, const os::Dir& folder) {
  TRY(cluster::Kubectl::open(host.environment, record.cluster->address));
  os::Command command{
      .program = "/proc/self/exe",
      .arguments = {"mayfly", std::string(reattach_argument)},
      .environment = host.environment,
      .directory = "/",
      .descriptors = {-1, -1, -1, folder.fd()},
      .before_exec = [] { return ::setsid() >= 0 && ::prctl(PR_SET_PDEATHSIG, 0) == 0; }};
  command.environment["MAYFLY_HOME"] = host.store;
  command.environment[reattached_variable] = record.id;
  TRY(os::spawn(command)).release();
  return {};
}

int reattach_main(os::Environment environment) {
  return supervise_again(std::move(environment)) ? 0 : 1;
}

}  // namespace mayfly::task
