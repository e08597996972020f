#include "os/socket.h"
#include "task/admission/features.h"
#include "task/fakes.h"

namespace mayfly::task {
namespace {

using ::testing::ElementsAre;

struct Services : ::testing::Test, FakeTask {
  // Slow work asks until its handler is due, which is a matter of real time.
  static Result<> work_until_interrupted() {
    const os::Deadline due = os::next_interrupt_check({});
    while (os::next_interrupt_check({}) == due) TRY(os::check_for_interrupts());
    return {};
  }
};

TEST_F(Services, AnOrderIsAnsweredDuringSlowWorkAndOtherRequestsAfterIt) {
  const os::Fd checkpoint = send(control_request::TakeCheckpoint());
  {
    const os::InterruptHandler interrupts = task.control.interrupt_slow_work(Duration());
    const os::Fd pause = order("pause");
    must(work_until_interrupted());
    EXPECT_EQ(answer_to(pause), "ok");
    EXPECT_EQ(must(store.find(record.id)).state(), State::paused);
    EXPECT_EQ(answer_to(checkpoint), "waiting");
  }
  must(task.loop.wait_for(-1, {}));
  EXPECT_EQ(answer_to(checkpoint), "ok");
  EXPECT_EQ(must(store.checkpoints(record.id)).size(), 1U);
}

TEST_F(Services, OnlyAPersonsStopGivesUpSlowWorkAndOnlyAfterItsTimeout) {
  const os::InterruptHandler interrupts = task.control.interrupt_slow_work(1s);
  const auto work_after = [&](Duration delay) {
    must(clock.wait({}, clock.now() + delay));
    return work_until_interrupted();
  };
  task.budgets.exhaust(Budget::time);
  must(work_after(0s));
  must(work_after(5s));
  const os::Fd stop = order("stop");
  must(work_after(0s));
  EXPECT_EQ(answer_to(stop), "ok");
  must(work_after(999ms));
  EXPECT_TRUE(was_given_up(error_of(work_after(1ms))));
  EXPECT_EQ(task.stop.reason().code, "budget.time");
}

TEST_F(Services, AnUnknownRequestIsRefusedAndTheTaskGoesOn) {
  const os::Fd unknown = must(
      place_call(os::socket_path(task.context.folder.fd(), store::layout::control_socket), "\xff"));
  EXPECT_EQ(answer_to(serve(control_request::ReadOrders())), "ok");
  EXPECT_EQ(answer_to(unknown), "usage");
  EXPECT_FALSE(task.stop.is_requested());
}

TEST_F(Services, NothingBeginsWhilePausedEvenIfTheThawIsNotAnnounced) {
  order("pause");
  clock.after(2500ms,
              [&] { must(store::set_order(task.context.folder, store::Order::pause, false)); });
  must(task.control.begin_acting());
  EXPECT_GE(clock.elapsed(), 2500ms);
  EXPECT_EQ(record.state(), State::preparing);
  EXPECT_EQ(journaled(EventType::operator_thaw), 1);
}

TEST_F(Services, AQueuedExecIsAnsweredWhenTheTaskStops) {
  const os::Fd exec = serve(control_request::Exec());
  EXPECT_EQ(answer_to(exec), "waiting");
  serve(control_request::Stop{"operator", "enough"});
  EXPECT_EQ(answer_to(exec), "task.ended");
  EXPECT_EQ(answer_to(serve(control_request::Exec())), "task.ended");
}

TEST_F(Services, AQueuedExecIsAnsweredWhenTheTaskEnds) {
  const os::Fd exec = serve(control_request::Exec());
  record.verdict = {State::error, Reason{"setup.failed", "the set-up failed"}};
  task.exec_queue.close();
  EXPECT_EQ(answer_to(exec), "task.ended");
}

TEST_F(Services, TheExecQueueHasALimit) {
  std::array<os::Fd, 64> calls;
  for (os::Fd& call : calls) call = serve(control_request::Exec());
  EXPECT_EQ(answer_to(calls.back()), "waiting");
  EXPECT_EQ(answer_to(serve(control_request::Exec())), "exec.too_many");
}

// A program that ignores SIGTERM, with the approvals open.
struct Runs : Services {
  Runs() { task.approvals.open({}, runner, stopwatch); }

  RunResult run() {
    const EventLoop::Scope scope(task.loop, {&task.approvals});
    must(runner.run({}));
    return must(runner.drain([] { return false; }));
  }

