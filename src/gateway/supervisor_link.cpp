#include "gateway/supervisor_link.h"

#include <sys/socket.h>

namespace mayfly::gateway {
namespace {

constexpr Duration gathering_time{50};
constexpr Duration traffic_interval{1000};
constexpr size_t max_report_size = 2048;
constexpr size_t max_backlog = 4 * max_report_size;
constexpr size_t promises_before_sweep = 1024;

// Of the pump: enough for every exchange to apply new restrictions, and then for each connection
// that an exchange let go of.
constexpr int turns_to_restrict = 4;

bool has_message(int socket) {
  char byte = 0;
  return ::recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

}  // namespace

class SupervisorLink::Pump final : public Actor {
 public:
  Pump(EventLoop& loop, SupervisorLink& link) : Actor(loop), link_(link) {}

  StepResult step() override {
    // Without a supervisor nothing could be journaled, so nothing more may pass.
    if (!link_.receive().value_or(false) || !link_.send(*this)) waker().loop->stop();
    return StepResult::wait;
  }

 private:
  SupervisorLink& link_;
};

SupervisorLink::SupervisorLink(EventLoop& loop, os::Channel& channel, os::Fd channel_copy)
    : channel_(channel), watch_(loop, std::move(channel_copy), {}) {
  download.reporter = upload.reporter = watch_.owner = loop.start<Pump>(loop, *this).waker();
}

uint64_t SupervisorLink::record(TrafficRecord record) {
  // Somebody waits for a write to be journaled, and the agent for the reason of a denial.
  const bool urgent =
      record.kind != TrafficRecord::Kind::ended || records_.size() >= max_report_size;
  if (urgent || records_.empty()) {
    due_ = urgent ? Time() : os::Clock::now() + gathering_time;
    watch_.owner.wake();
  }
  records_.push_back(std::move(record));
  // A flood that ignores keeps_up(), such as of requests cancelled at once, waits here instead.
  if (records_.size() > 2 * max_backlog) (void)send_report();
  return ++last_ticket_;
}

bool SupervisorLink::is_recorded(uint64_t ticket, Waker asker) {
  if (ticket > last_recorded_) waiting_.insert(asker);
  return ticket <= last_recorded_;
}

bool SupervisorLink::keeps_up(Waker asker) {
  return last_ticket_ <= max_backlog || is_recorded(last_ticket_ - max_backlog, asker);
}

PromisePtr SupervisorLink::ask(const HostQuery& question) {
  const Time now = os::Clock::now();
  if (promises_.size() > promises_before_sweep) {
    std::erase_if(promises_, [&](const auto& entry) { return entry.second->is_stale(now); });
  }
  PromisePtr& promise = promises_[question];
  if (!promise || promise->is_stale(now)) {
    promise = std::make_shared<Promise>();
    unasked_.push_back(question);
    watch_.owner.wake();
  }
  return promise;
}

bool SupervisorLink::has_room_for_call(Waker asker) {
  const bool has_room = calls_.size() - open_holds_ < max_open_calls;
  if (!has_room) waiting_to_call_.insert(asker);
  return has_room;
}

uint64_t SupervisorLink::begin_call(CallBegun call) {
  call.id = ++last_call_;
  calls_[last_call_] = {};
  call_messages_.emplace_back(std::move(call));
  watch_.owner.wake();
  return last_call_;
}

const Decision* SupervisorLink::decision_on(uint64_t id, Waker asker) {
  OpenCall& call = calls_.at(id);
  call.asker = asker;
  return call.decision ? &*call.decision : nullptr;
}

void SupervisorLink::end_call(const CallEnded& ended) {
  call_messages_.emplace_back(ended);
  watch_.owner.wake();
  calls_.at(ended.id).has_ended = true;
  close_call_if_over(ended.id);
}

bool SupervisorLink::has_room_for_hold(Waker asker) {
  if (open_holds_ >= max_held_requests) waiting_to_call_.insert(asker);
  return open_holds_ < max_held_requests;
}

uint64_t SupervisorLink::begin_hold(HeldRequest held_request) {
  held_request.id = ++last_call_;
  calls_[last_call_] = {.is_hold = true};
  ++open_holds_;
  call_messages_.emplace_back(std::move(held_request));
  watch_.owner.wake();
  return last_call_;
}

void SupervisorLink::end_hold(uint64_t id) {
  call_messages_.emplace_back(HeldRequestEnded{id});
  watch_.owner.wake();
  calls_.at(id).has_ended = true;
  close_call_if_over(id);
}

void SupervisorLink::close_call_if_over(uint64_t id) {
  if (const OpenCall& call = calls_.at(id); !call.has_ended || !call.decision) return;
  if (calls_.extract(id).mapped().is_hold) --open_holds_;
  for (const Waker& waker : std::exchange(waiting_to_call_, {})) waker.wake();
}

Result<os::Fd> SupervisorLink::take_inner_socket(Waker asker) {
  if (inner_sockets_.empty()) {
    const HostReply* answer = ask({.kind = HostQuery::Kind::inner_sockets})->get(asker);
    if (answer != nullptr && answer->error) return Failure(*answer->error);
    return os::Fd();
  }
  os::Fd socket = std::move(inner_sockets_.back());
  inner_sockets_.pop_back();
  return socket;
}

Result<bool> SupervisorLink::receive() {
  while (watch_.readable && has_message(watch_.fd())) {
    std::vector<os::Fd> descriptors;
    ToGateway message = TRY(channel_.receive<ToGateway>(&descriptors));
    if (std::holds_alternative<Finish>(message)) return false;
    if (auto* answer = std::get_if<HostReply>(&message)) {
      --unanswered_;
      for (os::Fd& socket : descriptors) inner_sockets_.push_back(std::move(socket));
      const PromisePtr promise = promises_.at(answer->question);
      promise->keep(std::move(*answer), os::Clock::now());
    } else if (const auto* decision = std::get_if<Decision>(&message)) {
      OpenCall& call = calls_.at(decision->id);
      call.decision = *decision;
      call.asker.wake();
      close_call_if_over(decision->id);
    } else if (const auto* restrictions = std::get_if<Restrictions>(&message)) {
      on_restrictions(*restrictions);
      turns_until_applied_ = turns_to_restrict;
    } else if (auto* rule = std::get_if<AllowRule>(&message)) {
      on_approved(std::move(*rule));
      turns_until_applied_ = 1;
    } else if (std::holds_alternative<Listen>(message)) {
      on_listener(std::move(descriptors.at(0)));
    } else {
      last_recorded_ = unrecorded_.front();
      unrecorded_.pop_front();
      for (const Waker& waker : std::exchange(waiting_, {})) waker.wake();
    }
  }
  watch_.readable = false;
  return true;
}

Result<> SupervisorLink::send(Actor& pump) {
  for (; !unasked_.empty() && unanswered_ < max_queries; ++unanswered_) {
    TRY(channel_.send<FromGateway>(unasked_.front()));
    unasked_.pop_front();
  }
  TRY(send_calls());
  if (turns_until_applied_ > 0) {
    if (--turns_until_applied_ == 0) TRY(channel_.send<FromGateway>(Applied{}));
    pump.waker().wake();
  }
  if (has_traffic() && !traffic_due_) traffic_due_ = pump.now() + traffic_interval;
  if (download.use().exceeded || upload.use().exceeded) traffic_due_ = Time();
  const os::Deadline due = records_.empty() ? traffic_due_ : os::earlier(traffic_due_, due_);
  if (!due || !unrecorded_.empty()) return {};
  if (pump.now() >= *due) return send_report();
  pump.wake_at(*due);
  return {};
}

Result<> SupervisorLink::send_calls() {
  for (; !call_messages_.empty(); call_messages_.pop_front()) {
    TRY(channel_.send<FromGateway>(call_messages_.front()));
  }
  return {};
}

bool SupervisorLink::has_traffic() const {
  return download.use() != Quota::Use() || upload.use() != Quota::Use();
}

Result<> SupervisorLink::send_report() {
  TrafficReport report{.download = download.take_use(), .upload = upload.take_use()};
  traffic_due_.reset();
  for (; !records_.empty() && report.records.size() < max_report_size; ++last_sent_) {
    report.records.push_back(std::move(records_.front()));
    records_.pop_front();
  }
  unrecorded_.push_back(last_sent_);
  return channel_.send<FromGateway>(std::move(report));
}

Result<> SupervisorLink::finish() {
  TRY(send_calls());
  while (!records_.empty() || has_traffic()) TRY(send_report());
  return {};
}

}  // namespace mayfly::gateway
