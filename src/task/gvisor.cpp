#include "task/gvisor.h"

#include "os/path.h"
#include "sandbox/workbench.h"

namespace mayfly::task {
namespace {

// Doctor may be run in a repository, or in a folder of one.
std::string enclosing_repository(const Host& host) {
  const std::string start = os::real_path(host.directory).value_or("");
  for (std::string_view folder = start; folder.size() > 1; folder = os::parent_of(folder)) {
    if (os::real_path(os::join(folder, ".git"))) return std::string(folder);
  }
  return {};
}

Result<std::string> try_gvisor(const Host& host) {
  std::string runsc = TRY(locate_runsc(host, enclosing_repository(host)));
  sandbox::Workbench workbench = TRY(sandbox::Workbench::launch());
  workbench.use_gvisor(runsc);
  TRY(workbench.construct({.user = "mayfly", .home = "/tmp"}, {}));
  const sandbox::Streams streams = TRY(workbench.start({{"/bin/sh", "-c", ":"}, {}, "/tmp"}));
  const std::optional<os::ExitStatus> status = TRY(workbench.next());
  if (!status || !status->ok()) return fail("sandbox.gvisor", "a shell failed on gVisor");
  return runsc;
}

}  // namespace

Result<std::string> locate_runsc(const Host& host, const std::string& repository) {
  const auto is_in_repository = [&](const std::string& path) {
    return !repository.empty() && os::is_within(os::real_path(path).value_or(path), repository);
  };
  const std::string search_path = os::value_of(host.environment, "PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    const std::optional<std::string> found = os::find_program("runsc", folder);
    if (!found || is_in_repository(std::string(folder)) || is_in_repository(*found)) continue;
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
