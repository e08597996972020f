#include "gateway/keeper.h"

#include <sys/epoll.h>

#include <algorithm>

#include "gateway/dial.h"
#include "gateway/screen.h"
#include "gateway/secret_source.h"
#include "model/network_layout.h"
#include "model/network_match.h"

namespace mayfly::gateway {
namespace {

constexpr size_t max_listed_size = 4096;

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
               Recorder recorder, ServerTest is_own_server, Accountant& accountant,
               Arbiter& arbiter)
    : config_(std::move(config)),
      secrets_(std::move(secrets)),
      vault_(vault),
      environment_(environment),
      recorder_(std::move(recorder)),
      is_own_server_(std::move(is_own_server)),
      accountant_(accountant),
      arbiter_(arbiter) {}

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

Result<> Keeper::start_gateway() {
  // A host can repeat a value that an earlier phase, or an earlier task, sent it.
  config_.known_values.clear();
  for (const Secret& secret : secrets_) {
    Strings& known = config_.known_values.emplace_back(vault_.values_of(secret.env));
    if (secret.approval) continue;
    if (const auto value = value_at_hand(secret, environment_)) known.push_back(*value);
  }
  gateway_ = TRY(Helper::start(gateway_argument, {}, false));
  TRY(gateway_->channel.send<Config>(config_, numbers_of(sockets_)));
  for (const os::Fd& socket : sockets_) remove(socket.get());
  return add(gateway_->channel.fd());
}

Result<> Keeper::hear_gateway() {
  return hear(TRY(gateway_->channel.receive<FromGateway>()));
}

Result<> Keeper::hear(FromGateway message) {
  TRY(note(message));
  if (const auto* question = std::get_if<Question>(&message)) return take(*question);
  if (const auto* plea = std::get_if<Plea>(&message)) return take(*plea);
  if (const auto* ended = std::get_if<PleaEnded>(&message)) return take(*ended);
  if (std::holds_alternative<Report>(message)) return tell(Recorded{});
  const Rulings rulings = TRY(account_for(message));
  for (const Ruling& ruling : rulings) TRY(tell(ruling));
  return {};
}

// What must be kept even of a gateway that will get no answer.
Result<> Keeper::note(FromGateway& message) {
  if (const auto* error = std::get_if<Error>(&message)) return Failure(*error);
  if (const auto* report = std::get_if<Report>(&message)) return take(*report);
  if (auto* named = std::get_if<Named>(&message)) {
    if (config_.names.size() >= max_names || canonical_host(named->name) != named->name) {
      return misbehaved();
    }
    config_.names.push_back(std::move(named->name));
  }
  return {};
}

Result<> Keeper::tell(const ToGateway& message, std::span<const int> descriptors) {
  const Result<> sent = gateway_->channel.send<ToGateway>(message, descriptors);
  return sent ? sent : fail("channel.closed", sent.error().message);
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
  if (open_calls_.erase(ended->id) == 0 ||
      static_cast<size_t>(ended->api.value_or(ModelApi{})) >= names_of(ModelApi{}).size()) {
    return misbehaved();
  }
  return accountant_.end(*ended);
}

Result<> Keeper::take(const Report& report) {
  if (!std::ranges::all_of(report.records, is_in_range)) return misbehaved();
  return recorder_(report);
}

Result<> Keeper::take(const Question& question) {
  if (const auto refusal = refusal_of(question)) return tell(*refusal);
  if (question.kind == Question::Kind::clearance) return give_clearance(question);
  Errand errand{.question = question};
  std::vector<int> descriptors;
  const auto secret = std::ranges::find(secrets_, question.subject, &Secret::env);
  if (question.kind == Question::Kind::secret && secret != secrets_.end()) {
    // The request that asked may have ended while its question was queued.
    if (!is_released(*secret)) {
      return tell(
          Answer{.question = question, .error = Error{.message = "nobody has approved it"}});
    }
    if (const auto known = vault_.recall(question)) return tell(*known);
    errand = {question, *secret, config_.trust, config_.proxies};
  } else if (question.kind == Question::Kind::inner_sockets && !config_.network.publish.empty()) {
    descriptors = {sockets_.front().get()};  // By which it finds the workbench's network.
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

Result<> Keeper::give_clearance(const Question& question) {
  const auto [where, listed] = cut(question.subject, ' ');
  const Result<Endpoint> server = parse_endpoint(where);
  if (!server || listed.size() > max_listed_size) return misbehaved();
  const std::vector<std::string_view> addresses = split(listed, ' ');
  const Result<bool> is_own = is_own_server_(*server, {addresses.begin(), addresses.end()});
  Answer answer{.question = question};
  if (!is_own) {
    answer.error = Error{.message = "the host cannot tell whether that is its own server"};
  } else if (*is_own) {
    answer.error = Error{.code = std::string(own_server_code)};
  }
  return tell(answer);
}

Result<> Keeper::take(const Plea& plea) {
  const bool is_for_host = plea.kind == Plea::Kind::host;
  if (pleas_.size() >= max_open_pleas || plea.kind > Plea::Kind::secret ||
      plea.kind < Plea::Kind::host ||
      (is_for_host && !is_unlisted(config_.network, plea.request.destination)) ||
      !pleas_.emplace(plea.id, Pleading{is_for_host ? Strings() : plea.request.secrets}).second) {
    return misbehaved();
  }
  return arbiter_.hear(plea);
}

Result<> Keeper::take(PleaEnded ended) {
  if (!pleas_.contains(ended.id)) return misbehaved();
  rule({ended.id, "it was given up"});
  pleas_.erase(ended.id);
  return arbiter_.drop(ended.id);
}

void Keeper::rule(const Ruling& ruling) {
  const auto plea = pleas_.find(ruling.id);
  if (plea == pleas_.end() || plea->second.is_granted.has_value()) return;
  plea->second.is_granted = !ruling.refusal;
  (void)tell(ruling);  // A gateway that has gone is noticed by serve().
}

// A guarded secret is fetched only while a request that a person approved is waiting for it.
bool Keeper::is_released(const Secret& secret) const {
  return !secret.approval || std::ranges::any_of(pleas_, [&](const auto& entry) {
    return entry.second.is_granted.value_or(false) &&
           std::ranges::count(entry.second.secrets, secret.env) > 0;
  });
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
  return tell(answer, numbers_of(descriptors));
}

bool Keeper::is_to_be_dialled(const std::string& host) const {
  const auto is_proxy = [&](const auto& proxy) { return proxy && proxy->endpoint.host == host; };
  const auto leads_there = [&](const AllowRule& rule) {
    return rule.to ? rule.to->host == host : host_matches(rule.host, host);
  };
  return canonical_host(host) == host &&
         (is_proxy(config_.proxies.for_http) || is_proxy(config_.proxies.for_the_rest) ||
          std::ranges::any_of(config_.network.allow, leads_there) ||
          std::ranges::any_of(config_.approved, leads_there));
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
