#include "gateway/http/blocking_client.h"

#include "gateway/http/pool.h"

namespace mayfly::gateway {
namespace {

// Stops the loop when a response is whole, too large or too late.
class Waiter final : public Actor {
 public:
  Waiter(EventLoop& loop, const StreamEnd& stream, Duration allowed)
      : Actor(loop), stream_(stream), deadline_(now() + allowed) {
    stream_.set_owner(waker());
    wake_at(deadline_);
  }

  StepResult step() override {
    const Message& response = stream_.response();
    if (response.ended || response.body.full() || stream_.is_alone() || now() >= deadline_) {
      waker().loop->stop();
    }
    return StepResult::wait;
  }

 private:
  const StreamEnd& stream_;
  Time deadline_;
};

}  // namespace

Result<Message> post(PostRequest request, const HostAccess& host) {
  const Url& url = request.url;
  const std::unique_ptr<EventLoop> loop = TRY(EventLoop::create());
  const CertificateAuthority none;
  Tls tls(host.trust, none);
  DialContext dial_context{*loop, tls, host.proxies, [&](const std::string& name) {
                             auto promise = std::make_shared<Promise>();
                             promise->keep(host.resolve(name), {});
                             return promise;
                           }};
  ConnectionPool pool(dial_context);
  const AllowRule rule{.to = request.to, .ca = request.ca, .allow_private = true};

  auto [asking, answering] = StreamEnd::make();
  Endpoint authority = url.endpoint;
  if (authority.port == (url.tls ? https_port : http_port)) authority.port = 0;
  asking.request() = {.head = Head{.method = "POST",
                                   .authority = to_string(authority),
                                   .target = url.target,
                                   .fields = std::move(request.fields),
                                   .length = request.body.size(),
                                   .has_body = true},
                      .ended = true};
  asking.request().body.append(request.body);
  loop->start<Waiter>(*loop, asking, request.time_limit);
  pool.send({&rule, url.endpoint, url.tls ? Route::Protocol::https : Route::Protocol::http},
            std::move(answering), false);
  const Result<> ran = loop->run();
  const bool is_broken = asking.is_alone();
  loop->clear();
  TRY(ran);
  if (asking.response().ended) return std::move(asking.response());
  if (is_broken) return Failure(asking.failure().error);
  return fail(ErrorCode::gateway_reply, "the server's reply is too slow or too large");
}

}  // namespace mayfly::gateway
