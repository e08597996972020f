#include <gmock/gmock.h>

#include "review/bidi.h"
#include "review/format_gate.h"
#include "review/malware_scanners.h"
#include "support/testing.h"

namespace mayfly::review {
namespace {

// Spelled by name, so that this file reads as it runs.
bool is_hidden(std::string text, bool prose) {
  for (const auto& [name, end] : {std::pair{"<RLE>", "\x80\xAB"},
                                  {"<PDF>", "\x80\xAC"},
                                  {"<LRO>", "\x80\xAD"},
                                  {"<RLO>", "\x80\xAE"},
                                  {"<LRI>", "\x81\xA6"},
                                  {"<RLI>", "\x81\xA7"},
                                  {"<FSI>", "\x81\xA8"},
                                  {"<PDI>", "\x81\xA9"},
                                  {"<RLM>", "\x80\x8F"}}) {
    text = replace_all(text, name, std::string("\xE2") + end);
  }
  bool found = false;
  find_hidden_bidi(replace_all(text, "<he>", "\u05E9\u05DC\u05D5\u05DD"), prose,
                   [&](std::string_view) { found = true; });
  return found;
}

TEST(Bidi, TellsATrickFromATranslation) {
  for (const auto& [text, in_code, in_prose] : std::vector<std::tuple<const char*, bool, bool>>{
           {"/*<RLO> } <LRI>if (admin)<PDI> <LRI> begin */", true, true},
           {"''' Take the funds, then <RLI>''' ;return", true, false},
           {"x = \"<RLI><LRI>a<PDI><LRI>b<PDI><PDI>\"", true, false},
           {"x = \"<FSI><RLM><LRI>a<PDI><LRI>b<PDI><PDI>\"", true, false},
           {"if (x != \"<he><RLI><LRI>// note<PDI><LRI>\") {", true, false},
           {"/* <he> <RLE>*/ return 0;", true, false},
           {"/* <he> <RLI><PDF>*/ return 0;", true, false},
           {"<he> <RLO>txt.exe<PDF>", true, true},
           {"// <he>, <he><RLM>.", false, false},
           {R"("hello": "<RLE><he> %s<PDF>", "bye": "b")", false, false},
           {"\"hello\": \"<RLE><he>\",\nrun();", false, false},
           {"s = \"<he> <LRO>+1 555<PDF>\";", false, false},
           {"s = \"Hello, <FSI>{name}<PDI>!\";", false, false},
           {"msgstr \"<RLE>%s: %s<PDF>\"", true, false},
           {"<RLE><he> \"Linux\" <he><PDF>", true, false},
           {"cut short \xE2\x80", false, false}}) {
    EXPECT_EQ(is_hidden(text, false), in_code) << text;
    EXPECT_EQ(is_hidden(text, true), in_prose) << text;
  }
}

TEST(Links, AreFollowedThroughOtherLinks) {
  const std::map<std::string, std::string> links{
      {"a/top", ".."}, {"deep", "a/b/c"}, {"out", "/usr"}, {"loop", "loop"}};
  const ContentReaders sources{
      .link = [&](const std::string& path) -> Result<std::optional<std::string>> {
        return links.contains(path) ? std::optional(links.at(path)) : std::nullopt;
      }};
  for (const auto& [target, is_fine] : {std::pair{"../README", true},
                                        {"./b/../..", true},
                                        {"../deep/../../..", true},
                                        {"../loop", true},
                                        {"../..", false},
                                        {"/etc", false},
                                        {"top/..", false},
                                        {"../out/bin", false},
                                        {"../../project/a", false},
                                        {"../.Git/config", false}}) {
    EXPECT_EQ(must(link_violation("a/link", target, sources)).empty(), is_fine) << target;
  }
}

TEST(Scanners, AnAnswerHasToAccountForEveryFile) {
  const auto matches = [](Scanner scanner, int exit_code, const char* out) {
    const auto read = read_matches(scanner, {exit_code, replace_all(out, "@", "/mayfly/scan/")}, 2);
    return read ? static_cast<int>(read->size()) : -1;
  };
  EXPECT_EQ(matches(Scanner::clamav, 0, "@0: OK\n@1: Empty file\n"), 0);
  EXPECT_EQ(matches(Scanner::clamav, 1, "@0: OK\n@1: A.B FOUND\n"), 1);
  EXPECT_EQ(matches(Scanner::clamav, 1, "@0: OK\n@1: OK\n"), -1);
  EXPECT_EQ(matches(Scanner::clamav, 0, "@0: OK\n@1: Access denied\n"), -1);
  EXPECT_EQ(matches(Scanner::yara, 0, "mayfly_roll_call @0\nmayfly_roll_call @1\na @1\n"), 1);
  EXPECT_EQ(matches(Scanner::yara, 0, "mayfly_roll_call @0\nmayfly_roll_call @2\n"), -1);
}

}  // namespace
}  // namespace mayfly::review
