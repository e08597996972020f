// A request's way through the gateway. The test plays the supervisor and, by a stub dialler that
// hands out one end of a socket pair, the server.

#include "gateway/exchange.h"

#include <sys/socket.h>

#include <gmock/gmock.h>

#include "gateway/held_request.h"
#include "support/testing.h"

namespace mayfly::gateway {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class Stopper final : public Actor {
 public:
  using Actor::Actor;

 private:
  // Long enough for every other actor to come to rest.
  StepResult step() override {
    if (++steps_ < 5000) {
      waker().wake();
      return StepResult::wait;
    }
    waker().loop->stop();
    return StepResult::done;
  }

  int steps_ = 0;
};

class Exchanges : public ::testing::Test {
 protected:
  Exchanges() {
    context_.dial_context.connect = [this](const std::string& address, uint16_t port) {
      dialled.push_back(to_string(Endpoint{address, port}));
      os::FdPair ends = must(os::make_socket_pair());
      must(os::set_nonblocking(ends.first.get()));
      server_ = std::move(ends.second);
      return Result<os::Fd>(std::move(ends.first));
    };
  }
  ~Exchanges() override {
    task = {};
    loop_->clear();
  }

  void request(const AllowRule& rule, Head head, std::string_view body = {}) {
    config.network.allow = {rule};
    const Target target =
        Target::of({rule.host, 443}, config.network.allow, config.secrets).value();
    request_to(target, std::move(head), body);
  }

  void request_to(const Target& target, Head head, std::string_view body = {}) {
    auto [asking, answering] = StreamEnd::make();
    head.has_body = !body.empty();
    asking.request() = {.head = std::move(head), .ended = true};
    asking.request().body.append(body);
    task = std::move(asking);
    start_exchange(context_, std::make_shared<Origin>(Origin{target, true}), std::move(answering));
    settle();
  }

  FromGateway heard() { return must(supervisor_.receive<FromGateway>()); }

  void tell(const ToGateway& message) {
    must(supervisor_.send<ToGateway>(message));
    settle();
  }

  // Passes over whatever else the gateway has to say.
  template <class T>
  T await() {
    for (;;) {
      if (FromGateway message = heard(); auto* found = std::get_if<T>(&message)) return *found;
    }
  }

  void restrict(Restrictions restrictions) {
    tell(restrictions);
    await<Applied>();
  }

  bool is_closed_at_server() const {
    char byte = 0;
    return ::recv(server_.get(), &byte, 1, MSG_DONTWAIT) == 0;
  }

