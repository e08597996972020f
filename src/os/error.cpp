#include "os/error.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

namespace mayfly {
namespace {

const char* remedy_for(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT: return "Free some disk space; `mayfly gc` removes what Mayfly no longer needs.";
    case EMFILE: return "Raise the limit on open files (`ulimit -n`).";
    case EACCES:
    case EROFS: return "Check the owner and mode of that path and of the folders above it.";
    default: return "";
  }
}

}  // namespace

Failure fail(std::string code, std::string message, std::string hint) {
  return Failure(Error{Error::Kind::host, std::move(code), std::move(message), std::move(hint)});
}

Failure refuse(std::string code, std::string message, std::string hint) {
  return Failure(Error{Error::Kind::refusal, std::move(code), std::move(message), std::move(hint)});
}

Failure fail_errno(std::string_view operation, std::string_view subject) {
  const int error = errno;
  return Failure(
      Error{.code = "system",
            .message = fmt::format("cannot {}{}{}: {}", operation, subject.empty() ? "" : " ",
                                   subject, std::strerror(error)),
            .hint = remedy_for(error),
            .system_error = error});
}

}  // namespace mayfly
