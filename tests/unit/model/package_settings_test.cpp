#include "model/network/package_settings.h"

#include <gmock/gmock.h>

namespace mayfly {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Strings servers_of(const PackageGroup& group) {
  Strings servers;
  for (const AllowRule& rule : group.rules) {
    EXPECT_EQ(rule.access, Access::read);
    servers.push_back(to_string(Endpoint{rule.host, rule.port}));
  }
  return servers;
}

TEST(PackageSettings, NpmHasItsScopesAndOnlyDeclaredTokens) {
  const PackageGroup group = npm_group(
      R"({"registry": "https://me:hunter2@Main.test/npm", "@co:registry": "http://10.0.0.1:81/",
          "proxy": "https://other.test/"})",
      {{.env = "TOKEN", .hosts = {{"main.test"}}}});
  EXPECT_THAT(servers_of(group), ElementsAre("10.0.0.1:81", "main.test"));
  const std::string& text = group.settings.files.begin()->second;
  EXPECT_THAT(text,
              HasSubstr("registry=https://main.test/npm\n//main.test/npm/:_authToken=${TOKEN}\n"));
  EXPECT_THAT(text, Not(HasSubstr("hunter2")));
  EXPECT_THAT(npm_group("not JSON", {}).rules, IsEmpty());
}

TEST(PackageSettings, PipHasItsIndexesAndFiles) {
  const PackageGroup group = pip_group(
      "index https://u:p@one.test/simple\nextra http://two.test/s\nextra /local\nfiles "
      "three.test\n");
  EXPECT_THAT(servers_of(group), ElementsAre("two.test", "three.test", "one.test"));
  EXPECT_EQ(group.settings.variables.at("PIP_INDEX_URL"), "https://one.test/simple");
}

TEST(PackageSettings, GoNeverGoesDirect) {
  const PackageGroup group = go_group("one.test|https://two.test/go,direct\nsums.test+abc\n");
  EXPECT_THAT(servers_of(group), ElementsAre("one.test", "two.test", "sums.test"));
  EXPECT_EQ(group.settings.variables.at("GOPROXY"), "https://one.test/,https://two.test/go");
  EXPECT_THAT(servers_of(go_group("https://one.test\noff\n")), ElementsAre("one.test"));
  EXPECT_THAT(go_group("direct\nsums.test\n").rules, IsEmpty());
}

TEST(PackageSettings, AptHasEachServerOnce) {
  EXPECT_THAT(servers_of(apt_group("http://one.test/a/\nhttp://one.test/b/\nfile:/local/\n")),
              ElementsAre("one.test"));
}

TEST(PackageSettings, CargoPassesOverIndexesThatTheUserNeverNamed) {
  const PackageGroup group = cargo_group(
      "[source.crates-io]\nreplace-with = 'co'\n"
      "[registries.co]\nindex = 'sparse+https://index.test/'\ntoken = 'hunter2'\n",
      {{"index.test", R"({"dl": "https://files.test/{crate}/{version}"})"},
       {"stranger.test", R"({"dl": "https://stranger.test/"})"}});
  EXPECT_THAT(servers_of(group), ElementsAre("index.test", "files.test"));
  const std::string& text = group.settings.files.begin()->second;
  EXPECT_THAT(text, HasSubstr("sparse+https://index.test/"));
  EXPECT_THAT(text, Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace mayfly
