// Calls to a supervisor, from its own workbench or from another `mayfly` on the host. A call is a
// connection to a Unix socket, with one packet each way: some words, and then a Response or an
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
class Caller {
 public:
  explicit Caller(os::Fd connection, std::vector<os::Fd> descriptors = {})
      : connection_(std::move(connection)), descriptors_(std::move(descriptors)) {}

  // Those that came with the words.
  std::vector<os::Fd> take_descriptors() { return std::move(descriptors_); }

  // Readable once the caller has gone.
  int fd() const { return connection_.get(); }

  bool has_gone() const;

  void answer(const Result<Response>& response);

 private:
  os::Fd connection_;
  std::vector<os::Fd> descriptors_;
};

class Counter {
 public:
  // There is at least one word. They are the caller's, unchecked.
  using Handler = std::function<Result<>(Strings words, Caller)>;

  static Result<Counter> open(os::Fd listener, bool takes_descriptors = false);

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
Result<os::Fd> place_call(const std::string& socket, const Strings& words,
                          std::span<const int> descriptors = {});

// The same code if the supervisor hangs up, and "call.timeout" at the deadline.
Result<Response> await_response(const os::Fd& connection, os::Deadline deadline = {});

}  // namespace mayfly::task
