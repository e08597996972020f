#include <gmock/gmock.h>

#include "workspace/capture/patch_stream.h"
#include "workspace/capture/path_groups.h"

namespace mayfly::workspace {
namespace {

using ::testing::ElementsAre;

TEST(PathGroups, AShortListStaysAsItIs) {
  EXPECT_THAT(
      group_paths({"out/", "a.o", "b.o"}, 3, 10),
      ElementsAre(PathGroup{"out/", "out"}, PathGroup{"a.o", "a.o"}, PathGroup{"b.o", "b.o"}));
}

TEST(PathGroups, TheCommonestKindIsGroupedFirst) {
  EXPECT_THAT(group_paths({"src/a/1.o", "src/a/2.o", "src/ab/3.o", "x.py", "y.py"}, 3, 10),
              ElementsAre(PathGroup{"x.py", "x.py"}, PathGroup{"y.py", "y.py"},
                          PathGroup{"src/**/*.o (3)", "src"}));
}

TEST(PathGroups, WhatIsPastTheLimitBecomesOne) {
  EXPECT_THAT(group_paths({"d/f.1", "d/f.2", "d/f.3", "d/f.4"}, 1, 2),
              ElementsAre(PathGroup{"d/f.1", "d/f.1"}, PathGroup{"d/**/* (3)", "d"}));
}

TEST(PatchStream, SplitsByteByByte) {
  for (const auto& [input, expected, is_whole] :
       std::vector<std::tuple<std::string, std::string, bool>>{
           {"2 a b\n1\n0 c\n", "[a b]1\n[c]", true},
           {"3 a\nxy", "[a]xy", false},
           {"1 a\nx-1 b\n1 c\ny", "[a]x", false},
           {"1 " + std::string(max_patch_header_size, 'n') + "\nx", "", false}}) {
    std::string seen;
    const auto add = [&](std::string_view text) {
      seen += text;
      return Result<>();
    };
    PatchStream stream([&](std::string_view name) { return add("[" + std::string(name) + "]"); },
                       add);
    for (const char& byte : input) ASSERT_TRUE(stream.add({&byte, 1}));
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(stream.is_whole(), is_whole) << input;
  }
}

}  // namespace
}  // namespace mayfly::workspace
