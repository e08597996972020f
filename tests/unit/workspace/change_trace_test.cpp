#include "workspace/apply/change_trace.h"

#include <gtest/gtest.h>

#include "os/text.h"

namespace mayfly::workspace {
namespace {

TEST(ChangeTrace, TellsAChangeThatWasEditedFromOneThatWasUndone) {
  using enum ChangeTrace;
  struct Row {
    const char* after;  // Words stand for lines. Before, the file is "a b c d".
    const char* now;
    ChangeTrace expected;
  };
  for (const Row& row : {
           Row{"a B c d", "a B c d", kept},
           Row{"a B c d", "a B c D", kept},
           Row{"a B c d", "a mine c d", rewritten},
           Row{"a B c d", "a b c d", none},
           Row{"a B c d", "a b C d", none},
           Row{"a B c d", "a b mine c d", none},
           Row{"a x b c d", "a b c x d", kept},
           Row{"a x b c d", "a mine b c d", rewritten},
           Row{"a x b c d", "a B c d", none},
           Row{"a x b c d", "a b c mine d", none},
           Row{"a b c d x", "a b c d mine", rewritten},
           Row{"a b b c d", "a b c D", none},
           Row{"a b b c d", "a b b c D", kept},
           Row{"a c d", "a c D", kept},
           Row{"a c d", "a b c D", none},
           Row{"b a c d", "b a c d e", rewritten},
           Row{"b a c d", "a b c d e", none},
           Row{"a b c d x y z", "x a b c d", none},
       }) {
    const auto lines = [](const char* words) { return replace_all(words, " ", "\n") + "\n"; };
    EXPECT_EQ(trace_change(lines("a b c d"), lines(row.after), lines(row.now)), row.expected)
        << row.after << " -> " << row.now;
  }
}

}  // namespace
}  // namespace mayfly::workspace
