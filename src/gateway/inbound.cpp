#include "gateway/inbound.h"

#include <algorithm>

#include "gateway/exchange.h"
#include "gateway/http/connections.h"
#include "gateway/tunnel.h"
#include "model/network/address.h"
#include "model/network/layout.h"
#include "model/network/match.h"
#include "os/socket.h"

namespace mayfly::gateway {
namespace {

// A client that is silent for this long may be waiting for the server to speak first, as with SMTP.
constexpr Duration client_first_timeout{20};

// In a frozen task that guess is a refusal, so a slow client of HTTP gets longer.
constexpr Duration client_first_timeout_when_frozen{1000};

// A fatal "access denied" alert, which a client reports in those words.
constexpr std::string_view tls_denial{"\x15\x03\x03\x00\x02\x02\x31", 7};

class TaskConnection final : public Actor {
 public:
  TaskConnection(Context& context, os::Fd connection, Target target, bool is_forwarded)
      : Actor(context.loop),
        context_(context),
        task_(std::make_unique<Socket>(context.loop, std::move(connection), waker())),
        target_(std::move(target)),
        record_{.destination = target_.destination} {
    task_->readable = task_->writable = true;
    task_->destination = target_.destination;
    if (is_forwarded) sniffed_.kind = SniffedProtocol::Kind::other;
  }

  StepResult step() override {
    if (context_.restrictions.cut) return deny(Denial::cut);
    if (is_shaking_hands_) {
      const Result<bool> agreed = task_->handshake();
      if (!agreed) return fail_for_certificate(agreed.error().message);
      if (!*agreed) return StepResult::wait;
      is_shaking_hands_ = false;
      silent_since_ = now();
    }
    if (sniffed_.kind == SniffedProtocol::Kind::undecided) {
      return task_->has_tls() ? check_decrypted_bytes() : check_first_bytes();
    }
    if (!reach_server()) return StepResult::done;
    return server_ ? tunnel() : StepResult::wait;
  }

 private:
  StepResult check_first_bytes() {
    if (task_->fill(max_sniffed_size)) sniffed_ = sniff_protocol(task_->input.view());
    if (sniffed_.kind == SniffedProtocol::Kind::undecided) return await_first_bytes();
    if (const auto denial = check_protocol(target_, sniffed_, task_->input.view())) {
      return deny(*denial);
    }
    if (sniffed_.kind == SniffedProtocol::Kind::tls && target_.decrypts()) return start_tls();
    if (sniffed_.kind == SniffedProtocol::Kind::tls ||
        sniffed_.kind == SniffedProtocol::Kind::other)
      return step();
    return serve_http(sniffed_.kind == SniffedProtocol::Kind::http2);
  }

  StepResult check_decrypted_bytes() {
    task_->fill(max_sniffed_size);
    const bool chose_http = !task_->agreed_protocol().empty();
    if (task_->input.empty()) {
      if (task_->ended()) return end_unused();
      return chose_http ? StepResult::wait : await_first_bytes();
    }
    context_.accepted_certificates.insert(target_.destination);
    if (chose_http) return serve_http(task_->agreed_on_http2());
    sniffed_ = sniff_decrypted_protocol(task_->input.view());
    if (sniffed_.kind == SniffedProtocol::Kind::undecided) return await_first_bytes();
    if (const auto denial = check_decrypted_protocol(target_, sniffed_)) return deny(*denial);
    if (sniffed_.kind == SniffedProtocol::Kind::other) return step();
    return serve_http(sniffed_.kind == SniffedProtocol::Kind::http2);
  }

  // Node.js, and most clients that pin a key, look at the certificate only after the handshake and
  // then hang up without an alert. So does a client that opened a connection to spare.
  StepResult end_unused() {
    if (context_.accepted_certificates.contains(target_.destination)) return StepResult::done;
    return fail_for_certificate("the client hung up after the TLS handshake");
  }

