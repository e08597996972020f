// A request that waits for a person: what they are shown of it, and what their approval binds to.

#pragma once

#include "gateway/http.h"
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
class OpenPlea {
 public:
  // Only while the supervisor has_room_for_plea().
  OpenPlea(SupervisorLink& supervisor, Plea plea)
      : supervisor_(supervisor), id_(supervisor.begin_plea(std::move(plea))) {}
  OpenPlea(const OpenPlea&) = delete;
  OpenPlea& operator=(const OpenPlea&) = delete;
  ~OpenPlea() { supervisor_.end_plea(id_); }

  // Null until it is there; `asker` is then woken.
  const Ruling* ruling(Waker asker) { return supervisor_.ruling_on(id_, asker); }

 private:
  SupervisorLink& supervisor_;
  uint64_t id_;
};

}  // namespace mayfly::gateway
