#include "task/operator_line.h"

#include <thread>

#include "os/socket.h"
#include "store/layout.h"
#include "task/checkpoints.h"
#include "task/decisions.h"
#include "task/exec_service.h"
#include "task/obedience.h"

namespace mayfly::task {
namespace {

Result<Response> obey(Task& task, const Strings& words) {
  if (words[0] == "checkpoint") return checkpoint_on_request(task, CheckpointCause::person);
  if (is_decision(words)) return obey_decision(task, words);
  if (words[0] == "heed") {
    TRY(heed_orders(task));
    return Response{};
  }
  if (words[0] == "stop" && words.size() == 3) {
    task.request_stop({words[1], words[2]});
    return Response{};
  }
  return refuse("usage", "the task's supervisor knows no such request",
                "Use the version of Mayfly that started the task.");
}

}  // namespace

Result<Counter> open_operator_line(const os::Dir& folder) {
  TRY(folder.make_dir(store::layout::scratch));
  const std::string path = os::socket_path(folder.fd(), store::layout::operator_line);
  return Counter::open(TRY(os::bind_local(SOCK_SEQPACKET, path)), true);
}

Result<> serve_operator(Task& task) {
  return task.operator_line->serve([&](const Strings& words, Caller caller) -> Result<> {
    // Whoever gave up waiting has taken the answer back.
    if (words[0] == "decide" && caller.has_gone()) return {};
    if (is_driving_call(words)) return take_driving_call(task, words, std::move(caller));
    const Result<Response> response = obey(task, words);
    caller.answer(response);
    // A task that cannot be journaled, or cannot be made to obey, must not go on.
    if (!response && (words[0] == "heed" || response.error().code.starts_with("store."))) {
      return Failure(response.error());
    }
    return {};
  });
}

Result<os::Fd> call_supervisor(store::Store& store, const std::string& id, const Strings& words) {
  const os::Dir folder = TRY(store.tasks().open_dir(id));
  return place_call(os::socket_path(folder.fd(), store::layout::operator_line), words);
}

Result<std::optional<Response>> ask_supervisor(store::Store& store, const std::string& id,
                                               const Strings& words) {
  while (is_live(TRY(store.find(id)).state()) && !TRY(store.try_claim(id))) {
    const Result<os::Fd> call = call_supervisor(store, id, words);
    Result<Response> response = call ? await_response(*call) : Failure(call.error());
    if (response) return std::optional(std::move(*response));
    if (response.error().code != "call.unanswered") return Failure(response.error());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return std::optional<Response>();
}

}  // namespace mayfly::task
