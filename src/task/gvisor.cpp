#include "task/gvisor.h"

#include "os/path.h"
#include "os/search_path.h"
#include "sandbox/workbench.h"

namespace mayfly::task {
namespace {

Result<std::string> try_gvisor(const Host& host) {
  std::string runsc = TRY(locate_runsc(host));
  sandbox::Workbench workbench = TRY(sandbox::Workbench::launch());
  workbench.use_gvisor(runsc);
  TRY(workbench.construct({.user = "mayfly", .home = "/tmp"}, {}));
  const sandbox::Streams streams = TRY(workbench.start({{"/bin/sh", "-c", ":"}, {}, "/tmp"}));
  const std::optional<os::ExitStatus> status = TRY(workbench.next());
  if (!status || !status->ok()) return fail("sandbox.gvisor", "a shell failed on gVisor");
  return runsc;
}

}  // namespace

Result<std::string> locate_runsc(const Host& host) {
  if (const std::optional<std::string> found = os::find_host_program("runsc", host.environment)) {
    return os::real_path(*found).value_or(*found);
  }
  return refuse(
      "sandbox.gvisor_missing",
      "gVisor isolation needs the program runsc, and PATH has none outside the repository",
      "Install it; Debian's package is runsc.");
}

Diagnosis diagnose_gvisor(const Host& host) {
  const Result<std::string> runsc = try_gvisor(host);
  if (runsc) return {"gvisor", Status::passed, "a program ran on the kernel of " + *runsc};
  return {"gvisor", Status::skipped, "not available: " + runsc.error().message, runsc.error().hint};
}

}  // namespace mayfly::task
