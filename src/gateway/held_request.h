// A request that is held for approval: what the person is shown, and what the approval binds to.

#pragma once

#include "gateway/http/message.h"
#include "gateway/supervisor_link.h"

namespace mayfly::gateway {

// Of every byte that the server would get from the task.
std::string digest_of(const Endpoint& destination, bool has_tls, const Head& head,
                      const Message& rest);

// The request line, with the whole URL.
std::string first_line_of(const Endpoint& destination, bool has_tls, const Head& head);

// The fields, the body's size and its beginning, in lines. It says so wherever it leaves some out.
std::string description_of(const Head& head, const Message& rest);

// Before a large push, git sends one with no commands, to see whether it has to authenticate.
bool is_git_probe(const Head& head, std::string_view body);

// However the wait ends, the supervisor hears of it when this is destroyed.
class RequestHold {
 public:
  // Only while the supervisor has_room_for_hold().
  RequestHold(SupervisorLink& supervisor, HeldRequest held_request)
      : supervisor_(supervisor), id_(supervisor.begin_hold(std::move(held_request))) {}
  RequestHold(const RequestHold&) = delete;
  RequestHold& operator=(const RequestHold&) = delete;
  ~RequestHold() { supervisor_.end_hold(id_); }

  // Null until it is there; `asker` is then woken.
  const Decision* decision(Waker asker) { return supervisor_.decision_on(id_, asker); }

 private:
  SupervisorLink& supervisor_;
  uint64_t id_;
};

}  // namespace mayfly::gateway
