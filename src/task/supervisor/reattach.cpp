#include "task/supervisor/reattach.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "os/tree.h"
#include "store/layout.h"
#include "task/state/lifecycle.h"
#include "task/supervisor/executors.h"
#include "task/supervisor/run.h"
#include "task/work/stored_work.h"

namespace mayfly::task {
namespace {

constexpr const char* reattached_variable = "MAYFLY_REATTACHED_TASK";
constexpr int folder_descriptor = 3;

Result<> take_over(const Host& caller, store::Store& store, const os::Dir& folder,
                   const TaskRecord& record) {
  TRY(os::remove_tree(folder, store::layout::scratch));
  const Host host = caller.for_repository(record.repository);
  const Spec spec = TRY(stored_spec(store, record.id));
  Result<workspace::Repository> repository = repository_of(host, store, record);
  if (!repository) {
    repository.error().hint = "Put it back, and then: mayfly resume " + record.id;
    return Failure(repository.error());
  }
  os::Dir locked(TRY(os::duplicate(folder.fd())), folder.path());
  const RunOptions options;
  Task task({.host = host,
             .repository = *repository,
             .spec = spec,
             .folder = std::move(locked),
             .is_resumed = record.resumed != 0},
            store, record, *options.sandboxes);
  const std::unique_ptr<Executor> executor = executor_for(record);
  executor->prepare_reattach();
  TRY(supervise_task(task, *executor, options));
  return {};
}

// Nobody reads this process's output. The task's Job stays, for a resume to collect from.
Result<> record_failure(store::Store& store, const std::string& id, const Error& error) {
  TaskRecord record = TRY(store.find(id));
  if (!is_live(record.state())) return {};
  record.verdict = {State::error, Reason{error.code_name(), error.message, error.hint}};
  record.ended = os::unix_milliseconds();
  std::vector<Event> events = lapse_requests(record);
  events.push_back(ended_event(record));
  return store.save(record, events, store::Durability::power_loss);
}

Result<> supervise_again(os::Environment environment) {
  const std::string id = os::value_of(environment, reattached_variable);
  environment.erase(reattached_variable);
  const Host caller = TRY(Host::from(std::move(environment), "/"));
  store::Store store = TRY(store::Store::open(caller.store));
  const os::Dir folder(os::Fd(folder_descriptor), store.tasks().path(id));
  const Result<> done = take_over(caller, store, folder, TRY(store.find(id)));
  return done ? done : record_failure(store, id, done.error());
}

}  // namespace

bool is_away(const TaskRecord& record) {
  return executor_for(record)->is_away(record);
}

Result<> reattach(const Host& host, const TaskRecord& record, const os::Dir& folder) {
  TRY(executor_for(record)->check_reachable(host, record));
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
