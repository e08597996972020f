// The parts of os/ that work on values alone: text, paths, digests, times and variables.

#include "os/text.h"

#include <climits>
#include <tuple>

#include "os/clock.h"
#include "os/digest.h"
#include "os/environment.h"
#include "os/path.h"
#include "support/testing.h"

namespace mayfly {
namespace {

using namespace std::literals;
using Views = std::vector<std::string_view>;
using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

TEST(Text, SplitDropsEmptyPieces) {
  EXPECT_EQ(split("/a//b/", '/'), (Views{"a", "b"}));
  EXPECT_EQ(split("", '/'), Views{});
}

TEST(Text, CutStopsAtTheFirstSeparator) {
  EXPECT_EQ(cut("a=b=c", '='), std::pair("a"sv, "b=c"sv));
  EXPECT_EQ(cut("abc", '='), std::pair("abc"sv, ""sv));
}

TEST(Text, SmallOperations) {
  EXPECT_EQ(joined({"", "a", "b"}, ", "), ", a, b");
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(to_lower("AZ@[É"), "az@[É");
  EXPECT_EQ(replace_all("aXa", "a", "aa"), "aaXaa");
  EXPECT_EQ(replace_all("abc", "", "x"), "abc");
  EXPECT_EQ(counted(1, "file") + ", " + counted(0, "file"), "1 file, 0 files");
}

TEST(Text, ParseIntegerTakesOnlyAWholeNumberThatFits) {
  EXPECT_EQ(parse_integer<uint8_t>("255"), 255);
  for (const char* text : {"256", "-1", "", " 1", "1 ", "1x", "+1"}) {
    EXPECT_EQ(parse_integer<uint8_t>(text), std::nullopt) << text;
  }
}

TEST(Text, PrintableEscapesWhatCouldSteerATerminal) {
  const std::string right_to_left_override{'\xe2', '\x80', '\xae'};
  for (const auto& [text, shown] : Pairs{
           {"plain é 日本 🙂", "plain é 日本 🙂"},
           {"a\nb\tc\r", R"(a\nb\tc\r)"},
           {"\x1b[2J\x7f\0"sv, R"(\x1b[2J\x7f\x00)"},
           {"\xc2\x9b", "\\u009b"},
           {right_to_left_override, "\\u202e"},
           {"\xff", R"(\xff)"},
           {"cut \xe6\x97", R"(cut \xe6\x97)"},
           {"overlong \xc0\xaf", R"(overlong \xc0\xaf)"},
           {"surrogate \xed\xa0\x80", R"(surrogate \xed\xa0\x80)"},
           {"beyond \xf4\x90\x80\x80", R"(beyond \xf4\x90\x80\x80)"},
       }) {
    EXPECT_EQ(printable(text), shown);
  }
  EXPECT_EQ(printable_lines("a\n\t\x1b\r"), "a\n\t\\x1b\\r");
  EXPECT_EQ(valid_utf8("\x1b\n\xff"), "\x1b\n\\xff");
}

TEST(Text, ShortenedCutsBetweenCharacters) {
  const std::string text = "aé日本🙂z";
  EXPECT_EQ(shortened(text, text.size()), text);
  EXPECT_EQ(shortened(text, 8), "aé...");
  for (size_t limit = 3; limit < text.size(); ++limit) {
    const std::string result = shortened(text, limit);
    EXPECT_LE(result.size(), limit);
    EXPECT_EQ(valid_utf8(result), result);
  }
}

TEST(Text, AShellReadsQuotedWordsBack) {
  const os::TemporaryDir dir = scratch_dir();
  EXPECT_EQ(shell_quoted("src/a-b_c.d"), "src/a-b_c.d");
  for (const std::string word : {"", "a b", "it's", "$HOME", "`id`", "*", "~", "#", "\\", "a\nb"}) {
    EXPECT_EQ(shell(*dir, "printf '<%s>' " + shell_quoted(word)), "<" + word + ">");
  }
}

TEST(Path, JoinsAndParts) {
  for (const auto& [parent, name, path] : {
           std::tuple{"a/b", "c", "a/b/c"},
           {"/", "a", "/a"},
           {"", "a", "a"},
       }) {
    EXPECT_EQ(os::join(parent, name), path);
    EXPECT_EQ(os::parent_of(path), parent);
    EXPECT_EQ(os::name_of(path), name);
  }
  EXPECT_EQ(os::join("a", ""), "a");
}

TEST(Path, AbsoluteIsNormal) {
  for (const auto& [path, expected] : Pairs{
           {"c", "/a/b/c"},
           {"", "/a/b"},
           {"./c//d/", "/a/b/c/d"},
           {"../c", "/a/c"},
           {"../../../..", "/"},
           {"/x/../y", "/y"},
           {"...", "/a/b/..."},
       }) {
    EXPECT_EQ(os::absolute(path, "/a/b"), expected);
  }
}

TEST(Path, WithinGoesByWholeNames) {
  for (const auto& [path, directory] : Pairs{{"/a", "/a"}, {"/a/b", "/a"}, {"/a", "/"}}) {
    EXPECT_TRUE(os::is_within(path, directory)) << path << " in " << directory;
  }
  for (const auto& [path, directory] : Pairs{{"/ab", "/a"}, {"/a", "/a/b"}, {"/", "/a"}}) {
    EXPECT_FALSE(os::is_within(path, directory)) << path << " in " << directory;
  }
}

TEST(Digest, MatchesCoreutilsWhateverThePieces) {
  const os::TemporaryDir dir = scratch_dir();
  const std::string text = std::string(1000, 'a') + "\0\xff"s;
  for (const auto& [kind, program] :
       {std::pair{os::HashKind::sha1, "sha1sum"}, {os::HashKind::sha256, "sha256sum"}}) {
    os::Hasher hasher(kind);
    hasher.update(text.substr(0, 65));
    hasher.update(text.substr(65));
    EXPECT_EQ(hasher.finish() + "  -\n", shell(*dir, program, text));
  }
}

TEST(Digest, Hexadecimal) {
  EXPECT_EQ(os::to_hex("\0\x7f\xff"sv), "007fff");
  EXPECT_EQ(os::from_hex("007fFF"), "\0\x7f\xff"s);
  for (const char* bad : {"0", "0g", "-1", " 1"}) EXPECT_EQ(os::from_hex(bad), std::nullopt) << bad;
}

TEST(Digest, RandomBytesDiffer) {
  EXPECT_EQ(os::random_bytes(1000).size(), 1000U);
  EXPECT_NE(os::random_bytes(16), os::random_bytes(16));
}

TEST(Clock, TimesAreWrittenAndReadBack) {
  for (const auto& [milliseconds, text] : {
           std::pair<int64_t, const char*>{0, "1970-01-01T00:00:00.000Z"},
           {1'709'251'199'007, "2024-02-29T23:59:59.007Z"},
       }) {
    EXPECT_EQ(os::format_time(milliseconds), text);
    EXPECT_EQ(os::parse_time(text), milliseconds);
  }
  EXPECT_EQ(os::parse_time("yesterday"), std::nullopt);
}

TEST(Clock, DeadlinesFitPoll) {
  EXPECT_EQ(os::milliseconds_until(std::nullopt), -1);
  EXPECT_EQ(os::milliseconds_until(os::Clock::now() - 1h), 0);
  EXPECT_EQ(os::milliseconds_until(os::Clock::now() + 10'000h), INT_MAX);
}

TEST(Environment, EmptyCountsAsUnset) {
  const os::Environment environment{{"SET", "value"}, {"EMPTY", ""}};
  EXPECT_EQ(os::value_of(environment, "SET", "other"), "value");
  EXPECT_EQ(os::value_of(environment, "EMPTY", "other"), "other");
  EXPECT_EQ(os::value_of(environment, "UNSET", "other"), "other");
}

}  // namespace
}  // namespace mayfly
