#include "cli/verb.h"

namespace mayfly::cli {

Exit exit_for(State state) {
  switch (state) {
    case State::rejected:
    case State::failed: return Exit::fault;
    case State::blocked:
    case State::stopped:
    case State::interrupted: return Exit::needs_person;
    case State::error: return Exit::error;
    default: return Exit::success;
  }
}

Exit exit_for(const Error& error) {
  switch (error.kind) {
    case Error::Kind::refusal: return Exit::refused;
    case Error::Kind::fault: return Exit::fault;
    case Error::Kind::undecided: return Exit::needs_person;
    default: return Exit::error;
  }
}

Parameter task_parameter() {
  return {Parameter::Kind::positional, "ID", "", "The task's id, a prefix of its id, or its name"};
}

}  // namespace mayfly::cli
