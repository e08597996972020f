#include "gateway/arrival.h"

#include <algorithm>

#include "gateway/connections.h"
#include "gateway/exchange.h"
#include "gateway/tunnel.h"
#include "model/network_address.h"
#include "model/network_layout.h"
#include "model/network_match.h"
#include "os/socket.h"

namespace mayfly::gateway {
namespace {

// A client that is silent for this long may be waiting for the server to speak first, as with SMTP.
constexpr Duration usual_patience{20};

// In a frozen task that guess is a refusal, so a slow client of HTTP gets longer.
constexpr Duration patience_when_frozen{1000};

// A fatal "access denied" alert, which a client reports in those words.
constexpr std::string_view tls_denial{"\x15\x03\x03\x00\x02\x02\x31", 7};

class Arrival final : public Actor {
 public:
  Arrival(Context& context, os::Fd connection, Target target, bool is_forwarded)
      : Actor(context.loop),
        context_(context),
        task_(std::make_unique<Socket>(context.loop, std::move(connection), waker())),
        target_(std::move(target)),
        record_{.destination = target_.destination} {
    task_->readable = task_->writable = true;
    task_->destination = target_.destination;
    if (is_forwarded) opening_.kind = Opening::Kind::other;
  }

  Step step() override {
    if (context_.restrictions.cut) return deny(Denial::cut);
    if (is_shaking_hands_) {
      const Result<bool> agreed = task_->handshake();
      if (!agreed) return fail_for_certificate(agreed.error().message);
      if (!*agreed) return Step::wait;
      is_shaking_hands_ = false;
      silent_since_ = now();
    }
    if (opening_.kind == Opening::Kind::undecided) {
      return task_->has_tls() ? screen_decrypted_bytes() : screen_first_bytes();
    }
    if (!reach_server()) return Step::done;
    return server_ ? tunnel() : Step::wait;
  }

 private:
  Step screen_first_bytes() {
    if (task_->fill(max_opening_size)) opening_ = read_opening(task_->input.view());
    if (opening_.kind == Opening::Kind::undecided) return await_first_word();
    if (const auto denial = screen_opening(target_, opening_, task_->input.view())) {
      return deny(*denial);
    }
    if (opening_.kind == Opening::Kind::tls && target_.decrypts()) return start_tls();
    if (opening_.kind == Opening::Kind::tls || opening_.kind == Opening::Kind::other) return step();
    return serve_http(opening_.kind == Opening::Kind::http2);
  }

  Step screen_decrypted_bytes() {
    task_->fill(max_opening_size);
    const bool chose_http = !task_->agreed_protocol().empty();
    if (task_->input.empty()) {
      if (task_->ended()) return end_unused();
      return chose_http ? Step::wait : await_first_word();
    }
    context_.accepted_certificates.insert(target_.destination);
    if (chose_http) return serve_http(task_->agreed_on_http2());
    opening_ = read_decrypted_opening(task_->input.view());
    if (opening_.kind == Opening::Kind::undecided) return await_first_word();
    if (const auto denial = screen_decrypted_opening(target_, opening_)) return deny(*denial);
    if (opening_.kind == Opening::Kind::other) return step();
    return serve_http(opening_.kind == Opening::Kind::http2);
  }

  // Node.js, and most clients that pin a key, look at the certificate only after the handshake and
  // then hang up without an alert. So does a client that opened a connection to spare.
  Step end_unused() {
    if (context_.accepted_certificates.contains(target_.destination)) return Step::done;
    return fail_for_certificate("the client hung up after the TLS handshake");
  }

  // Whichever side speaks first decides: the task's words are screened, and a server that greets
  // is no web server.
  Step await_first_word() {
    const bool may_tunnel =
        !is_web_port(target_.destination.port) &&
        (task_->has_tls() ? target_.may_be_opaque() : target_.open_rule() != nullptr);
    if (task_->ended()) {
      if (task_->input.empty() || task_->broken) return Step::done;
      if (!may_tunnel || task_->input.view().front() < ' ') return deny(Denial::malformed);
      opening_.kind = Opening::Kind::other;
      return step();
    }
    if (!may_tunnel) return Step::wait;
    const Time until =
        silent_since_ + (context_.restrictions.frozen ? patience_when_frozen : usual_patience);
    if (now() < until) {
      wake_at(until);
      return Step::wait;
    }
    if (!reach_server()) return Step::done;
    if (!server_) return Step::wait;
    server_->fill();
    return server_->input.empty() && !server_->ended() ? Step::wait : tunnel();
  }

