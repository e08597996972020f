#include "os/process.h"

#include <unistd.h>

#include <csignal>

#include "os/signals.h"
#include "support/testing.h"

namespace mayfly::os {
namespace {

Command script(const std::string& text) {
  return {.program = "/bin/sh", .arguments = {"sh", "-c", text}};
}

Output output_of(const Command& command, std::string_view input = {}) {
  return must(must(AsyncCommand::start(command, input)).finish(10'000'000));
}

TEST(Process, CollectsBothStreamsAndTheStatus) {
  const Output output = output_of(script("cat; echo problem >&2; exit 3"), "input");
  EXPECT_EQ(output.out, "input");
  EXPECT_EQ(output.err, "problem\n");
  EXPECT_EQ(std::pair(output.status.code, output.status.signal), std::pair(3, 0));
}

TEST(Process, ASignalIsToldFromAnExit) {
  const ExitStatus status = output_of(script("kill -TERM $$")).status;
  EXPECT_EQ(std::pair(status.code, status.signal), std::pair(128 + SIGTERM, SIGTERM));
}

TEST(Process, MuchInputAndOutputDoNotDeadlock) {
  const std::string text(2'000'000, 'x');
  const Output output = output_of(script("tee /dev/stderr"), text);
  EXPECT_TRUE(output.out == text);
  EXPECT_LT(output.err.size(), text.size());
}

TEST(Process, GetsOnlyTheListedVariablesAndItsDirectory) {
  EXPECT_EQ(
      output_of({.program = "/usr/bin/env", .arguments = {"env"}, .environment = {{"A", "1"}}}).out,
      "A=1\n");
  Command command = script("pwd");
  command.directory = "/usr";
  EXPECT_EQ(output_of(command).out, "/usr\n");
}

TEST(Process, GetsOnlyTheListedDescriptors) {
  const Fd passed = must(memory_file("passed\n"));
  const Fd inheritable(::dup(passed.get()));
  FdPair pipe = must(make_pipe());
  Command command = script("cat <&3; ls /proc/$$/fd; true");
  command.descriptors = {-1, pipe.second.get(), -1, passed.get()};
  const Child child = must(spawn(command));
  pipe.second.reset();
  EXPECT_EQ(must(read_all(pipe.first.get(), 100, "the pipe")), "passed\n0\n1\n2\n3\n");
}

TEST(Process, AFailureToStartIsAnError) {
  const Error absent = error_of(spawn({.program = "/absent", .arguments = {"absent"}}));
  EXPECT_EQ(std::pair(absent.code, absent.system_error),
            std::pair(ErrorCode::process_exec, ENOENT));

  Command command = script("true");
  command.before_exec = [] {
    errno = EPERM;
    return false;
  };
  EXPECT_EQ(error_of(spawn(command)).system_error, EPERM);
}

TEST(Process, LimitsEndTheCommand) {
  EXPECT_EQ(error_of(must(AsyncCommand::start(script("exec yes"))).finish(1000)).code,
            ErrorCode::too_large);
  AsyncCommand endless = must(AsyncCommand::start(script("exec sleep 300")));
  EXPECT_EQ(error_of(endless.finish(1000, Clock::now() + Duration(20))).code,
            ErrorCode::process_timeout);
}

TEST(Process, AJobEndsWithItsProcessThoughItsOutputIsHeldOpen) {
  const FdPair gate = must(make_pipe());
  Command command = script("exec 3<&0; cat <&3 & echo done");
  command.descriptors = {gate.first.get()};
  EXPECT_EQ(output_of(command).out, "done\n");
}

TEST(Process, ADroppedChildIsKilledAndReaped) {
  pid_t pid = 0;
  {
    const Child child = must(spawn(script("exec sleep 300")));
    pid = child.pid();
    EXPECT_EQ(::kill(pid, 0), 0);
  }
  EXPECT_EQ(::kill(pid, 0), -1);
}

TEST(Signals, AreReadInTurnAndNotBlockedInChildren) {
  const Signals signals = must(Signals::watch({SIGUSR2}));
  EXPECT_EQ(signals.next(), std::nullopt);
  ASSERT_EQ(::raise(SIGUSR2), 0);
  EXPECT_EQ(signals.next(), SIGUSR2);
  EXPECT_EQ(signals.next(), std::nullopt);

  const Command grep{.program = "/bin/grep", .arguments = {"grep", "SigBlk", "/proc/self/status"}};
  EXPECT_EQ(output_of(grep).out, "SigBlk:\t0000000000000000\n");
}

}  // namespace
}  // namespace mayfly::os
