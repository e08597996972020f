#include <gmock/gmock.h>

#include "model/network/address.h"
#include "model/network/match.h"
#include "model/network/rules.h"
#include "model/spec/composition.h"
#include "support/testing.h"

namespace mayfly {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Pair = std::pair<std::string_view, std::string_view>;

TEST(Allow, IsReadAsPeopleTypeIt) {
  for (const auto& [text, meaning] : std::initializer_list<Pair>{
           {"example.com", "example.com (read and write)"},
           {" API.Example.COM.:8443 , READ", "api.example.com:8443 (read)"},
           {"*.example.com", "*.example.com (read and write)"},
           {"HTTPS://example.com/", "example.com (read and write)"},
           {"https://example.com:444/v1/?q=1,read", "example.com:444 (read; paths /v1, /v1/**)"},
           {"ssh://git@example.com/a/b.git", "example.com:22 (read and write)"},
           {"[2001:DB8:0::1]:22", "[2001:db8::1]:22 (read and write)"},
       }) {
    EXPECT_EQ(to_string(must(parse_allow(text))), meaning);
  }
}

TEST(Allow, RefusesWhatCouldNeverWork) {
  for (const auto& [text, code] : std::initializer_list<Pair>{
           {"", "network.bad_host"},
           {"*", "network.bad_host"},
           {"a.*.com", "network.bad_host"},
           {"a..com", "network.bad_host"},
           {"127.1", "network.bad_host"},
           {"0x7f000001", "network.bad_host"},
           {"https://me:word@example.com", "network.bad_host"},
           {"example.com:0", "network.bad_port"},
           {"example.com:65536", "network.bad_port"},
           {"example.com,write", "network.bad_option"},
           {"localhost:5432", "network.private_address"},
           {"10.0.0.1", "network.private_address"},
           {"[::ffff:10.0.0.1]", "network.private_address"},
       }) {
    EXPECT_EQ(error_of(parse_allow(text)).code_name(), code) << text;
  }
}

TEST(Secret, AMistakeNeverRepeatsTheValue) {
  EXPECT_EQ(must(parse_secret("TOKEN@Example.com,*.b.org:1")).hosts,
            (std::vector<Endpoint>{{"example.com", 0}, {"*.b.org", 1}}));
  EXPECT_THAT(error_of(parse_secret("T=made-up@example.com")).message, Not(HasSubstr("made-up")));
  EXPECT_THAT(error_of(parse_stored_secret("made-up")).message, Not(HasSubstr("made-up")));
  EXPECT_THAT(error_of(parse_url("http://a:made/up@b")).message, Not(HasSubstr("made")));
}

TEST(Rules, MatchWholeLabelsAndPorts) {
  const AllowRules rules{{.host = "*.example.com"}, {.host = "a.example.com"}, {"b.org", 22}};
  EXPECT_EQ(rules_for(rules, {"a.example.com", 443}), (std::vector{&rules[1], rules.data()}));
  EXPECT_EQ(rules_for(rules, {"x.y.example.com", 80}).size(), 1);
  EXPECT_EQ(rules_for(rules, {"b.org", 22}).size(), 1);
  for (const Endpoint& other : std::initializer_list<Endpoint>{
           {"example.com", 443}, {"notexample.com", 443}, {"a.example.com", 22}, {"b.org", 443}}) {
    EXPECT_TRUE(rules_for(rules, other).empty()) << other.host;
  }
}

TEST(Paths, MatchOnlyWhenEveryReadingDoes) {
  for (const auto& [pattern, path] : std::initializer_list<Pair>{
           {"/v1/**", "/v1/a/b"},
           {"/v1/**", "/v1/"},
           {"/v1/**", "/v1/@scope%2fname"},
           {"/v1/**", "/%761/a..b/100%25"},
           {"/@scope%2f*", "/@scope%2Fname"},
           {"/m/*:generate", "/m/x-1.5:generate"},
       }) {
    EXPECT_TRUE(path_matches(pattern, path)) << path;
  }
  for (const char* path : {"/v1", "/v10/a", "/v1/../a", "/v1/%2e%2E/a", "/v1/..%2fa", "/v1/..;/a",
                           "/v1/..\\a", "/v1/%252e%252e/a", "/v1/%25252e%25252e/a", "/v1%2fa",
                           "/v1/%00", "/v1/%c0%ae%c0%ae/a", "//v1/a"}) {
    EXPECT_FALSE(path_matches("/v1/**", path)) << path;
  }
  EXPECT_FALSE(path_matches("/v1/*", "/v1/a%2fb"));
  EXPECT_FALSE(path_matches("/*.json", "/admin;.json"));
  EXPECT_FALSE(path_matches("/v1/*/public", "/v1//public"));
}

TEST(ReadAccess, IsGetHeadAndGitFetch) {
  const AllowRule rule{.access = Access::read};
  const std::string_view git = "application/x-git-upload-pack-request";
  for (const RequestFacts& read : std::initializer_list<RequestFacts>{
           {"GET", "/"}, {"HEAD", "/"}, {"POST", "/a.git/git-upload-pack", git}}) {
    EXPECT_EQ(mismatch_of(rule, read), RuleMismatch::none) << read.method;
  }
  for (const RequestFacts& write : std::initializer_list<RequestFacts>{
           {"POST", "/"},
           {"POST", "/a.git/git-receive-pack", git},
           {"POST", "/a.git/git-upload-pack", "application/json"},
           {"POST", "/api;/git-upload-pack", git},
           {.method = "GET", .path = "/", .has_body = true},
           {.method = "GET", .path = "/", .upgrades = true},
           {.method = "GET", .path = "/", .overrides_method = true}}) {
    EXPECT_EQ(mismatch_of(rule, write), RuleMismatch::access) << write.method << write.path;
    EXPECT_EQ(mismatch_of({}, write), RuleMismatch::none);
  }
}

TEST(Addresses, OnlyGlobalOnesAreDialledUnasked) {
  for (const char* address : {"203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"}) {
    EXPECT_TRUE(may_dial({}, address)) << address;
  }
  for (const char* address :
       {"127.0.0.1", "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "::1", "fd12::1",
        "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"}) {
    EXPECT_FALSE(may_dial({}, address)) << address;
    EXPECT_TRUE(may_dial({.allow_private = true}, address)) << address;
  }
  for (const char* address :
       {"169.254.169.254", "fd00:ec2::254", "fe80::1", "0.0.0.0", "::", "224.0.0.1", "name"}) {
    EXPECT_FALSE(may_dial({.allow_private = true}, address)) << address;
  }
}

Result<> admit_phase(const Network& network, const Secrets& secrets) {
  Composition composition;
  composition.add(network);
  composition.add(secrets);
  return admit(composition, "the agent");
}

TEST(Composition, AllThreeAreRefusedAndAnyTwoAdmitted) {
  const Secrets secrets{{.env = "TOKEN"}};
  const AllowRule read{.host = "docs.org", .access = Access::read};
  const AllowRule write{.host = "api.org", .trusted = true};
  EXPECT_THAT(error_of(admit_phase({{read, write}}, secrets)).message,
              AllOf(HasSubstr("docs.org"), HasSubstr("TOKEN"), HasSubstr("api.org")));
  EXPECT_FALSE(admit_phase({.allow = {read}, .forward = {5432}}, secrets));
  EXPECT_TRUE(admit_phase({{read}}, secrets));
  EXPECT_TRUE(admit_phase({{write}}, secrets));
  EXPECT_TRUE(admit_phase({{read, write}}, {{.env = "KEY", .provider = true}}));
  EXPECT_TRUE(admit_phase({{read, {.host = "model.org", .provider = true}}}, secrets));
  EXPECT_TRUE(admit_phase({{{.host = "docs.org", .methods = {"GET"}}}}, secrets));
}

TEST(Composition, AGuardedWriteIsAttended) {
  EXPECT_TRUE(admit_phase({{must(parse_allow("api.org,ask"))}}, {{.env = "TOKEN"}}));
  EXPECT_FALSE(admit_phase({{must(parse_allow("api.org"))}}, {{.env = "TOKEN"}}));
}

TEST(AskedHosts, ARuleCoversOnlyItsOwnPortAndAccess) {
  const std::vector<std::tuple<const char*, const char*, bool>> cases{
      {"a.org", "a.org:443,read", true}, {"*.a.org", "x.a.org", true},
      {"a.org:22", "a.org:22", true},    {"a.org,read", "a.org", false},
      {"a.org", "a.org:22", false},      {"a.org:443", "a.org", false},
      {"a.org", "x.a.org", false},       {"https://a.org/v1", "a.org", false}};
  for (const auto& [rule, asked, expected] : cases) {
    EXPECT_EQ(covers(must(parse_allow(rule)), must(parse_asked(asked))), expected) << rule << asked;
    EXPECT_EQ(asked_text(must(parse_asked(asked))), asked);
  }
}

TEST(Composition, KnowsACredentialByItsLooks) {
  for (const char* name : {"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "API_KEY"}) {
    EXPECT_TRUE(variable_looks_secret(name, "x")) << name;
  }
  for (const char* name : {"JAVA_HOME", "TOKENIZERS_PARALLELISM", "SSH_AUTH_SOCK", "PWD"}) {
    EXPECT_FALSE(variable_looks_secret(name, "x")) << name;
  }
  EXPECT_TRUE(variable_looks_secret("DATABASE_URL", "postgres://me:word@db/app"));
  EXPECT_FALSE(variable_looks_secret("DATABASE_URL", "postgres://me@db:5432/app"));
  EXPECT_TRUE(file_looks_secret("app/.env.local"));
  EXPECT_FALSE(file_looks_secret("app/.env.example"));
}

}  // namespace
}  // namespace mayfly
