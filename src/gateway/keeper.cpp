#include "gateway/keeper.h"

#include <sys/epoll.h>

#include <algorithm>

#include "gateway/secret_source.h"
#include "model/network_match.h"

namespace mayfly::gateway {
namespace {

Failure misbehaved() {
  return fail("gateway.protocol", "the gateway asked for something that it may not have");
}

Failure lost(const Error& error) {
  if (error.code != "channel.closed") return Failure(error);
  return fail("gateway.lost", "the task's gateway ended unexpectedly");
}

bool is_in_range(const Record& record) {
  return static_cast<size_t>(record.kind) <= static_cast<size_t>(Record::Kind::ended) &&
         static_cast<size_t>(record.denial) < names_of(record.denial).size();
}

}  // namespace

Keeper::Keeper(Config config, Secrets secrets, Vault& vault, const os::Environment& environment,
               Recorder recorder, Accountant& accountant)
    : config_(std::move(config)),
      secrets_(std::move(secrets)),
      vault_(vault),
      environment_(environment),
      recorder_(std::move(recorder)),
      accountant_(accountant) {}

Result<> Keeper::watch(std::vector<os::Fd> sockets) {
  poller_ = TRY(os::own(::epoll_create1(EPOLL_CLOEXEC), "make an epoll instance"));
  sockets_ = std::move(sockets);
  for (const os::Fd& socket : sockets_) TRY(add(socket.get()));
  return {};
}

Result<> Keeper::serve() {
  epoll_event event{};
  if (::epoll_wait(fd(), &event, 1, 0) != 1) return {};
  const auto is_ready = [&](const Running& one) {
    return one.helper.channel.fd() == event.data.fd;
  };
  const auto errand = std::ranges::find_if(errands_, is_ready);
  const Result<> served = errand != errands_.end() ? hear_errand(errand)
                          : gateway_               ? hear_gateway()
                                                   : start_gateway();
  if (served) return {};
  gateway_.reset();
  return lost(served.error());
}

Result<> Keeper::finish() {
  errands_.clear();
  std::optional<Helper> gateway = std::exchange(gateway_, std::nullopt);
  if (!gateway) return {};
  (void)gateway->channel.send<ToGateway>(Finish{});
  for (;;) {
    Result<FromGateway> message = gateway->channel.receive<FromGateway>();
    if (!message) return {};
    if (const auto* error = std::get_if<Error>(&*message)) return Failure(*error);
    if (const auto* report = std::get_if<Report>(&*message)) TRY(take(*report));
    TRY(account_for(*message));
  }
}

Result<> Keeper::start_gateway() {
  // A host can repeat a value that an earlier phase, or an earlier task, sent it.
  for (const Secret& secret : secrets_) {
    Strings& known = config_.known_values.emplace_back(vault_.values_of(secret.env));
    if (const auto value = value_at_hand(secret, environment_)) known.push_back(*value);
  }
  gateway_ = TRY(Helper::start(gateway_argument, {}, false));
  TRY(gateway_->channel.send<Config>(config_, numbers_of(sockets_)));
  for (const os::Fd& socket : sockets_) remove(socket.get());
  sockets_.resize(1);  // By which an errand finds the workbench's network.
  return add(gateway_->channel.fd());
}

Result<> Keeper::hear_gateway() {
  FromGateway message = TRY(gateway_->channel.receive<FromGateway>());
  if (const auto* error = std::get_if<Error>(&message)) return Failure(*error);
  if (const auto* question = std::get_if<Question>(&message)) return take(*question);
  if (const auto* report = std::get_if<Report>(&message)) {
    TRY(take(*report));
    return gateway_->channel.send<ToGateway>(Recorded{});
  }
  const Rulings rulings = TRY(account_for(message));
  for (const Ruling& ruling : rulings) TRY(gateway_->channel.send<ToGateway>(ruling));
  return {};
}

Result<Rulings> Keeper::account_for(FromGateway& message) {
  if (auto* call = std::get_if<CallBegun>(&message)) {
    if (open_calls_.size() >= max_open_calls || call->steps.size() > max_steps_in_call ||
        !open_calls_.insert(call->id).second) {
      return misbehaved();
    }
    return accountant_.begin(std::move(*call));
  }
  const auto* ended = std::get_if<CallEnded>(&message);
  if (ended == nullptr) return Rulings();
  if (open_calls_.erase(ended->id) == 0) return misbehaved();
  return accountant_.end(*ended);
}

Result<> Keeper::take(const Report& report) {
  if (!std::ranges::all_of(report.records, is_in_range)) return misbehaved();
  return recorder_(report);
}

Result<> Keeper::take(const Question& question) {
  Errand errand{.question = question};
  std::vector<int> descriptors;
  const auto secret = std::ranges::find(secrets_, question.subject, &Secret::env);
  if (question.kind == Question::Kind::secret && secret != secrets_.end()) {
    if (const auto known = vault_.recall(question))
      return gateway_->channel.send<ToGateway>(*known);
    errand = {question, *secret, config_.trust, config_.proxies};
  } else if (question.kind == Question::Kind::inner_sockets && !config_.network.publish.empty()) {
    descriptors = {sockets_.front().get()};
  } else if (question.kind != Question::Kind::addresses || !is_to_be_dialled(question.subject)) {
    return misbehaved();
  }
  if (errands_.size() >= max_questions) return misbehaved();
  const bool may_prompt = question.kind == Question::Kind::secret;
  Helper helper = TRY(Helper::start(errand_argument, environment_, may_prompt));
  TRY(helper.channel.send<Errand>(errand, descriptors));
  TRY(add(helper.channel.fd()));
  errands_.push_back({question, std::move(helper)});
  return {};
}

Result<> Keeper::hear_errand(std::list<Running>::iterator errand) {
  std::vector<os::Fd> descriptors;
  Answer answer = errand->helper.channel.receive<Answer>(&descriptors)
                      .value_or(Answer{.lifetime = std::chrono::seconds(1),
                                       .error = Error{.message = "the host took too long"}});
  answer.question = errand->question;
  remove(errand->helper.channel.fd());
  errands_.erase(errand);
  if (answer.question.kind == Question::Kind::secret) {
    vault_.keep(answer);
    answer = vault_.recall(answer.question).value_or(answer);
  }
  return gateway_->channel.send<ToGateway>(answer, numbers_of(descriptors));
}

bool Keeper::is_to_be_dialled(const std::string& host) const {
  const auto is_proxy = [&](const auto& proxy) { return proxy && proxy->endpoint.host == host; };
  const auto leads_there = [&](const AllowRule& rule) {
    return rule.to ? rule.to->host == host : host_matches(rule.host, host);
  };
  return canonical_host(host) == host &&
         (is_proxy(config_.proxies.for_http) || is_proxy(config_.proxies.for_the_rest) ||
          std::ranges::any_of(config_.network.allow, leads_there));
}

Result<> Keeper::add(int fd) {
  epoll_event event{EPOLLIN, {.fd = fd}};
  TRY(checked(::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &event), "watch a socket"));
  return {};
}

void Keeper::remove(int fd) {
  ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

}  // namespace mayfly::gateway