  std::string at_server() const {
    std::string bytes(buffer_limit, '\0');
    const ssize_t size = ::recv(server_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    return bytes.substr(0, static_cast<size_t>(std::max<ssize_t>(size, 0)));
  }

  Config config;
  Strings dialled;
  StreamEnd task;

 private:
  void settle() {
    loop_->start<Stopper>(*loop_);
    must(loop_->run());
  }

  std::unique_ptr<EventLoop> loop_ = must(EventLoop::create());
  os::FdPair ends_ = must(os::make_socket_pair());
  os::Channel supervisor_{std::move(ends_.first)};
  os::Channel channel_{std::move(ends_.second)};
  SupervisorLink link_{*loop_, channel_, must(os::duplicate(channel_.fd()))};
  Context context_{config, *loop_, link_};
  os::Fd server_;
};

const AllowRule local_model{.host = "model.test",
                            .to = Endpoint{"127.0.0.1", 11434},
                            .provider = true,
                            .transport = Transport::plain,
                            .server_name = Endpoint{"127.0.0.1", 11434}};
const AllowRule browsing_model = [] {
  AllowRule rule = local_model;
  rule.provider_web = true;
  return rule;
}();
const Head model_call{"POST", "model.test", "/v1/messages"};
constexpr std::string_view browsing_call = R"({"tools":[{"type":"web_search"}]})";

TEST_F(Exchanges, AWriteLeavesOnlyOnceItIsInTheJournal) {
  request({.host = "a.test", .to = Endpoint{"10.0.0.1"}}, {"DELETE", "a.test", "/x?key=1"});
  const TrafficRecord begun = std::get<TrafficReport>(heard()).records.at(0);
  EXPECT_EQ(begun.kind, TrafficRecord::Kind::begun);
  EXPECT_EQ(subject_of(begun), "DELETE a.test/x");
  EXPECT_EQ(dialled, Strings{});
  tell(Recorded{});
  EXPECT_EQ(dialled, Strings{"10.0.0.1:443"});
}

TEST_F(Exchanges, ANameThatLeadsToAPrivateAddressIsADenial) {
  request({.host = "a.test"}, {"GET", "a.test", "/"});
  tell(HostReply{.question = std::get<HostQuery>(heard()), .values = {"169.254.169.254"}});
  EXPECT_EQ(dialled, Strings{});
  EXPECT_EQ(task.response().head->status, 403);
  EXPECT_EQ(std::get<TrafficReport>(heard()).records.at(0).denial, Denial::private_address);
}

TEST_F(Exchanges, AModelCallIsNoWriteAndGoesWhereItsRuleSays) {
  request(local_model, model_call, "{}");
  const uint64_t id = std::get<CallBegun>(heard()).id;
  EXPECT_EQ(dialled, Strings{});
  tell(Decision{id});
  EXPECT_THAT(at_server(), StartsWith("POST /v1/messages HTTP/1.1\r\nHost: 127.0.0.1:11434\r\n"));
}

TEST_F(Exchanges, ARefusedModelCallNeverLeavesAndCostsNothing) {
  request(local_model, model_call, "{}");
  tell(Decision{std::get<CallBegun>(heard()).id, "no"});
  EXPECT_EQ(task.response().head->status, 402);
  EXPECT_EQ(dialled, Strings{});
  EXPECT_EQ(std::get<CallEnded>(heard()).tokens, Tokens());
}

TEST_F(Exchanges, BrowsingByTheProviderIsAWrite) {
  request(browsing_model, model_call, browsing_call);
  tell(Decision{std::get<CallBegun>(heard()).id});
  EXPECT_TRUE(std::get<TrafficReport>(heard()).records.at(0).browses);
  tell(Recorded{});
  EXPECT_THAT(at_server(), HasSubstr(browsing_call));
}

TEST_F(Exchanges, BrowsingByTheProviderIsDeniedByDefault) {
  request(local_model, model_call, browsing_call);
  EXPECT_EQ(task.response().head->status, 403);
  EXPECT_EQ(dialled, Strings{});
}

const AllowRule plain_host{
    .host = "a.test", .to = Endpoint{"10.0.0.1"}, .transport = Transport::plain};

TEST_F(Exchanges, ACutEndsAReadAndIsLifted) {
  request(plain_host, {"GET", "a.test", "/"});
  EXPECT_THAT(at_server(), StartsWith("GET /"));
  EXPECT_FALSE(is_closed_at_server());
  restrict({.cut = true});
  EXPECT_TRUE(is_closed_at_server());
  request(plain_host, {"GET", "a.test", "/"});
  EXPECT_THAT(task.response().body.view(), HasSubstr("cut the task's network"));
  restrict({});
  request(plain_host, {"GET", "a.test", "/again"});
  EXPECT_THAT(at_server(), StartsWith("GET /again"));
}

TEST_F(Exchanges, AFreezeEndsAWriteAndLeavesReadsAndModelCalls) {
  request(plain_host, {"PUT", "a.test", "/"}, "data");
  tell(Recorded{});
  EXPECT_THAT(at_server(), StartsWith("PUT /"));
  restrict({.frozen = true});
  EXPECT_TRUE(is_closed_at_server());
  EXPECT_EQ(task.response().head->status, 403);
  request(plain_host, {"GET", "a.test", "/"});
  EXPECT_THAT(at_server(), StartsWith("GET /"));
  request(local_model, model_call, "{}");
  tell(Decision{await<CallBegun>().id});
  EXPECT_THAT(at_server(), StartsWith("POST /v1/messages"));
  request(browsing_model, model_call, browsing_call);
  EXPECT_EQ(task.response().head->status, 403);
}

TEST_F(Exchanges, ARevocationEndsAndRefusesOnlyWhatCarriesASecret) {
  config.secrets = {{.env = "KEY", .hosts = {{"a.test"}}}};
  config.placeholders = {"stand-in"};
  const Head with_secret{"GET", "a.test", "/", 0, "", {{"Authorization", "stand-in"}}};
  request(plain_host, with_secret);
  tell(HostReply{await<HostQuery>(), {"the-real-value"}, std::chrono::hours(1)});
  EXPECT_THAT(at_server(), HasSubstr("the-real-value"));
  restrict({.revoked = true});
  EXPECT_TRUE(is_closed_at_server());
  request(plain_host, with_secret);
  EXPECT_THAT(task.response().body.view(), HasSubstr("revoked"));
  request(plain_host, {"GET", "a.test", "/open"});
  EXPECT_THAT(at_server(), StartsWith("GET /open"));
}

class UnlistedHost : public Exchanges {
 protected:
  // The gateway's first message is the held request, so the name was not looked up before it.
  void approve_and_resolve_to(const std::string& address) {
    config.network.unlisted = Unlisted::ask;
    request_to({{"new.test", 443}}, {"GET", "new.test", "/"});
    const uint64_t id = std::get<HeldRequest>(heard()).id;
    tell(AllowRule{.host = "new.test", .port = 443, .access = Access::read, .is_approved = true});
    tell(Decision{id});
    tell(HostReply{.question = await<HostQuery>(), .values = {address}});
  }
};

TEST_F(UnlistedHost, IsDialledOnceApproved) {
  approve_and_resolve_to("203.0.113.7");
  EXPECT_EQ(dialled, Strings{"203.0.113.7:443"});
}

TEST_F(UnlistedHost, StaysRefusedAtAPrivateAddress) {
  approve_and_resolve_to("169.254.169.254");
  EXPECT_EQ(dialled, Strings{});
  EXPECT_THAT(task.response().body.view(), HasSubstr("private address"));
}

TEST_F(Exchanges, AFreezeWithdrawsAWriteThatWaits) {
  AllowRule guarded = plain_host;
  guarded.approval = true;
  request(guarded, {"PUT", "a.test", "/"}, "data");
  const uint64_t id = std::get<HeldRequest>(heard()).id;
  tell(Restrictions{.frozen = true});
  EXPECT_EQ(await<HeldRequestEnded>().id, id);
  tell(Decision{id});
  EXPECT_EQ(dialled, Strings{});
  EXPECT_THAT(task.response().body.view(), HasSubstr("frozen"));
}

TEST(HeldRequests, EveryPartOfARequestChangesItsDigest) {
  const auto digest = [](const Endpoint& to, bool has_tls, const Head& head, const char* body,
                         Fields trailers = {}) {
    Message rest{.trailers = std::move(trailers)};
    rest.body.append(body);
    return digest_of(to, has_tls, head, rest);
  };
  const Endpoint to{"a.test", 443};
  const Head put{"PUT", "a.test", "/"};
  const std::set digests{digest(to, true, put, "x"),
                         digest(to, true, put, "y"),
                         digest(to, false, put, "x"),
                         digest({"a.test", 80}, true, put, "x"),
                         digest(to, true, {"POST", "a.test", "/"}, "x"),
                         digest(to, true, {"PUT", "a.test", "/?"}, "x"),
                         digest(to, true, {"PUT", "a.test", "/", 0, "", {{"a", "b"}}}, "x"),
                         digest(to, true, put, "x", {{"a", "b"}})};
  EXPECT_EQ(digests.size(), 8);
  EXPECT_TRUE(digests.contains(digest(to, true, put, "x")));
}

}  // namespace
}  // namespace mayfly::gateway