  // False if it cannot be reached. Otherwise server_ is set, now or later.
  bool reach_server() {
    // Nobody sees what such a connection does, so it counts as a write.
    if (const auto denial = objection_to(context_.restrictions, {.writes = true})) {
      deny(*denial);
      return false;
    }
    if (server_) return true;
    record_.writes = true;
    uint64_t& ticket = context_.announced[target_.destination];
    if (ticket == 0) {
      Record begun = record_;
      begun.kind = Record::Kind::begun;
      ticket = context_.supervisor.record(std::move(begun));
    }
    if (!context_.supervisor.is_recorded(ticket, waker())) return true;
    if (!dial_) {
      const auto protocol = task_->has_tls() ? Route::Protocol::tls : Route::Protocol::opaque;
      dial_.emplace(context_.outside, Route{target_.open_rule(), target_.destination, protocol},
                    *this);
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

  Step tunnel() {
    record_.reached = true;
    start_tunnel(context_, std::move(task_), std::move(server_), std::move(record_));
    return Step::done;
  }

  Step start_tls() {
    dial_.reset();
    server_.reset();
    record_.writes = false;
    Result<Owned<SSL>> session = context_.tls.accept_as(target_.destination.host);
    if (!session) return fail_with(session.error());
    task_->start_tls(std::move(*session));
    opening_ = {};
    is_shaking_hands_ = true;
    return step();
  }

  Step fail_for_certificate(std::string why) {
    return fail_with({.code = "gateway.tls",
                      .message = std::move(why),
                      .hint = "the client has to trust the authorities in $SSL_CERT_FILE"});
  }

  Step serve_http(bool is_http2) {
    const auto origin =
        std::make_shared<const Origin>(std::move(target_), task_->has_tls(), is_http2);
    Reception reception{
        .on_request = [&context = context_, origin](
                          StreamEnd stream) { start_exchange(context, origin, std::move(stream)); },
        .on_malformed =
            [&context = context_, origin, is_first = true]() mutable {
              if (!std::exchange(is_first, false)) return;
              context.supervisor.record(denial_of(origin->target.destination, Denial::malformed));
            }};
    const auto start = is_http2 ? start_http2_server : start_http1_server;
    start(context_.loop, std::move(task_), std::move(reception));
    return Step::done;
  }

  Step deny(Denial denial) {
    context_.supervisor.record(denial_of(target_.destination, denial));
    if (opening_.kind == Opening::Kind::tls) task_->output.append(tls_denial);
    task_->abort(*this);
    return Step::done;
  }

  Step fail_with(const Error& error) {
    record_.failure = failure_text(target_, error);
    context_.supervisor.record(record_);
    task_->abort(*this);
    return Step::done;
  }

  Context& context_;
  SocketPtr task_;
  Target target_;
  Record record_;
  Time silent_since_ = now();
  Opening opening_;  // Once TLS is decrypted, that of the bytes inside.
  bool is_shaking_hands_ = false;
  std::optional<Dial> dial_;
  SocketPtr server_;
};

// Connects to a server inside the workbench, which may listen on either family's loopback.
class Visit final : public Actor {
 public:
  Visit(Context& context, os::Fd connection, uint16_t port)
      : Actor(context.loop),
        context_(context),
        host_(std::make_unique<Socket>(context.loop, std::move(connection), waker())),
        port_(port) {}

  Step step() override {
    if (const auto denial = objection_to(context_.restrictions, {.writes = true})) {
      context_.supervisor.record(denial_of({"localhost", port_}, *denial));
      host_->sever();
      return Step::done;
    }
    if (inner_ && inner_->writable && !inner_->broken) {
      start_tunnel(context_, std::move(inner_), std::move(host_), std::nullopt);
      return Step::done;
    }
    if (inner_ && !inner_->broken) return Step::wait;
    if (attempts_ < 2 && attempt()) return Step::wait;
    host_->abort(*this);
    return Step::done;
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
  // reply, for which it has far more patience than for a connection.
  if (!target && is_unlisted(network, destination)) target = Target{destination};
  if (target) {
    context.loop.start<Arrival>(context, std::move(connection), std::move(*target), is_forwarded);
  } else {
    report_closed_port(context, destination);
  }
}

void receive_from_host(Context& context, os::Fd connection, uint16_t inner_port) {
  context.loop.start<Visit>(context, std::move(connection), inner_port);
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
