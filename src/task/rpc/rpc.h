// Calls to a supervisor, from its own workbench or from another `mayfly` on the host. A call is a
// connection to a Unix socket, with one packet each way: a request, and then a Response or an
// Error. The supervisor never waits on a caller.

#pragma once

#include <deque>
#include <functional>
#include <string>

#include "os/clock.h"
#include "os/fd.h"
#include "os/text.h"

namespace mayfly::task {

inline constexpr size_t max_call_size = 64 * 1024;
inline constexpr size_t max_response_size = 160 * 1024;

// The caller prints one or the other.
struct Response {
  std::string text;
  std::string json;

  void fields(auto& visit) { visit(text, json); }
};

// May be kept and answered later. Destroying it hangs up.
class PendingCall {
 public:
  explicit PendingCall(os::Fd connection, std::vector<os::Fd> descriptors = {})
      : connection_(std::move(connection)), descriptors_(std::move(descriptors)) {}

  // Those that came with the request.
  std::vector<os::Fd> take_descriptors() { return std::move(descriptors_); }

  // Readable once the caller has gone.
  int fd() const { return connection_.get(); }

  bool has_gone() const;

  void answer(const Result<Response>& response);

 private:
  os::Fd connection_;
  std::vector<os::Fd> descriptors_;
};

class RpcServer {
 public:
  // The request is encoded, and is the caller's, unchecked.
  using Handler = std::function<Result<>(std::string_view request, PendingCall)>;

  static Result<RpcServer> open(os::Fd listener, bool takes_descriptors = false);

  // Readable when serve() has something to do.
  int fd() const { return poller_.get(); }

  Result<> serve(const Handler& handle);

 private:
  os::Fd poller_;
  os::Fd listener_;
  bool takes_descriptors_ = false;
  std::deque<os::Fd> silent_;  // Connected, and yet to say anything.
};

// Returns the connection, for await_response. If nobody listens, the code is "call.unanswered".
Result<os::Fd> place_call(const std::string& socket, std::string_view request,
                          std::span<const int> descriptors = {});

// The same code if the supervisor hangs up, and "call.timeout" at the deadline.
Result<Response> await_response(const os::Fd& connection, os::Deadline deadline = {});

// Whether an error in serving a call is Mayfly's own, which ends the task, and not the caller's.
bool ends_task(const Error& error);

Failure unknown_request();

}  // namespace mayfly::task
