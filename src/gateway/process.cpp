#include "gateway/process.h"

#include <unistd.h>

#include <csignal>

#include "gateway/confine.h"
#include "gateway/listeners.h"

namespace mayfly::gateway {
namespace {

Result<> serve(os::Channel& channel) {
  (void)::signal(SIGPIPE, SIG_IGN);  // splice has no flag against it.
  std::vector<os::Fd> sockets;
  const auto config = TRY(channel.receive<Config>(&sockets));
  const std::unique_ptr<EventLoop> loop = TRY(EventLoop::create());
  os::Fd channel_copy = TRY(os::duplicate(channel.fd()));
  TRY(confine(config.run_as));

  SupervisorLink supervisor(*loop, channel, std::move(channel_copy));
  Context context(config, *loop, supervisor);
  context.dial_context.clear = [&](const HostQuery& question) { return supervisor.ask(question); };
  for (size_t index = 0; index < config.known_values.size(); ++index) {
    for (const std::string& value : config.known_values[index]) {
      context.patterns.add_secret(config.secrets[index], value);
    }
  }
  start_listeners(context, std::move(sockets));
  Result<> ran = loop->run();
  loop->clear();
  TRY(supervisor.finish());
  return ran;
}

}  // namespace

void gateway_main() {
  os::Channel channel{os::Fd(channel_fd)};
  const Result<> served = serve(channel);
  if (!served) (void)channel.send<FromGateway>(served.error());
  ::_exit(served ? 0 : 1);  // What exit() runs may need calls that the filter refuses.
}

}  // namespace mayfly::gateway
