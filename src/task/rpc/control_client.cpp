#include "task/rpc/control_client.h"

#include <thread>

#include "os/socket.h"
#include "os/wire.h"
#include "store/layout.h"

namespace mayfly::task {

Result<os::Fd> call_supervisor(const os::Dir& folder, const ControlRequest& request,
                               std::span<const int> descriptors) {
  return place_call(os::socket_path(folder.fd(), store::layout::control_socket),
                    os::encode(request), descriptors);
}

Result<os::Fd> call_supervisor(store::Store& store, const std::string& id,
                               const ControlRequest& request) {
  return call_supervisor(TRY(store.tasks().open_dir(id)), request);
}

Result<std::optional<Response>> ask_supervisor(store::Store& store, const std::string& id,
                                               const ControlRequest& request) {
  while (is_live(TRY(store.find(id)).state()) && !TRY(store.try_claim(id))) {
    const Result<os::Fd> call = call_supervisor(store, id, request);
    Result<Response> response = call ? await_response(*call) : Failure(call.error());
    if (response) return std::optional(std::move(*response));
    if (response.error().code != ErrorCode::call_unanswered) return Failure(response.error());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return std::optional<Response>();
}

}  // namespace mayfly::task
