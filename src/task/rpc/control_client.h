// How another `mayfly` on the host reaches a live task's supervisor. The control socket lies in the
// task's folder, which only the user can enter and no workbench has.

#pragma once

#include "store/store.h"
#include "task/rpc/requests.h"
#include "task/rpc/rpc.h"

namespace mayfly::task {

// Each returns the connection, for await_response.
Result<os::Fd> call_supervisor(const os::Dir& folder, const ControlRequest& request,
                               std::span<const int> descriptors = {});
Result<os::Fd> call_supervisor(store::Store& store, const std::string& id,
                               const ControlRequest& request);

// Waits for the answer, also while the task is still being prepared. Nothing if it ends first.
Result<std::optional<Response>> ask_supervisor(store::Store& store, const std::string& id,
                                               const ControlRequest& request);

}  // namespace mayfly::task
