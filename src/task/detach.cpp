// run_detached, declared in run.h.

#include <unistd.h>

#include <cstdlib>
#include <variant>

#include "model/json.h"
#include "os/channel.h"
#include "task/run.h"

namespace mayfly::task {
namespace {

// From the new supervisor to its parent: the record as JSON, or why there is no task.
using News = std::variant<std::string, Error>;

// Whoever reads the parent's output waits until every copy of its descriptors is closed.
Result<> let_go_of_the_caller(int kept) {
  TRY(checked(::setsid(), "start a session"));
  TRY(checked(::chdir("/"), "leave the current folder"));
  ::close_range(3, static_cast<unsigned>(kept - 1), 0);
  ::close_range(static_cast<unsigned>(kept + 1), ~0U, 0);
  const os::Fd null = TRY(os::own(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  for (int fd = 0; fd < 3; ++fd) TRY(checked(::dup2(null.get(), fd), "redirect a stream"));
  return {};
}

Result<> supervise_detached(os::Channel& parent, const Host& host, const Proposal& proposal,
                            const workspace::Oid& start, const Console& console) {
  TRY(let_go_of_the_caller(parent.fd()));
  store::Store store = TRY(store::Store::open(host.store));
  RunOptions options{.console = console};
  options.workbench.emplace(sandbox::Workbench::launch());
  options.on_created = [&](const TaskRecord& record) {
    (void)parent.send<News>(record_json(record));  // The task goes on even if the parent has gone.
  };
  TRY(run(host, store, proposal, start, std::move(options)));
  return {};
}

}  // namespace

Result<TaskRecord> run_detached(const Host& host, const Proposal& proposal,
                                const workspace::Oid& start, const Console& console) {
  os::FdPair sockets = TRY(os::make_socket_pair());
  if (TRY(checked(::fork(), "start a supervisor")) == 0) {
    os::Channel parent(std::move(sockets.second));
    const Result<> done = supervise_detached(parent, host, proposal, start, console);
    if (!done) (void)parent.send<News>(done.error());
    std::_Exit(done ? 0 : 1);
  }
  sockets.second.reset();
  News news = TRY(os::Channel(std::move(sockets.first)).receive<News>());
  if (Error* error = std::get_if<Error>(&news)) return Failure(std::move(*error));
  return parse_record(std::get<std::string>(news));
}

}  // namespace mayfly::task
