// The gateway's end of its channel. Records are gathered and sent together, so that the journal
// costs one transaction for many requests; answers are remembered for their lifetime.

#pragma once

#include <deque>
#include <map>

#include "gateway/promise.h"
#include "os/channel.h"

namespace mayfly::gateway {

class SupervisorLink {
 public:
  SupervisorLink(Loop& loop, os::Channel& channel, os::Fd channel_copy);

  // Returns a ticket for is_recorded().
  uint64_t record(Record record);

  // Each of these wakes `asker` when it would no longer say false.
  bool is_recorded(uint64_t ticket, Waker asker);
  bool keeps_up(Waker asker);  // Nothing new may start while the journal is far behind.

  PromisePtr ask(const Question& question);

  // An invalid descriptor while there is none; `asker` is woken when there is.
  Result<os::Fd> take_inner_socket(Waker asker);

  // Reports what is left, once the loop has stopped.
  Result<> finish();

 private:
  class Pump;

  // False once the supervisor has said to finish.
  Result<bool> receive();
  Result<> send(Actor& pump);
  Result<> send_report();

  os::Channel& channel_;
  Watch watch_;

  std::deque<Record> records_;
  Time due_;  // When the records must leave.
  uint64_t last_ticket_ = 0;
  uint64_t last_sent_ = 0;
  uint64_t last_recorded_ = 0;
  std::deque<uint64_t> unrecorded_;  // The last ticket of each report on its way.
  std::set<Waker> waiting_;

  std::map<Question, PromisePtr> promises_;
  std::deque<Question> unasked_;
  size_t unanswered_ = 0;
  std::vector<os::Fd> inner_sockets_;
};

}  // namespace mayfly::gateway
