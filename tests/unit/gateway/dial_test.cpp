// Which addresses are dialled. The resolver and the dialler are stubs: nothing here makes a socket.

#include "gateway/http/dial.h"

#include <gmock/gmock.h>

#include "gateway/name_table.h"
#include "model/network/layout.h"
#include "support/testing.h"

namespace mayfly::gateway {
namespace {

struct Idle final : Actor {
  using Actor::Actor;
  StepResult step() override { return StepResult::done; }
};

struct Outcome {
  Strings dialled;
  ErrorCode code{};
};

Outcome dial(const AllowRule& rule, const Strings& resolved, const Proxies& proxies = {}) {
  const auto loop = must(EventLoop::create());
  const TrustStore trust;
  const CertificateAuthority authority;
  Tls tls(trust, authority);
  Outcome outcome;
  DialContext dial_context{*loop, tls, proxies,
                           [&](const std::string& /*name*/) {
                             auto promise = std::make_shared<Promise>();
                             promise->keep({.values = resolved}, {});
                             return promise;
                           },
                           [&](const std::string& address, uint16_t port) -> Result<os::Fd> {
                             outcome.dialled.push_back(to_string(Endpoint{address, port}));
                             return fail(ErrorCode::system, "not dialled");
                           }};
  Idle owner(*loop);
  outcome.code = error_of(Dial(dial_context, {&rule, {"a.org", 443}}, owner).advance()).code;
  return outcome;
}

TEST(Dial, ANameThatLeadsToAPrivateAddressIsNotDialled) {
  for (const char* address : {"127.0.0.1", "10.0.0.1", "169.254.169.254", "::ffff:192.168.0.1",
                              "fd00:ec2::254", "0.0.0.0"}) {
    const Outcome outcome = dial({}, {address});
    EXPECT_EQ(outcome.code, ErrorCode::gateway_private_address);
    EXPECT_EQ(outcome.dialled, Strings{}) << address;
  }
}

TEST(Dial, OnlyTheFitAddressesAreTriedAndFamiliesAlternate) {
  EXPECT_EQ(dial({}, {"2001:db8::1", "2001:db8::2", "10.0.0.1", "203.0.113.1"}).dialled,
            (Strings{"[2001:db8::1]:443", "203.0.113.1:443", "[2001:db8::2]:443"}));
  EXPECT_EQ(dial({.allow_private = true}, {"169.254.169.254", "10.0.0.1"}).dialled,
            Strings{"10.0.0.1:443"});
  EXPECT_EQ(dial({.to = Endpoint{"10.0.0.2", 8443}}, {}).dialled, Strings{"10.0.0.2:8443"});
}

TEST(Dial, AProxyIsNotAskedForAPrivateAddress) {
  const Proxies proxies = must(Proxies::of_host({{"https_proxy", "10.0.0.9:3128"}}));
  EXPECT_EQ(dial({}, {"203.0.113.1"}, proxies).dialled, Strings{"10.0.0.9:3128"});
  EXPECT_EQ(dial({}, {"203.0.113.1", "10.0.0.1"}, proxies).dialled, Strings{});
}

TEST(Proxies, FollowTheUsualVariables) {
  const Proxies proxies = must(Proxies::of_host({{"HTTPS_PROXY", "http://me:p%40ss@proxy:8080/"},
                                                 {"no_proxy", ".corp, a.org:444,10.0.0.0/8"}}));
  EXPECT_EQ(proxies.choose({"a.org", 443}, false)->credentials, "bWU6cEBzcw==");
  EXPECT_EQ(proxies.choose({"a.org", 80}, true), nullptr);
  EXPECT_NE(proxies.choose({"notcorp", 443}, false), nullptr);
  for (const char* host : {"git.corp", "corp", "10.1.1.1", "localhost"}) {
    EXPECT_EQ(proxies.choose({host, 443}, false), nullptr) << host;
  }
  EXPECT_EQ(proxies.choose({"a.org", 444}, false), nullptr);
  EXPECT_EQ(error_of(Proxies::of_host({{"ALL_PROXY", "socks5://x"}})).code,
            ErrorCode::network_bad_proxy);
}

TEST(NameTable, EachAllowedNameHasAnAddressWithAListener) {
  const Network network{
      .allow = {{"b.org", 22}, {"*.c.org", 443}, {"localhost", 81}, {"10.0.0.1", 82}}};
  Strings told;
  NameTable names(network, {}, [&](const std::string& name) { told.push_back(name); });
  EXPECT_EQ(names.address_of("b.org"), "198.18.0.2");
  EXPECT_EQ(names.address_of("x.c.org"), "198.18.0.3");
  EXPECT_EQ(names.address_of("c.org"), std::nullopt);
  EXPECT_EQ(names.destination_of("198.18.0.3", 443), (Endpoint{"x.c.org", 443}));
  EXPECT_EQ(names.destination_of("::1", 81), (Endpoint{"localhost", 81}));
  EXPECT_EQ(NameTable(network, told, {}).destination_of("198.18.0.3", 443).host, "x.c.org");

  const NetworkLayout layout = must(layout_of(network));
  EXPECT_EQ(layout.addresses, Strings{"10.0.0.1"});
  EXPECT_EQ(
      layout.listeners,
      (std::vector<Endpoint>{
          {"198.18.0.2", 22}, {"127.0.0.1", 81}, {"::1", 81}, {"10.0.0.1", 82}, {"0.0.0.0", 443}}));
}

}  // namespace
}  // namespace mayfly::gateway
