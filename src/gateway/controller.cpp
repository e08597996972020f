#include "gateway/controller.h"

#include <sys/epoll.h>

#include <algorithm>

#include "gateway/http/dial.h"
#include "gateway/policy.h"
#include "gateway/secrets/secret_source.h"
#include "model/network/layout.h"
#include "model/network/match.h"

namespace mayfly::gateway {
namespace {

constexpr size_t max_listed_size = 4096;

Failure protocol_violation() {
  return fail(ErrorCode::gateway_protocol, "the gateway asked for something that it may not have");
}

Failure lost(const Error& error) {
  if (error.code != ErrorCode::channel_closed) return Failure(error);
  return fail(ErrorCode::gateway_lost, "the task's gateway ended unexpectedly");
}

bool is_in_range(const TrafficRecord& record) {
  return static_cast<size_t>(record.kind) <= static_cast<size_t>(TrafficRecord::Kind::ended) &&
         static_cast<size_t>(record.denial) < names_of(record.denial).size();
}

}  // namespace

GatewayController::GatewayController(Config config, Secrets secrets, Vault& vault,
                                     const os::Environment& environment, Recorder recorder,
                                     ServerTest is_own_server, ModelCallMeter& meter,
                                     ApprovalHandler& approvals)
    : config_(std::move(config)),
      secrets_(std::move(secrets)),
      vault_(vault),
      environment_(environment),
      recorder_(std::move(recorder)),
      is_own_server_(std::move(is_own_server)),
      meter_(meter),
      approvals_(approvals) {}

Result<> GatewayController::watch(std::vector<os::Fd> sockets) {
  poller_ = TRY(os::own(::epoll_create1(EPOLL_CLOEXEC), "make an epoll instance"));
  sockets_ = std::move(sockets);
  for (const os::Fd& socket : sockets_) TRY(add(socket.get()));
  return {};
}

Result<> GatewayController::serve() {
  epoll_event event{};
  if (::epoll_wait(fd(), &event, 1, 0) != 1) return {};
  const auto is_ready = [&](const RunningHelper& one) {
    return one.helper.channel.fd() == event.data.fd;
  };
  const auto helper = std::ranges::find_if(helpers_, is_ready);
  const Result<> served = helper != helpers_.end() ? receive_from_helper(helper)
                          : gateway_               ? receive_from_gateway()
                                                   : start_gateway();
  if (served) return {};
  gateway_.reset();
  return lost(served.error());
}

Result<> GatewayController::start_gateway() {
  // A host can repeat a value that an earlier phase, or an earlier task, sent it.
  config_.known_values.clear();
  for (const Secret& secret : secrets_) {
    Strings& known = config_.known_values.emplace_back(vault_.values_of(secret.env));
    if (secret.approval) continue;
    if (const auto value = read_if_local(secret, environment_)) known.push_back(*value);
  }
  gateway_ = TRY(HelperProcess::start(gateway_argument, {}, false));
  TRY(gateway_->channel.send<Config>(config_, numbers_of(sockets_)));
  for (const os::Fd& socket : sockets_) remove(socket.get());
  return add(gateway_->channel.fd());
}

Result<> GatewayController::receive_from_gateway() {
  return handle(TRY(gateway_->channel.receive<FromGateway>()));
}

Result<> GatewayController::handle(FromGateway message) {
  TRY(note(message));
  if (const auto* question = std::get_if<HostQuery>(&message)) return take(*question);
  if (const auto* held_request = std::get_if<HeldRequest>(&message)) return take(*held_request);
  if (const auto* ended = std::get_if<HeldRequestEnded>(&message)) return take(*ended);
  if (std::holds_alternative<TrafficReport>(message)) return send(Recorded{});
  const Decisions decisions = TRY(account_for(message));
  for (const Decision& decision : decisions) TRY(send(decision));
  return {};
}

// What must be kept even of a gateway that will get no answer.
Result<> GatewayController::note(FromGateway& message) {
  if (const auto* error = std::get_if<Error>(&message)) return Failure(*error);
  if (const auto* report = std::get_if<TrafficReport>(&message)) return take(*report);
  if (auto* named = std::get_if<NameAssigned>(&message)) {
    if (config_.names.size() >= max_names || canonical_host(named->name) != named->name) {
      return protocol_violation();
    }
    config_.names.push_back(std::move(named->name));
  }
  return {};
}

Result<> GatewayController::send(const ToGateway& message, std::span<const int> descriptors) {
  const Result<> sent = gateway_->channel.send<ToGateway>(message, descriptors);
  return sent ? sent : fail(ErrorCode::channel_closed, sent.error().message);
}

Result<Decisions> GatewayController::account_for(FromGateway& message) {
  if (auto* call = std::get_if<CallBegun>(&message)) {
    if (open_calls_.size() >= max_open_calls || call->steps.size() > max_steps_in_call ||
        !open_calls_.insert(call->id).second) {
      return protocol_violation();
    }
    return meter_.begin(std::move(*call));
  }
  const auto* ended = std::get_if<CallEnded>(&message);
  if (ended == nullptr) return Decisions();
  if (open_calls_.erase(ended->id) == 0 ||
      static_cast<size_t>(ended->api.value_or(ModelApi{})) >= names_of(ModelApi{}).size()) {
    return protocol_violation();
  }
  return meter_.end(*ended);
}

Result<> GatewayController::take(const TrafficReport& report) {
  if (!std::ranges::all_of(report.records, is_in_range)) return protocol_violation();
  return recorder_(report);
}

Result<> GatewayController::take(const HostQuery& question) {
  if (const auto refusal = refusal_of(question)) return send(*refusal);
  if (question.kind == HostQuery::Kind::clearance) return give_clearance(question);
  HelperRequest request{.question = question};
  std::vector<int> descriptors;
  const auto secret = std::ranges::find(secrets_, question.subject, &Secret::env);
  if (question.kind == HostQuery::Kind::secret && secret != secrets_.end()) {
    // The request that asked may have ended while its question was queued.
    if (!is_released(*secret)) {
      return send(
          HostReply{.question = question, .error = Error{.message = "nobody has approved it"}});
    }
    if (const auto known = vault_.recall(question)) return send(*known);
    request = {question, *secret, config_.trust, config_.proxies};
  } else if (question.kind == HostQuery::Kind::inner_sockets && !config_.network.publish.empty()) {
    descriptors = {sockets_.front().get()};  // By which it finds the workbench's network.
  } else if (question.kind != HostQuery::Kind::addresses || !is_to_be_dialled(question.subject)) {
    return protocol_violation();
  }
  if (helpers_.size() >= max_queries) return protocol_violation();
  const bool may_prompt = question.kind == HostQuery::Kind::secret;
  HelperProcess helper = TRY(HelperProcess::start(helper_argument, environment_, may_prompt));
  TRY(helper.channel.send<HelperRequest>(request, descriptors));
  TRY(add(helper.channel.fd()));
  helpers_.push_back({question, std::move(helper)});
  return {};
}

Result<> GatewayController::give_clearance(const HostQuery& question) {
  const auto [where, listed] = cut(question.subject, ' ');
  const Result<Endpoint> server = parse_endpoint(where);
  if (!server || listed.size() > max_listed_size) return protocol_violation();
  const std::vector<std::string_view> addresses = split(listed, ' ');
  const Result<bool> is_own = is_own_server_(*server, {addresses.begin(), addresses.end()});
  HostReply answer{.question = question};
  if (!is_own) {
    answer.error = Error{.message = "the host cannot tell whether that is its own server"};
  } else if (*is_own) {
    answer.error = Error{.code = ErrorCode::gateway_own_server};
  }
  return send(answer);
}

Result<> GatewayController::take(const HeldRequest& held_request) {
  const bool is_for_host = held_request.kind == HeldRequest::Kind::host;
  if (held_requests_.size() >= max_held_requests || held_request.kind > HeldRequest::Kind::secret ||
      held_request.kind < HeldRequest::Kind::host ||
      (is_for_host && !is_unlisted(config_.network, held_request.request.destination)) ||
      !held_requests_
           .emplace(held_request.id,
                    HeldState{is_for_host ? Strings() : held_request.request.secrets})
           .second) {
    return protocol_violation();
  }
  return approvals_.hold(held_request);
}

Result<> GatewayController::take(HeldRequestEnded ended) {
  if (!held_requests_.contains(ended.id)) return protocol_violation();
  decide({ended.id, "it was given up"});
  held_requests_.erase(ended.id);
  return approvals_.drop(ended.id);
}

void GatewayController::decide(const Decision& decision) {
  const auto held_request = held_requests_.find(decision.id);
  if (held_request == held_requests_.end() || held_request->second.is_granted.has_value()) return;
  held_request->second.is_granted = !decision.refusal;
  (void)send(decision);  // A gateway that has gone is noticed by serve().
}

// A guarded secret is fetched only while a request that a person approved is waiting for it.
bool GatewayController::is_released(const Secret& secret) const {
  return !secret.approval || std::ranges::any_of(held_requests_, [&](const auto& entry) {
    return entry.second.is_granted.value_or(false) &&
           std::ranges::count(entry.second.secrets, secret.env) > 0;
  });
}

Result<> GatewayController::receive_from_helper(std::list<RunningHelper>::iterator helper) {
  std::vector<os::Fd> descriptors;
  HostReply answer = helper->helper.channel.receive<HostReply>(&descriptors)
                         .value_or(HostReply{.lifetime = std::chrono::seconds(1),
                                             .error = Error{.message = "the host took too long"}});
  answer.question = helper->question;
  remove(helper->helper.channel.fd());
  helpers_.erase(helper);
  if (answer.question.kind == HostQuery::Kind::secret) {
    vault_.keep(answer);
    answer = vault_.recall(answer.question).value_or(answer);
  }
  return send(answer, numbers_of(descriptors));
}

bool GatewayController::is_to_be_dialled(const std::string& host) const {
  const auto is_proxy = [&](const auto& proxy) { return proxy && proxy->endpoint.host == host; };
  const auto leads_there = [&](const AllowRule& rule) {
    return rule.to ? rule.to->host == host : host_matches(rule.host, host);
  };
  return canonical_host(host) == host &&
         (is_proxy(config_.proxies.for_http) || is_proxy(config_.proxies.for_the_rest) ||
          std::ranges::any_of(config_.network.allow, leads_there) ||
          std::ranges::any_of(config_.approved, leads_there));
}

Result<> GatewayController::add(int fd) {
  epoll_event event{EPOLLIN, {.fd = fd}};
  TRY(checked(::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &event), "watch a socket"));
  return {};
}

void GatewayController::remove(int fd) {
  ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

}  // namespace mayfly::gateway
