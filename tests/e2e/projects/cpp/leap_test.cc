#include <gtest/gtest.h>

bool is_leap(int year);

TEST(Leap, Centuries) {
  EXPECT_TRUE(is_leap(2000));
  EXPECT_FALSE(is_leap(1900));
}
