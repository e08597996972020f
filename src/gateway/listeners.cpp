#include "gateway/listeners.h"

#include <array>

#include "gateway/dns.h"
#include "gateway/inbound.h"
#include "gateway/io/byte_reader.h"
#include "os/socket.h"

namespace mayfly::gateway {
namespace {

constexpr int turns_in_a_step = 32;
constexpr Duration pause_when_full{50};
constexpr size_t max_taken_at_end = 1000;
constexpr size_t max_packet_size = 1500;

class Listener : public Actor {
 public:
  Listener(Context& context, os::Fd socket)
      : Actor(context.loop), context_(context), watch_(context.loop, std::move(socket), waker()) {
    watch_.readable = true;
  }

  StepResult step() final {
    if (!context_.supervisor.keeps_up(waker())) return StepResult::wait;
    for (int turn = 0; turn < turns_in_a_step && watch_.readable; ++turn) {
      if (take_one(context_, watch_.fd())) continue;
      if (errno == EAGAIN) {
        watch_.readable = false;
      } else {
        wake_at(now() + pause_when_full);
      }
      return StepResult::wait;
    }
    if (watch_.readable) waker().wake();
    return StepResult::wait;
  }

 protected:
  void take_waiting(bool (*take)(Context& context, int socket)) {
    size_t taken = 0;
    while (taken < max_taken_at_end && take(context_, watch_.fd())) ++taken;
  }

 private:
  // False with errno set.
  virtual bool take_one(Context& context, int socket) = 0;

  Context& context_;
  FdWatch watch_;
};

class Acceptor final : public Listener {
 public:
  Acceptor(Context& context, os::Fd socket, std::optional<uint16_t> published)
      : Listener(context, std::move(socket)), published_(published) {}

 private:
  bool take_one(Context& context, int socket) override {
    errno = EMFILE;
    if (context.loop.watches() >= max_sockets) return false;
    os::Fd connection(::accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection) return false;
    if (published_) {
      receive_from_host(context, std::move(connection), *published_);
    } else {
      receive_from_task(context, std::move(connection));
    }
    return true;
  }

  std::optional<uint16_t> published_;
};

class NameServer final : public Listener {
 public:
  using Listener::Listener;

 private:
  bool take_one(Context& context, int socket) override {
    std::array<char, max_packet_size> packet;
    os::SocketAddress peer;
    const ssize_t size =
        ::recvfrom(socket, packet.data(), packet.size(), 0, peer.get(), &peer.size);
    if (size < 0) return false;
    const auto query = parse_dns_query({packet.data(), static_cast<size_t>(size)});
    if (!query) return true;
    const bool is_cut = context.restrictions.cut && query->name != "localhost";
    const auto address = is_cut ? std::nullopt : context.names.address_of(query->name);
    // One look-up asks for several types, and should count once.
    if (!address && !query->name.empty() && !is_companion_type(query->type)) {
      context.supervisor.record(denial_of({query->name}, is_cut ? Denial::cut : Denial::host));
    }
    const std::string reply = dns_reply(*query, address);
    ::sendto(socket, reply.data(), reply.size(), 0, peer.get(), peer.size);
    return true;
  }
};

// Reads the resets with which the kernel answers a connection to a port that nobody listens on.
class RefusalReader final : public Listener {
 public:
  using Listener::Listener;

  // The task does not wait for the gateway here, so it may have ended before these were read.
  ~RefusalReader() override { take_waiting(read_refusal); }

 private:
  bool take_one(Context& context, int socket) override { return read_refusal(context, socket); }

  static bool read_refusal(Context& context, int socket) {
    std::array<char, max_packet_size> packet;
    os::SocketAddress source;
    const ssize_t size =
        ::recvfrom(socket, packet.data(), packet.size(), 0, source.get(), &source.size);
    if (size < 0) return false;
    ByteReader header({packet.data(), static_cast<size_t>(size)});
    // Only a raw socket of IPv4 gives the IP header too.
    if (source.storage.ss_family == AF_INET) header.bytes(((header.number(1) & 0x0fU) * 4) - 1);
    const auto port = static_cast<uint16_t>(header.number(2));
    if (header.ok()) {
      report_closed_port(context, context.names.destination_of(source.address(), port));
    }
    return true;
  }
};

}  // namespace

void start_listeners(Context& context, std::vector<os::Fd> sockets) {
  context.supervisor.on_listener = [&context](os::Fd socket) {
    context.loop.start<Acceptor>(context, std::move(socket), std::nullopt);
  };
  const std::vector<uint16_t>& published = context.config.network.publish;
  const size_t inner = sockets.size() - published.size();
  for (size_t index = 0; index < published.size(); ++index) {
    context.loop.start<Acceptor>(context, std::move(sockets[inner + index]), published[index]);
  }
  sockets.resize(inner);
  for (os::Fd& socket : sockets) {
    int type = 0;
    socklen_t size = sizeof type;
    ::getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size);
    if (type == SOCK_STREAM)
      context.loop.start<Acceptor>(context, std::move(socket), std::nullopt);
    else if (type == SOCK_DGRAM)
      context.loop.start<NameServer>(context, std::move(socket));
    else
      context.loop.start<RefusalReader>(context, std::move(socket));
  }
}

}  // namespace mayfly::gateway
