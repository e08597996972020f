#include <random>

#include <gmock/gmock.h>

#include "os/base64.h"
#include "review/masking.h"

namespace mayfly::review {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string made_up(size_t size, Alphabet alphabet = Alphabet::alphanumeric) {
  static std::mt19937 chance(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
  std::string text;
  while (text.size() < size) {
    const std::string one(1, static_cast<char>(chance() % 128));
    if (run_of(alphabet, one) == 1 && one != ".") text += one;
  }
  return text;
}

Strings rules_in(std::string_view text, const OwnSecrets& own = {}) {
  Strings rules;
  SecretFinder(own).scan(text, [&](const SecretMatch& one) { rules.emplace_back(one.rule); });
  return rules;
}

std::string pem(std::string_view label, const Strings& lines, const std::string& between = "\n") {
  const std::string name = std::string(label) + "-----";
  return "-----BEGIN " + name + between + joined(lines, between) + between + "-----END " + name;
}

TEST(SecretFinder, EachFormatNeedsAWholeRandomBody) {
  for (const TokenFormat& format : token_formats()) {
    if (format.confirm != nullptr) continue;
    for (const std::string_view prefix : split(format.prefixes, ' ')) {
      SCOPED_TRACE(prefix);
      const std::string start =
          std::string(prefix) + (format.start == TokenFormat::Start::label ? "\": \"" : "");
      const std::string body = made_up(format.least, format.alphabet);
      EXPECT_THAT(rules_in(start + body), ElementsAre(format.rule));
      EXPECT_THAT(rules_in(start + body.substr(1) + " "), IsEmpty());
      EXPECT_THAT(rules_in(start + std::string(format.least, '0')), IsEmpty());
    }
  }
}

TEST(SecretFinder, AShortPrefixHasToBeginAWord) {
  const std::string key = "AKIA" + made_up(16, Alphabet::upper);
  for (const char* before : {"", "id=", "\\n", "%3D", "\x1b[1;31m", "\\u0022", "\xff"}) {
    EXPECT_THAT(rules_in(before + key), ElementsAre("aws-key")) << before;
  }
  EXPECT_THAT(rules_in("SLOV" + key), IsEmpty());
  EXPECT_THAT(rules_in(key + "b"), IsEmpty());
}

TEST(SecretFinder, WhatDocumentationWritesIsNoToken) {
  for (const auto& [prefix, body] : {std::pair{"AKIA", "IOSFODNN7EXAMPLE"},
                                     {"ghp_", "0123456789abcdefghijklmnopqrstuvwxyz"},
                                     {"glpat-", "put-your-own-token-in-this-place"},
                                     {"sk_live_", "YOURSECRETKEYGOESRIGHTHERE"}}) {
    EXPECT_THAT(rules_in(std::string(prefix) + body), IsEmpty()) << prefix;
  }
}

TEST(SecretFinder, AWebTokenNeedsItsSignature) {
  const std::string claims = "eyJ" + made_up(30) + ".eyJ" + made_up(60) + ".";
  EXPECT_THAT(rules_in(claims + made_up(43)), ElementsAre("jwt"));
  EXPECT_THAT(rules_in(claims), IsEmpty());
}

TEST(SecretFinder, APrivateKeyIsFoundAndMaskedHoweverItIsQuoted) {
  const Strings lines{made_up(64), made_up(64), made_up(20)};
  const Strings stars{std::string(64, '*'), std::string(64, '*'), std::string(20, '*')};
  for (const char* between :
       {"\n", "\r\n", "\\n", "\\\\n", " ", "\n    # ", "\\n\" +\n  \"", "\n// "}) {
    EXPECT_EQ(masked(pem("RSA PRIVATE KEY", lines, between)),
              pem("RSA PRIVATE KEY", stars, between));
  }
  EXPECT_THAT(rules_in(pem("PGP PRIVATE KEY BLOCK", {"Version: 2", "", lines[0]})),
              ElementsAre("private-key"));
  EXPECT_THAT(rules_in(to_base64(pem("PRIVATE KEY", lines))), ElementsAre("private-key"));
  EXPECT_THAT(rules_in(pem("CERTIFICATE", lines)), IsEmpty());
  EXPECT_THAT(rules_in(pem("PRIVATE KEY", {"..."}) + lines[0]), IsEmpty());
}

TEST(SecretFinder, AnOwnValueIsFoundAnywhereInBase64ThatIsBrokenIntoLines) {
  const OwnSecrets own{{"KEY", "made up/" + made_up(12)}};
  for (size_t offset = 0; offset < 60; ++offset) {
    std::string digits = to_base64(std::string(offset, '.') + own[0].text + made_up(60));
    digits.insert(76, offset % 2 == 0 ? "\n" : "\r\n");
    EXPECT_THAT(rules_in(digits, own), ElementsAre("own-secret")) << offset;
    EXPECT_THAT(rules_in(digits), IsEmpty());
  }
  EXPECT_THAT(rules_in("a test", {{"KEY", "test"}}), IsEmpty());
}

TEST(Masker, GivesWhatAWholeTextWouldHoweverItIsCut) {
  const std::string value = made_up(20);
  const SecretFinder finder({{"KEY", value}});
  const std::string token = "ghp_" + made_up(36);
  const std::string text =
      "sk-learn " + token + "\n" + pem("EC PRIVATE KEY", {made_up(64), made_up(64), made_up(9)}) +
      std::string(200, '.') + pem("PRIVATE KEY", {made_up(64), made_up(12)}, "\\n") +
      " SECRET_ACCESS_KEY = " + made_up(40) + " " + to_base64(token) + " hf_short " + token;
  const std::string expected = masked(text, finder);
  ASSERT_EQ(std::ranges::count(expected, '*'), 36 + 137 + 76 + 40 + 50 + 36);
  for (size_t step = 1; step < 150; ++step) {
    Masker masker;
    std::string output;
    for (size_t at = 0; at < text.size(); at += step)
      output += masker.pass(text.substr(at, step), finder);
    EXPECT_EQ(output + masker.finish(finder), expected) << step;
  }

  // The price of echoing at once what is typed.
  Masker masker;
  std::string output;
  for (const char c : value) output += masker.pass({&c, 1}, finder);
  EXPECT_EQ(output, value.substr(0, 3) + std::string(17, '*'));
}

TEST(Masker, KeepsBackNoOrdinaryTyping) {
  const SecretFinder finder({{"KEY", "mayfly-" + made_up(32, Alphabet::hex), true}});
  Masker masker;
  for (const char c :
       std::string_view("$ git status; mayfly ls; npm test # a task-list\r\nName? ")) {
    EXPECT_EQ(masker.pass({&c, 1}, finder), std::string(1, c));
  }
}

}  // namespace
}  // namespace mayfly::review
