#include <stdio.h>

int days_in_year(int year);

static int expect_days(int year, int expected) {
  const int days = days_in_year(year);
  if (days != expected) printf("FAIL: %d has %d days, not %d\n", year, expected, days);
  return days == expected;
}

int main(void) {
  const int passed = expect_days(2023, 365) + expect_days(2024, 366) + expect_days(1900, 365) +
                     expect_days(2000, 366);
  printf("%d of 4 tests passed\n", passed);
  return passed == 4 ? 0 : 1;
}
