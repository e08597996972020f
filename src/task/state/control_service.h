// What reaches a supervisor from outside, in every phase: signals, the control socket, and a
// person's orders (store/orders.h). It passes each on to the services that are in the loop at the
// time.

#pragma once

#include <deque>

#include "os/interrupts.h"
#include "os/signals.h"
#include "task/runner/event_loop.h"
#include "task/runner/stop_controller.h"
#include "task/state/context.h"
#include "task/state/recorder.h"

namespace mayfly::task {

class ControlService final : public Service {
 public:
  ControlService(const TaskContext& context, Recorder& recorder, StopController& stop,
                 EventLoop& loop);

  Result<> listen();

  // Until this is called a signal simply ends Mayfly.
  Result<> catch_signals();

  // Hangs up on everybody.
  void close();

  // Acts on what has come, without waiting.
  Result<> poll();

  // Reads the orders, has them hold, and then journals what is new.
  Result<> read_orders();

  // Waits while the task is paused. The caller may then run a program, or deliver, while it keeps
  // the returned lock, unless the StopController forbids it.
  Result<os::Dir> begin_acting();

  // While the task is paused, this is the state that it goes back to.
  void set_state(State state) {
    (state_before_pause_ ? *state_before_pause_ : recorder_.record().verdict.state) = state;
  }

  // For as long as the result lives, orders and signals are obeyed in the middle of slow work, and
  // other requests wait. With a `timeout`, the work fails that long after a person's stop.
  os::InterruptHandler interrupt_slow_work(std::optional<Duration> timeout = {});

  Result<> update() override;
  os::Deadline next_update() const override;
  void watch(std::vector<pollfd>& watched) override;
  Result<> on_ready(std::span<const pollfd> watched) override;
  Result<bool> on_request(const ControlRequest& request, PendingCall& call) override;

 private:
  Result<> receive();
  Result<> serve(bool only_urgent);
  Result<> dispatch(const ControlRequest& request, PendingCall& call);
  void follow_pause(std::vector<Event>& events);

  const TaskContext& context_;
  Recorder& recorder_;
  StopController& stop_;
  EventLoop& loop_;
  std::optional<os::Signals> signals_;
  std::optional<RpcServer> server_;
  std::deque<std::pair<ControlRequest, PendingCall>> received_;
  std::optional<State> state_before_pause_;
  Result<> failure_;  // From the middle of slow work, whose caller may pass over it.
};

// Whether slow work ended because of interrupt_slow_work()'s timeout.
bool was_given_up(const Error& error);

}  // namespace mayfly::task
