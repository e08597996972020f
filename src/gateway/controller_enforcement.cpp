// How GatewayController restricts and stops its gateway, even one that does not cooperate.

#include <algorithm>
#include <array>

#include "gateway/controller.h"
#include "model/network/layout.h"

namespace mayfly::gateway {
namespace {

constexpr Duration time_to_restrict{800};
constexpr Duration time_to_sever{200};
constexpr Duration time_to_finish{5000};

}  // namespace

Result<> GatewayController::restrict(Restrictions restrictions) {
  if (std::exchange(config_.restrictions, restrictions) == restrictions) return {};
  TRY(impose(restrictions, time_to_restrict));
  return end_forbidden_helpers();
}

Result<> GatewayController::allow(const AllowRule& rule) {
  if (sockets_.empty()) return refuse(ErrorCode::gateway_lost, "the task's network has ended");
  config_.approved.push_back(rule);
  TRY(impose(rule, time_to_finish));
  return listen_for(rule);
}

Result<> GatewayController::listen_for(const AllowRule& rule) {
  Strings names = fixed_names(config_.network.allow);
  names.insert(names.end(), config_.names.begin(), config_.names.end());
  const auto index = static_cast<size_t>(std::ranges::find(names, rule.host) - names.begin());
  if (index == names.size()) {
    if (gateway_)
      return refuse(ErrorCode::network_too_many, "the task has looked up too many names");
    config_.names.push_back(rule.host);
  }
  const Endpoint wanted{address_of_name(index), rule.port};
  if (rule.port == 0 || is_listened_on(TRY(layout_of(config_.network)), wanted) ||
      added_listeners_.contains(wanted)) {
    return {};
  }

  HelperProcess helper = TRY(HelperProcess::start(helper_argument, {}, false));
  TRY(helper.channel.send<HelperRequest>({{HostQuery::Kind::listener, to_string(wanted)}},
                                         std::array{sockets_.front().get()}));
  std::vector<os::Fd> made;
  if (const HostReply answer = TRY(helper.channel.receive<HostReply>(&made)); answer.error) {
    return refuse(ErrorCode::network_port_in_use,
                  "cannot reach it from inside: " + answer.error->message,
                  "Bind your own server on that port to 127.0.0.1, and ask again.");
  }
  added_listeners_.insert(wanted);
  const int listener = made.at(0).get();
  sockets_.insert(sockets_.end() - std::ssize(config_.network.publish), std::move(made.front()));
  return gateway_ ? send(Listen{}, std::array{listener}) : add(listener);
}

// The config already has it, so a gateway that is yet to start needs no telling.
Result<> GatewayController::impose(const ToGateway& message, Duration timeout) {
  if (!gateway_ || TRY(is_applied(message, timeout))) return {};
  TRY(stop_gateway({}));
  open_calls_.clear();
  for (const os::Fd& socket : sockets_) TRY(add(socket.get()));
  return meter_.on_gateway_killed(config_);
}

// False if the gateway hangs or has gone.
Result<bool> GatewayController::is_applied(const ToGateway& message, Duration timeout) {
  const auto deadline = os::Clock::now() + timeout;
  if (!gateway_->wait_until(deadline) || !send(message)) return false;
  while (gateway_->wait_until(deadline)) {
    Result<FromGateway> next = gateway_->channel.receive<FromGateway>();
    if (!next) break;
    if (std::holds_alternative<Applied>(*next)) {
      gateway_->clear_deadline();
      return true;
    }
    Result<> heard = handle(std::move(*next));
    if (!heard && heard.error().code == ErrorCode::channel_closed) break;
    TRY(std::move(heard));
  }
  return false;
}

Result<> GatewayController::end_forbidden_helpers() {
  for (auto helper = helpers_.begin(); helper != helpers_.end();) {
    const std::optional<HostReply> refusal = refusal_of(helper->question);
    if (refusal) remove(helper->helper.channel.fd());
    helper = refusal ? helpers_.erase(helper) : std::next(helper);
    if (refusal) TRY(send(*refusal));
  }
  return {};
}

// The gateway may have asked before it heard of the restrictions.
std::optional<HostReply> GatewayController::refusal_of(const HostQuery& question) const {
  const auto denial = restriction_denial(config_.restrictions,
                                         {.has_secret = question.kind == HostQuery::Kind::secret});
  if (!denial) return std::nullopt;
  return HostReply{.question = question,
                   .error = Error{.message = std::string(reason_for(*denial))}};
}

Result<> GatewayController::finish() {
  // A refused connection may be all that the task made, and only a gateway can report it.
  if (!gateway_) TRY(serve());
  return close(time_to_finish);
}

Result<> GatewayController::sever() {
  if (gateway_ && gateway_->wait_until(os::Clock::now() + time_to_sever)) {
    (void)gateway_->channel.send<ToGateway>(Restrictions{.cut = true});
  }
  return close(time_to_sever);
}

Result<> GatewayController::close(Duration timeout) {
  for (const os::Fd& socket : sockets_) remove(socket.get());
  sockets_.clear();
  return stop_gateway(timeout);
}

Result<> GatewayController::stop_gateway(Duration timeout) {
  for (const RunningHelper& helper : helpers_) remove(helper.helper.channel.fd());
  helpers_.clear();
  std::optional<HelperProcess> gateway = std::exchange(gateway_, std::nullopt);
  for (const auto& [id, held_request] : std::exchange(held_requests_, {})) TRY(approvals_.drop(id));
  if (!gateway) return {};
  remove(gateway->channel.fd());
  const auto deadline = os::Clock::now() + timeout;
  if (gateway->wait_until(deadline)) (void)gateway->channel.send<ToGateway>(Finish{});
  for (;;) {
    // What it sent before it was killed can still be read, and then the channel ends.
    if (!gateway->wait_until(deadline)) gateway->process = {};
    Result<FromGateway> message = gateway->channel.receive<FromGateway>();
    if (!message) return {};
    TRY(note(*message));
    TRY(account_for(*message));
  }
}

}  // namespace mayfly::gateway