  // Whichever side speaks first decides: the task's bytes are checked, and a server that greets
  // is no web server.
  StepResult await_first_bytes() {
    const bool may_tunnel =
        !is_web_port(target_.destination.port) &&
        (task_->has_tls() ? target_.may_be_opaque() : target_.open_rule() != nullptr);
    if (task_->ended()) {
      if (task_->input.empty() || task_->broken) return StepResult::done;
      if (!may_tunnel || task_->input.view().front() < ' ') return deny(Denial::malformed);
      sniffed_.kind = SniffedProtocol::Kind::other;
      return step();
    }
    if (!may_tunnel) return StepResult::wait;
    const Time until =
        silent_since_ +
        (context_.restrictions.frozen ? client_first_timeout_when_frozen : client_first_timeout);
    if (now() < until) {
      wake_at(until);
      return StepResult::wait;
    }
    if (!reach_server()) return StepResult::done;
    if (!server_) return StepResult::wait;
    server_->fill();
    return server_->input.empty() && !server_->ended() ? StepResult::wait : tunnel();
  }

  // False if it cannot be reached. Otherwise server_ is set, now or later.
  bool reach_server() {
    // Nobody sees what such a connection does, so it counts as a write.
    if (const auto denial = restriction_denial(context_.restrictions, {.writes = true})) {
      deny(*denial);
      return false;
    }
    if (server_) return true;
    record_.writes = true;
    uint64_t& ticket = context_.announced[target_.destination];
    if (ticket == 0) {
      TrafficRecord begun = record_;
      begun.kind = TrafficRecord::Kind::begun;
      ticket = context_.supervisor.record(std::move(begun));
    }
    if (!context_.supervisor.is_recorded(ticket, waker())) return true;
    if (!dial_) {
      const auto protocol = task_->has_tls() ? Route::Protocol::tls : Route::Protocol::opaque;
      dial_.emplace(context_.dial_context,
                    Route{target_.open_rule(), target_.destination, protocol}, *this);
    }
    Result<SocketPtr> dialled = dial_->advance();
    if (dialled) {
      server_ = std::move(*dialled);
    } else if (const std::optional<Denial> denial = denial_for(dialled.error())) {
      deny(*denial);
    } else {
      fail_with(dialled.error());
    }
    return dialled.has_value();
  }

  StepResult tunnel() {
    record_.reached = true;
    start_tunnel(context_, std::move(task_), std::move(server_), std::move(record_));
    return StepResult::done;
  }

  StepResult start_tls() {
    dial_.reset();
    server_.reset();
    record_.writes = false;
    Result<Owned<SSL>> session = context_.tls.accept_as(target_.destination.host);
    if (!session) return fail_with(session.error());
    task_->start_tls(std::move(*session));
    sniffed_ = {};
    is_shaking_hands_ = true;
    return step();
  }

  StepResult fail_for_certificate(std::string why) {
    return fail_with({.code = ErrorCode::gateway_tls,
                      .message = std::move(why),
                      .hint = "the client has to trust the authorities in $SSL_CERT_FILE"});
  }

  StepResult serve_http(bool is_http2) {
    const auto origin =
        std::make_shared<const Origin>(std::move(target_), task_->has_tls(), is_http2);
    RequestCallbacks callbacks{
        .on_request = [&context = context_, origin](
                          StreamEnd stream) { start_exchange(context, origin, std::move(stream)); },
        .on_malformed =
            [&context = context_, origin, is_first = true]() mutable {
              if (!std::exchange(is_first, false)) return;
              context.supervisor.record(denial_of(origin->target.destination, Denial::malformed));
            }};
    const auto start = is_http2 ? start_http2_server : start_http1_server;
    start(context_.loop, std::move(task_), std::move(callbacks));
    return StepResult::done;
  }

  StepResult deny(Denial denial) {
    context_.supervisor.record(denial_of(target_.destination, denial));
    if (sniffed_.kind == SniffedProtocol::Kind::tls) task_->output.append(tls_denial);
    task_->abort(*this);
    return StepResult::done;
  }

  StepResult fail_with(const Error& error) {
    record_.failure = failure_text(target_, error);
    context_.supervisor.record(record_);
    task_->abort(*this);
    return StepResult::done;
  }

