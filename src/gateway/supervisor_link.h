// The gateway's end of its channel. Records are gathered and sent together, so that the journal
// costs one transaction for many requests; answers are remembered for their lifetime.

#pragma once

#include <deque>
#include <functional>
#include <map>

#include "gateway/protocol/promise.h"
#include "os/channel.h"

namespace mayfly::gateway {

class SupervisorLink {
 public:
  SupervisorLink(EventLoop& loop, os::Channel& channel, os::Fd channel_copy);

  // Returns a ticket for is_recorded().
  uint64_t record(TrafficRecord record);

  // Each of these wakes `asker` when it would no longer say false.
  bool is_recorded(uint64_t ticket, Waker asker);
  bool keeps_up(Waker asker);  // Nothing new may start while the journal is far behind.

  PromisePtr ask(const HostQuery& question);

  // A call is open until it has both ended and been decided. `asker` is woken when there is room,
  // or a decision. The supervisor hears of calls in the order in which they begin and end.
  bool has_room_for_call(Waker asker);
  uint64_t begin_call(CallBegun call);
  const Decision* decision_on(uint64_t id, Waker asker);
  void end_call(const CallEnded& ended);

  // The same for a held request, whose decision also comes from decision_on().
  bool has_room_for_hold(Waker asker);
  uint64_t begin_hold(HeldRequest held_request);
  void end_hold(uint64_t id);

  // An invalid descriptor while there is none; `asker` is woken when there is.
  Result<os::Fd> take_inner_socket(Waker asker);

  // Leaves at once, so that the supervisor has it even if the gateway is killed next.
  void tell_name(const std::string& name) { (void)channel_.send<FromGateway>(NameAssigned{name}); }

  // Reports what is left, once the loop has stopped.
  Result<> finish();

  Quota download;
  Quota upload;
  std::function<void(Restrictions)> on_restrictions;
  std::function<void(AllowRule)> on_approved;
  std::function<void(os::Fd)> on_listener;

 private:
  class Pump;

  struct OpenCall {
    std::optional<Decision> decision;
    bool is_hold = false;
    bool has_ended = false;
    Waker asker;
  };

  // False once the supervisor has said to finish.
  Result<bool> receive();
  Result<> send(Actor& pump);
  Result<> send_report();
  Result<> send_calls();
  bool has_traffic() const;
  void close_call_if_over(uint64_t id);

  os::Channel& channel_;
  FdWatch watch_;
  int turns_until_applied_ = 0;

  std::deque<TrafficRecord> records_;
  Time due_;  // When the records must leave.
  uint64_t last_ticket_ = 0;
  uint64_t last_sent_ = 0;
  uint64_t last_recorded_ = 0;
  std::deque<uint64_t> unrecorded_;  // The last ticket of each report on its way.
  std::set<Waker> waiting_;

  os::Deadline traffic_due_;  // When bytes that no record goes with must be reported.

  std::map<uint64_t, OpenCall> calls_;
  std::deque<FromGateway> call_messages_;
  std::set<Waker> waiting_to_call_;
  uint64_t last_call_ = 0;
  size_t open_holds_ = 0;  // Among calls_.

  std::map<HostQuery, PromisePtr> promises_;
  std::deque<HostQuery> unasked_;
  size_t unanswered_ = 0;
  std::vector<os::Fd> inner_sockets_;
};

}  // namespace mayfly::gateway
