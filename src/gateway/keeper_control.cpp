// How a Keeper changes what its gateway may do, and ends it, without depending on its good will.

#include <algorithm>
#include <array>

#include "gateway/keeper.h"
#include "model/network_layout.h"

namespace mayfly::gateway {
namespace {

constexpr Duration time_to_restrict{800};
constexpr Duration time_to_sever{200};
constexpr Duration time_to_finish{5000};

}  // namespace

Result<> Keeper::restrict(Restrictions restrictions) {
  if (std::exchange(config_.restrictions, restrictions) == restrictions) return {};
  TRY(impose(restrictions, time_to_restrict));
  return end_forbidden_errands();
}

Result<> Keeper::allow(const AllowRule& rule) {
  if (sockets_.empty()) return refuse("gateway.lost", "the task's network has ended");
  config_.approved.push_back(rule);
  TRY(impose(rule, time_to_finish));
  return listen_for(rule);
}

Result<> Keeper::listen_for(const AllowRule& rule) {
  Strings names = fixed_names(config_.network.allow);
  names.insert(names.end(), config_.names.begin(), config_.names.end());
  const auto index = static_cast<size_t>(std::ranges::find(names, rule.host) - names.begin());
  if (index == names.size()) {
    if (gateway_) return refuse("network.too_many", "the task has looked up too many names");
    config_.names.push_back(rule.host);
  }
  const Endpoint wanted{address_of_name(index), rule.port};
  if (rule.port == 0 || is_listened_on(TRY(layout_of(config_.network)), wanted) ||
      added_listeners_.contains(wanted)) {
    return {};
  }

  Helper errand = TRY(Helper::start(errand_argument, {}, false));
  TRY(errand.channel.send<Errand>({{Question::Kind::listener, to_string(wanted)}},
                                  std::array{sockets_.front().get()}));
  std::vector<os::Fd> made;
  if (const Answer answer = TRY(errand.channel.receive<Answer>(&made)); answer.error) {
    return refuse("network.port_in_use", "cannot reach it from inside: " + answer.error->message,
                  "Bind your own server on that port to 127.0.0.1, and ask again.");
  }
  added_listeners_.insert(wanted);
  const int listener = made.at(0).get();
  sockets_.insert(sockets_.end() - std::ssize(config_.network.publish), std::move(made.front()));
  return gateway_ ? tell(Listen{}, std::array{listener}) : add(listener);
}

// The config already has it, so a gateway that is yet to start needs no telling.
Result<> Keeper::impose(const ToGateway& message, Duration patience) {
  if (!gateway_ || TRY(is_heeded(message, patience))) return {};
  TRY(dismiss_gateway({}));
  open_calls_.clear();
  for (const os::Fd& socket : sockets_) TRY(add(socket.get()));
  return accountant_.start_over(config_);
}

// False if the gateway hangs or has gone.
Result<bool> Keeper::is_heeded(const ToGateway& message, Duration patience) {
  const auto deadline = os::Clock::now() + patience;
  if (!gateway_->wait_until(deadline) || !tell(message)) return false;
  while (gateway_->wait_until(deadline)) {
    Result<FromGateway> next = gateway_->channel.receive<FromGateway>();
    if (!next) break;
    if (std::holds_alternative<Heeded>(*next)) {
      gateway_->wait_as_usual();
      return true;
    }
    Result<> heard = hear(std::move(*next));
    if (!heard && heard.error().code == "channel.closed") break;
    TRY(std::move(heard));
  }
  return false;
}

Result<> Keeper::end_forbidden_errands() {
  for (auto errand = errands_.begin(); errand != errands_.end();) {
    const std::optional<Answer> refusal = refusal_of(errand->question);
    if (refusal) remove(errand->helper.channel.fd());
    errand = refusal ? errands_.erase(errand) : std::next(errand);
    if (refusal) TRY(tell(*refusal));
  }
  return {};
}

// The gateway may have asked before it heard of the restrictions.
std::optional<Answer> Keeper::refusal_of(const Question& question) const {
  const auto denial =
      objection_to(config_.restrictions, {.has_secret = question.kind == Question::Kind::secret});
  if (!denial) return std::nullopt;
  return Answer{.question = question, .error = Error{.message = std::string(reason_for(*denial))}};
}

Result<> Keeper::finish() {
  // A refused connection may be all that the task made, and only a gateway can report it.
  if (!gateway_) TRY(serve());
  return close(time_to_finish);
}

Result<> Keeper::sever() {
  if (gateway_ && gateway_->wait_until(os::Clock::now() + time_to_sever)) {
    (void)gateway_->channel.send<ToGateway>(Restrictions{.cut = true});
  }
  return close(time_to_sever);
}

Result<> Keeper::close(Duration patience) {
  for (const os::Fd& socket : sockets_) remove(socket.get());
  sockets_.clear();
  return dismiss_gateway(patience);
}

Result<> Keeper::dismiss_gateway(Duration patience) {
  for (const Running& errand : errands_) remove(errand.helper.channel.fd());
  errands_.clear();
  std::optional<Helper> gateway = std::exchange(gateway_, std::nullopt);
  for (const auto& [id, plea] : std::exchange(pleas_, {})) TRY(arbiter_.drop(id));
  if (!gateway) return {};
  remove(gateway->channel.fd());
  const auto deadline = os::Clock::now() + patience;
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
