// What the unit tests share.

#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include "os/path.h"
#include "os/process.h"
#include "os/tree.h"

namespace mayfly {

// GoogleTest finds this by its name.
inline void PrintTo(ErrorCode code, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << to_name(code);
}

// The value of a Result that has to succeed. GoogleTest reports the exception as a failure.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().code_name() + ": " + result.error().message);
  return detail::unwrap(std::move(result));
}

// The error of a Result that has to fail.
template <class T>
Error error_of(const Result<T>& result) {
  if (result) throw std::runtime_error("succeeded, and was expected to fail");
  return result.error();
}

inline os::TemporaryDir scratch_dir() {
  return must(os::TemporaryDir::create(must(os::Dir::open(::testing::TempDir())), "mayfly-test-"));
}

// Runs a shell script in `dir`, with no configuration of the user's, and returns its output.
inline std::string shell(const os::Dir& dir, const std::string& script,
                         std::string_view input = {}) {
  const os::Command command{.program = "/bin/sh",
                            .arguments = {"sh", "-ec", script},
                            .environment = {{"PATH", "/usr/bin:/bin"},
                                            {"HOME", dir.path()},
                                            {"GIT_CONFIG_NOSYSTEM", "1"},
                                            {"GIT_AUTHOR_NAME", "Test"},
                                            {"GIT_COMMITTER_NAME", "Test"},
                                            {"EMAIL", "test@example.com"}},
                            .directory = dir.path()};
  const os::Output output = must(must(os::AsyncCommand::start(command, input)).finish(1U << 26U));
  if (!output.status.ok()) throw std::runtime_error(script + ": " + output.err);
  return output.out;
}

}  // namespace mayfly
