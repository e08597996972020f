#include "gateway/oauth.h"

#include <fmt/core.h>

#include "gateway/documents.h"
#include "gateway/pool.h"
#include "model/network_match.h"
#include "os/base64.h"

namespace mayfly::gateway {
namespace {

constexpr Duration reply_time_limit = std::chrono::seconds(60);
constexpr Duration assumed_lifetime = std::chrono::minutes(5);
constexpr Duration largest_margin = std::chrono::seconds(60);

// Stops the loop when a response is whole, too large or too late.
class Waiter final : public Actor {
 public:
  Waiter(Loop& loop, const StreamEnd& stream) : Actor(loop), stream_(stream) {
    stream_.set_owner(waker());
    wake_at(deadline_);
  }

  Step step() override {
    const Message& response = stream_.response();
    if (response.ended || response.body.full() || stream_.is_alone() || now() >= deadline_) {
      waker().loop->stop();
    }
    return Step::wait;
  }

 private:
  const StreamEnd& stream_;
  Time deadline_ = now() + reply_time_limit;
};

Result<Message> post(const OAuthGrant& grant, Fields fields, const std::string& form,
                     const HostAccess& host) {
  const Url url = TRY(parse_url(grant.token_url));
  const std::unique_ptr<Loop> loop = TRY(Loop::create());
  const Authority none;
  Tls tls(host.trust, none);
  Outside outside{*loop, tls, host.proxies, [&](const std::string& name) {
                    auto promise = std::make_shared<Promise>();
                    promise->keep(host.resolve(name), {});
                    return promise;
                  }};
  Pool pool(outside);
  const AllowRule rule{.to = grant.to, .ca = grant.ca, .allow_private = true};

  auto [asking, answering] = StreamEnd::make();
  Endpoint authority = url.endpoint;
  if (authority.port == (url.tls ? https_port : http_port)) authority.port = 0;
  fields.push_back({"Content-Type", "application/x-www-form-urlencoded"});
  fields.push_back({"Accept", "application/json"});
  asking.request() = {.head = Head{.method = "POST",
                                   .authority = to_string(authority),
                                   .target = url.target,
                                   .fields = std::move(fields),
                                   .length = form.size(),
                                   .has_body = true},
                      .ended = true};
  asking.request().body.append(form);
  loop->start<Waiter>(*loop, asking);
  pool.send({&rule, url.endpoint, url.tls ? Route::Protocol::https : Route::Protocol::http},
            std::move(answering), false);
  const Result<> ran = loop->run();
  const bool is_broken = asking.is_alone();
  loop->clear();
  TRY(ran);
  if (asking.response().ended) return std::move(asking.response());
  if (is_broken) return Failure(asking.breakage().error);
  return fail("secret.oauth", "the token endpoint's reply is too slow or too large");
}

}  // namespace

Result<Fetched> request_token(const OAuthGrant& grant, const std::string& client_secret,
                              const HostAccess& host) {
  std::string form = "grant_type=client_credentials";
  if (!grant.audience.empty()) form += "&audience=" + percent_encoded(grant.audience);
  if (!grant.scope.empty()) form += "&scope=" + percent_encoded(grant.scope);
  const std::string id = percent_encoded(grant.client_id);
  const std::string password = percent_encoded(client_secret);

  // The standard prefers Basic, but some servers take the client's credentials only in the form.
  Message reply =
      TRY(post(grant, {{"Authorization", "Basic " + to_base64(id + ":" + password)}}, form, host));
  if (reply.head->status == 400 || reply.head->status == 401) {
    reply = TRY(
        post(grant, {}, fmt::format("{}&client_id={}&client_secret={}", form, id, password), host));
  }
  if (reply.head->status != 200) {
    return fail("secret.oauth", fmt::format("the token endpoint answered {}", reply.head->status));
  }
  const std::optional<IssuedToken> token = read_token_reply(reply.body.view());
  if (!token) return fail("secret.oauth", "the token endpoint's reply has no access_token");
  const Duration lifetime = token->lifetime.value_or(assumed_lifetime);
  return Fetched{token->value, lifetime - std::min(lifetime / 10, largest_margin)};
}

}  // namespace mayfly::gateway