  Result<std::string> ask(std::string digest) {
    return task.approvals.request({.digest = std::move(digest)}, [this](const Result<>& outcome) {
      outcomes.push_back(outcome ? "ok" : outcome.error().code_name());
      return Result<>();
    });
  }

  FakeSandbox workbench{clock, pool.trace, "", {.output = "hello", .ignores_signals = true}};
  bool has_room = true;
  RunConfig config{.time_limit = 10s,
                   .on_output = [this](Stream /*stream*/, std::string_view /*bytes*/) {
                     return Result<bool>(has_room);
                   }};
  Stopwatch stopwatch{clock};
  ProgramRunner runner{task.loop, workbench, config, stopwatch};
  Strings outcomes;
};

TEST_F(Runs, AtTheTimeLimitAProgramIsAskedToEndAndThenDestroyed) {
  const RunResult result = run();
  EXPECT_EQ(result.cause, RunResult::Cause::deadline);
  EXPECT_FALSE(result.status);
  EXPECT_THAT(pool.trace, ElementsAre("10000 TERM", "12000 destroy"));
}

TEST_F(Runs, AGracePeriodCanOnlyGetShorter) {
  clock.after(1s, [&] { runner.stop_after(8s); });
  clock.after(2s, [&] { runner.stop_after(3s); });
  clock.after(3s, [&] { runner.stop_after(60s); });
  EXPECT_EQ(run().cause, RunResult::Cause::stop);
  EXPECT_THAT(pool.trace, ElementsAre("5000 TERM", "7000 destroy"));
}

TEST_F(Runs, ASecondSignalDoesNotWait) {
  for (const Duration time : {1000ms, 1500ms}) clock.after(time, [&] { runner.on_signal(SIGINT); });
  EXPECT_EQ(run().cause, RunResult::Cause::signal);
  EXPECT_THAT(pool.trace, ElementsAre("1000 INT", "1500 destroy"));
}

TEST_F(Runs, TooMuchOutputEndsAProgramAtOnce) {
  has_room = false;
  EXPECT_EQ(run().cause, RunResult::Cause::output);
  EXPECT_THAT(pool.trace, ElementsAre("0 destroy"));
}

TEST_F(Runs, WaitingForAPersonIsNotCharged) {
  const std::string id = must(ask("a"));
  clock.after(60s, [&] { must(task.approvals.decide(id, {Ruling::approved, "", "me"})); });
  run();
  EXPECT_EQ(pool.trace.at(0), "70000 TERM");
  EXPECT_THAT(outcomes, ElementsAre("ok"));
  EXPECT_EQ(must(store.checkpoints(record.id)).at(0).cause, CheckpointCause::approval);
}

TEST_F(Runs, UnansweredRequestsGainOneTimeoutInAll) {
  must(ask("a"));
  clock.after(40min, [&] {
    record.requests.at(0).expires = 1;  // Expiry goes by the calendar.
    must(ask("b"));
  });
  run();
  EXPECT_EQ(pool.trace.at(0), "3610000 TERM");
  must(task.approvals.close());
  EXPECT_THAT(outcomes, ElementsAre("approval.expired", "approval.withdrawn"));
}

TEST_F(Runs, APersonIsNotAskedTheSameThingOverAndOver) {
  for (int times = 0; times < 3; ++times) {
    const std::string id = must(ask("a"));
    EXPECT_EQ(error_of(ask("a")).code, ErrorCode::approval_waiting);
    EXPECT_EQ(answer_to(serve(control_request::Decide{id, {Ruling::denied, "", "me"}})), "ok");
  }
  EXPECT_EQ(error_of(ask("a")).code, ErrorCode::approval_too_many);
  EXPECT_TRUE(ask("b"));
}

TEST(Features, ASpecIsRefusedOnlyForWhatItUsesAndTheBackEndLacks) {
  const Support support{{.message = "a fake"}, {{Feature::ports, "Do without."}}};
  Spec spec{.environment = {.mounts = {"/data"}}};
  EXPECT_TRUE(require_support(support, spec));
  spec.network.publish = {8080};
  const Error error = error_of(require_support(support, spec));
  EXPECT_EQ(error.message, "a fake cannot have forwarded or published ports");
  EXPECT_EQ(error.hint, "Do without.");
}

}  // namespace
}  // namespace mayfly::task
