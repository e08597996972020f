// The one result type. Nothing in Mayfly throws across a function boundary: a failure is a value
// that says what went wrong and what the user can do about it.

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <tl/expected.hpp>

#include "os/error_code.h"

namespace mayfly {

struct Error {
  // Decides the exit status.
  enum class Kind {
    host,       // Mayfly or the machine failed.
    refusal,    // The request is wrong or not permitted; nothing was done.
    fault,      // A verification found something.
    undecided,  // Nothing was done, and a person has to choose how to go on.
  };

  Kind kind = Kind::host;
  ErrorCode code = ErrorCode::unknown;
  std::string message;  // The cause.
  std::string hint;     // The remedy; may be empty.
  int system_error = 0;
  std::string unknown_name;  // The name under which an unknown code arrived. It is only shown.

  // The code as users and other processes see it: "spec.unknown_key".
  std::string code_name() const;
  void set_code_by_name(std::string_view name);

  // The code travels by name, so that adding one changes no format.
  template <class Visitor>
  void fields(Visitor& visit) {
    std::string name = code_name();
    visit(kind, name, message, hint, system_error);
    if constexpr (Visitor::is_reader) set_code_by_name(name);
  }
};

constexpr auto names_of(Error::Kind) {
  return std::to_array<std::string_view>({"host", "refusal", "fault", "undecided"});
}

template <class T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

using Failure = tl::unexpected<Error>;

Failure fail(ErrorCode code, std::string message, std::string hint = {});
Failure refuse(ErrorCode code, std::string message, std::string hint = {});

// For a code that arrives as text: from another process, or from a record's Reason.
Failure fail_named(std::string_view name, std::string message, std::string hint = {});
Failure refuse_named(std::string_view name, std::string message, std::string hint = {});

// "cannot <operation> <subject>: <what errno says>".
Failure fail_errno(std::string_view operation, std::string_view subject = {});

// Passes a system call's result on, or turns a negative one into fail_errno.
template <class T>
Result<T> checked(T returned, std::string_view operation, std::string_view subject = {}) {
  if (returned < 0) return fail_errno(operation, subject);
  return returned;
}

namespace detail {
template <class T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}
}  // namespace detail

}  // namespace mayfly

// Yields a Result's value, or returns its error from the enclosing function. Use at most one in an
// expression, and none inside a braced initialiser: GCC leaks the members built before it.
#define TRY(...) MAYFLY_TRY(MAYFLY_NUMBERED(tried, __COUNTER__), __VA_ARGS__)

#define MAYFLY_PASTE(name, number) name##number
#define MAYFLY_NUMBERED(name, number) MAYFLY_PASTE(name, number)
// NOLINTBEGIN(bugprone-macro-parentheses): `result` is a name that the macro declares.
#define MAYFLY_TRY(result, ...)                                       \
  __extension__({                                                     \
    auto result = (__VA_ARGS__);                                      \
    if (!result) return ::mayfly::Failure(std::move(result.error())); \
    ::mayfly::detail::unwrap(std::move(result));                      \
  })
// NOLINTEND(bugprone-macro-parentheses)
