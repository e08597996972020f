#include "sandbox/gvisor_sandbox.h"

#include "sandbox/gvisor.h"
#include "sandbox/gvisor_bundle.h"

namespace mayfly::sandbox {

Result<NetworkFds> GvisorSandbox::construct(const SandboxConfig& sandbox_config,
                                            const std::function<Result<>()>& meanwhile) {
  SandboxConfig outer = sandbox_config;
  TRY(add_gvisor(outer, runsc_));
  return construct_init(std::move(outer), true, meanwhile);
}

Result<> GvisorSandbox::make_cgroup(const os::Dir& folder, const os::Environment& user,
                                    uint64_t memory, uint64_t processes) {
  return NativeSandbox::make_cgroup(folder, user, memory, host_threads_for(processes));
}

}  // namespace mayfly::sandbox
