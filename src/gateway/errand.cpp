#include "gateway/errand.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "gateway/secret_source.h"
#include "os/socket.h"

namespace mayfly::gateway {
namespace {

constexpr unsigned seconds_allowed = 180;
constexpr Duration address_lifetime = std::chrono::seconds(30);
constexpr Duration failure_lifetime = std::chrono::seconds(2);
constexpr size_t max_addresses = 16;
constexpr size_t sockets_at_once = 32;

Result<Answer> look_up(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), nullptr, &wanted, &found); error != 0) {
    return fail("gateway.lookup",
                fmt::format("cannot look up {}: {}", name, ::gai_strerror(error)));
  }
  Answer answer{.lifetime = address_lifetime};
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    os::SocketAddress address;
    std::memcpy(&address.storage, one->ai_addr, one->ai_addrlen);
    if (answer.values.size() < max_addresses) answer.values.push_back(address.address());
  }
  ::freeaddrinfo(found);
  return answer;
}

// The workbench's user namespace belongs to this user, who may therefore enter it.
Result<> enter_network_of(const os::Fd& sample) {
  const os::Fd network = TRY(os::own(::ioctl(sample.get(), SIOCGSKNS), "find the task's network"));
  const os::Fd owner =
      TRY(os::own(::ioctl(network.get(), NS_GET_USERNS), "find the task's network"));
  TRY(checked(::setns(owner.get(), CLONE_NEWUSER), "enter the task's user namespace"));
  TRY(checked(::setns(network.get(), CLONE_NEWNET), "enter the task's network"));
  return {};
}

Result<Answer> make_listener(const os::Fd& sample, const std::string& where,
                             std::vector<os::Fd>& made) {
  const Endpoint endpoint = TRY(parse_endpoint(where));
  TRY(enter_network_of(sample));
  made.push_back(TRY(os::bind_socket(SOCK_STREAM, endpoint.host, endpoint.port)));
  return Answer{};
}

Result<Answer> make_inner_sockets(const os::Fd& sample, std::vector<os::Fd>& made) {
  TRY(enter_network_of(sample));
  const int family = os::make_socket(AF_INET6, SOCK_STREAM) ? AF_INET6 : AF_INET;
  while (made.size() < sockets_at_once) made.push_back(TRY(os::make_socket(family, SOCK_STREAM)));
  return Answer{};
}

Result<Answer> run(const Errand& errand, const os::Environment& environment,
                   const std::vector<os::Fd>& given, std::vector<os::Fd>& made) {
  switch (errand.question.kind) {
    case Question::Kind::addresses: return look_up(errand.question.subject);
    case Question::Kind::inner_sockets: return make_inner_sockets(given.at(0), made);
    case Question::Kind::listener: return make_listener(given.at(0), errand.question.subject, made);
    case Question::Kind::clearance:
    case Question::Kind::secret: break;
  }
  const Fetched fetched =
      TRY(fetch_secret(errand.secret, {environment, errand.trust, errand.proxies, addresses_of}));
  return Answer{.values = {fetched.value}, .lifetime = fetched.lifetime};
}

}  // namespace

Answer addresses_of(const std::string& name) {
  const Result<Answer> answer = look_up(name);
  return answer ? *answer : Answer{.error = answer.error()};
}

Result<Helper> Helper::start(std::string_view argument, const os::Environment& environment,
                             bool keeps_terminal) {
  os::FdPair ends = TRY(os::make_socket_pair());
  os::Command command{.program = "/proc/self/exe",
                      .arguments = {"mayfly", std::string(argument)},
                      .environment = environment,
                      .descriptors = {-1, -1, -1, ends.second.get()}};
  if (!keeps_terminal) command.before_exec = [] { return ::setsid() >= 0; };
  os::Child process = TRY(os::spawn(command));
  Helper helper{std::move(process), os::Channel(std::move(ends.first))};
  helper.wait_as_usual();
  return helper;
}

bool Helper::wait_until(os::Clock::time_point deadline) const {
  const int left = os::milliseconds_until(deadline);
  const int wait = std::max(left, 1);  // Zero would be no limit.
  const timeval limit{.tv_sec = wait / 1000, .tv_usec = suseconds_t{wait % 1000} * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(channel.fd(), SOL_SOCKET, option, &limit, sizeof limit);
  }
  return left > 0;
}

// A helper that stops in the middle of a message must not hold the supervisor up for good.
void Helper::wait_as_usual() const {
  wait_until(os::Clock::now() + std::chrono::seconds(20));
}

int errand_main(const os::Environment& environment) {
  ::alarm(seconds_allowed);
  os::Channel channel{os::Fd(channel_fd)};
  std::vector<os::Fd> given;
  const Result<Errand> errand = channel.receive<Errand>(&given);
  if (!errand) return 2;
  std::vector<os::Fd> made;
  Result<Answer> answer = run(*errand, environment, given, made);
  if (!answer) answer = Answer{.lifetime = failure_lifetime, .error = answer.error()};
  return channel.send<Answer>(*answer, numbers_of(made)) ? 0 : 1;
}

}  // namespace mayfly::gateway