  Context& context_;
  SocketPtr task_;
  Target target_;
  TrafficRecord record_;
  Time silent_since_ = now();
  SniffedProtocol sniffed_;  // Once TLS is decrypted, that of the bytes inside.
  bool is_shaking_hands_ = false;
  std::optional<Dial> dial_;
  SocketPtr server_;
};

// Connects to a server inside the workbench, which may listen on either family's loopback.
class PublishedConnection final : public Actor {
 public:
  PublishedConnection(Context& context, os::Fd connection, uint16_t port)
      : Actor(context.loop),
        context_(context),
        host_(std::make_unique<Socket>(context.loop, std::move(connection), waker())),
        port_(port) {}

  StepResult step() override {
    if (const auto denial = restriction_denial(context_.restrictions, {.writes = true})) {
      context_.supervisor.record(denial_of({"localhost", port_}, *denial));
      host_->sever();
      return StepResult::done;
    }
    if (inner_ && inner_->writable && !inner_->broken) {
      start_tunnel(context_, std::move(inner_), std::move(host_), std::nullopt);
      return StepResult::done;
    }
    if (inner_ && !inner_->broken) return StepResult::wait;
    if (attempts_ < 2 && attempt()) return StepResult::wait;
    host_->abort(*this);
    return StepResult::done;
  }

 private:
  Result<> attempt() {
    os::Fd socket = TRY(context_.supervisor.take_inner_socket(waker()));
    if (!socket) return {};
    const bool has_ipv6 = TRY(os::SocketAddress::local(socket.get())).storage.ss_family == AF_INET6;
    const char* first = has_ipv6 ? "::ffff:127.0.0.1" : "127.0.0.1";
    TRY(os::start_connect(socket.get(), attempts_++ == 0 ? first : "::1", port_));
    inner_ = std::make_unique<Socket>(context_.loop, std::move(socket), waker());
    return {};
  }

  Context& context_;
  SocketPtr host_;
  uint16_t port_;
  SocketPtr inner_;
  int attempts_ = 0;
};

}  // namespace

void receive_from_task(Context& context, os::Fd connection) {
  static const AllowRule forwarding{.host = "localhost", .allow_private = true};
  const auto dialled = os::SocketAddress::local(connection.get());
  if (!dialled) return;
  const Network& network = context.config.network;
  // A Unix socket is the built-in agent's, whose gateway has the one rule for its model.
  const Endpoint destination =
      dialled->storage.ss_family == AF_UNIX
          ? Endpoint{network.allow.at(0).host, network.allow.at(0).port}
          : context.names.destination_of(dialled->address(), dialled->port());
  const bool is_forwarded =
      destination.host == "localhost" && std::ranges::count(network.forward, destination.port) > 0;
  auto target = is_forwarded ? Target{destination, {&forwarding}}
                             : Target::of(destination, context.rules(), context.config.secrets);
  // The gateway plays the server until it has a request to show, so that the client waits for a
  // reply, for which its timeout is far longer than for a connection.
  if (!target && is_unlisted(network, destination)) target = Target{destination};
  if (target) {
    context.loop.start<TaskConnection>(context, std::move(connection), std::move(*target),
                                       is_forwarded);
  } else {
    report_closed_port(context, destination);
  }
}

void receive_from_host(Context& context, os::Fd connection, uint16_t inner_port) {
  context.loop.start<PublishedConnection>(context, std::move(connection), inner_port);
}

void report_closed_port(Context& context, const Endpoint& destination) {
  // Loopback, and an address in the names' range that stands for none, were not meant for outside.
  const std::string& host = destination.host;
  if (is_loopback_host(host) || in_range(host, name_range)) return;
  const auto names_it = [&](const AllowRule& rule) { return rule.host == host; };
  const bool is_unknown = is_address(host) && std::ranges::none_of(context.rules(), names_it);
  context.supervisor.record(denial_of(destination, is_unknown ? Denial::host : Denial::port));
}

}  // namespace mayfly::gateway
