#include "gateway/posting.h"

#include "gateway/pool.h"

namespace mayfly::gateway {
namespace {

// Stops the loop when a response is whole, too large or too late.
class Waiter final : public Actor {
 public:
  Waiter(Loop& loop, const StreamEnd& stream, Duration allowed)
      : Actor(loop), stream_(stream), deadline_(now() + allowed) {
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
  Time deadline_;
};

}  // namespace

Result<Message> post(Posting posting, const HostAccess& host) {
  const Url& url = posting.url;
  const std::unique_ptr<Loop> loop = TRY(Loop::create());
  const Authority none;
  Tls tls(host.trust, none);
  Outside outside{*loop, tls, host.proxies, [&](const std::string& name) {
                    auto promise = std::make_shared<Promise>();
                    promise->keep(host.resolve(name), {});
                    return promise;
                  }};
  Pool pool(outside);
  const AllowRule rule{.to = posting.to, .ca = posting.ca, .allow_private = true};

  auto [asking, answering] = StreamEnd::make();
  Endpoint authority = url.endpoint;
  if (authority.port == (url.tls ? https_port : http_port)) authority.port = 0;
  asking.request() = {.head = Head{.method = "POST",
                                   .authority = to_string(authority),
                                   .target = url.target,
                                   .fields = std::move(posting.fields),
                                   .length = posting.body.size(),
                                   .has_body = true},
                      .ended = true};
  asking.request().body.append(posting.body);
  loop->start<Waiter>(*loop, asking, posting.time_limit);
  pool.send({&rule, url.endpoint, url.tls ? Route::Protocol::https : Route::Protocol::http},
            std::move(answering), false);
  const Result<> ran = loop->run();
  const bool is_broken = asking.is_alone();
  loop->clear();
  TRY(ran);
  if (asking.response().ended) return std::move(asking.response());
  if (is_broken) return Failure(asking.breakage().error);
  return fail("gateway.reply", "the server's reply is too slow or too large");
}

}  // namespace mayfly::gateway
