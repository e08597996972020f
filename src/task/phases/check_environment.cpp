#include "task/phases/check_environment.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "model/version.h"
#include "os/wire.h"
#include "task/phases/host_stamps.h"
#include "task/phases/setup.h"

namespace mayfly::task {

Result<CheckEnvironment> environment_for(Task& task, const workspace::Oid& tree,
                                         const Strings& layers) {
  const Spec& spec = task.context.spec;
  if (spec.setup.run.empty()) return CheckEnvironment();
  const SetupOutcome outcome = TRY(set_up_for(task, own_setup(spec), tree, layers));
  return CheckEnvironment{.setup = outcome.result, .failure = outcome.failure};
}

Result<std::string> environment_digest(Task& task) {
  const GrantsStamp& grants = stamp_of_grants(task);
  if (!grants.is_whole) return std::string();
  const auto& [host, repository, spec] =
      std::tie(task.context.host, task.context.repository, task.context.spec);
  const Workspace& workspace = task.workspace;
  os::Environment variables =
      task_environment(host, repository, spec, workspace.host_tools.toolchains);
  variables.erase("MAYFLY_OBJECTIVE");
  variables.erase("MAYFLY_PROHIBITIONS");
  utsname kernel{};
  ::uname(&kernel);

  os::WireWriter all;
  all(std::string(mayfly_version), std::string(kernel.release), ::getuid(), variables,
      spec.environment.isolation, spec.environment.nesting, workspace.driver->name());
  all(spec.budget.memory, spec.budget.processes, spec.budget.disk);
  all(repository.root, repository.excludes, repository.user.name, repository.user.email,
      spec.workspace.hide, spec.workspace.history);
  all(spec.environment.mounts, spec.inputs, grants.digest, workspace.carried.source_times);
  all(workspace.host_tools.image ? workspace.host_tools.image_digest
                                 : stamp_of_toolchains(workspace.host_tools.toolchains));
  // A result that is evicted and made again has the same name, but need not have the same files.
  if (workspace.setup.folder)
    all(workspace.setup.folder.path(), os::nanoseconds(workspace.setup.started));
  return os::sha256(all.take());
}

}  // namespace mayfly::task
