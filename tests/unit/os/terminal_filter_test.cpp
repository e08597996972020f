#include "os/terminal_filter.h"

#include <random>

#include "support/testing.h"

namespace mayfly {
namespace {

using namespace std::literals;
using Destination = os::TerminalFilter::Destination;

// Byte by byte, since a task chooses where its output is cut.
std::string shown_on(Destination destination, std::string_view printed) {
  os::TerminalFilter filter(destination);
  std::string shown;
  for (const char c : printed) shown += filter.pass({&c, 1});
  return shown + filter.finish();
}

TEST(TerminalFilter, KeepsWhatDrawsOrAsksAboutTheScreen) {
  for (const std::string_view printed :
       {"\033[?1049h\033[38;2;1;2;3mred\033[0m\0337\033(B\r\n", "“é”52;¡ 🙂 ─", "\033]0;title\a",
        "\033]8;;https://example.test\033\\link\033]8;;\033\\", "\033]11;?\a\033]112\a",
        "\033P+q4d73\033\\", "\033P$qm\033\\", "\033P0;1q#0~~\033\\", "\033P=1s\033\\",
        "\033_Gi=1,a=q,t=d;AAAA\033\\", "\033_Ga=d\033\\"}) {
    EXPECT_EQ(shown_on(Destination::terminal, printed), printed);
    EXPECT_EQ(shown_on(Destination::pipe, printed), printed);
  }
}

TEST(TerminalFilter, DropsClipboardAndFileSequences) {
  for (const std::string_view sequence :
       {"\033]52;c;?\a"sv, "\033]52;c;aGk=\033\\"sv, "\033]0052;c;?\a"sv, "\033\0]5\n2;c;?\a"sv,
        "\033]1337;File=:aGk=\a"sv, "\033]5113;ac=send\033\\"sv, "\033]5522;type=read\033\\"sv,
        "\033P@kitty-cmd{}\033\\"sv}) {
    const std::string printed = "a" + std::string(sequence) + "b";
    EXPECT_EQ(shown_on(Destination::terminal, printed), "ab");
    EXPECT_EQ(shown_on(Destination::pipe, printed), "ab");
    EXPECT_EQ(shown_on(Destination::elsewhere, printed), printed);
  }
}

TEST(TerminalFilter, LeavesATerminalNothingToMakeOneOf) {
  using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  for (const auto& [printed, shown] : Cases{
           {"\033Ptmux;\033\033]52;c;?\a\033\\", "\033\\"},
           {"\033P\033\033\\\033P]52;c;?\a\033\\", "\033\\\033\\"},
           {"\033\033]52;c;?\a]52;c;?\a", "]52;c;?\a"},
           {"\033\030]52;c;?\a", "]52;c;?\a"},
           {"\302\23552;c;?\a", "52;c;?\a"},
           {"\23552;c;?\a", "52;c;?\a"},
           {"\033_Ga=T\302\23552;c;?\aafter", "after"},
           {"\033_Ga=T,t=f;L2V0Yw==\033\\", ""},
           {"\033]50;CopyToClipboard=\a", ""},
           {"**\030B00", "**B00"},
           {"\033]5", ""},
           {"\033]5\3022;c;?\a", "\033]5\033\\2;c;?\a"},
           {"\033]5\0302;c;?\a", "\033]5\033\\2;c;?\a"},
           {"\033]5\033\2352;c;?\a", "\033]5\033\\2;c;?\a"},
       }) {
    EXPECT_EQ(shown_on(Destination::terminal, printed), shown);
  }
}

TEST(TerminalFilter, PassesBinaryDataThroughAPipe) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test has to repeat.
  std::string data;
  for (int count = 0; count < 1'000'000; ++count) data += static_cast<char>(random());
  data += "\033" + std::string(4096, '\0') + "\033";
  EXPECT_TRUE(shown_on(Destination::pipe, data) == data);
}

}  // namespace
}  // namespace mayfly
