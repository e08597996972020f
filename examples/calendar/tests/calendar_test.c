#include <stdio.h>

int days_in_year(int year);

// Prints a line of the Test Anything Protocol.
static int expect_days(int year, int expected) {
  const int passes = days_in_year(year) == expected;
  printf("%s - %d has %d days\n", passes ? "ok" : "not ok", year, expected);
  return passes;
}

int main(void) {
  puts("1..4");
  int passed = expect_days(2023, 365);
  passed += expect_days(2024, 366);
  passed += expect_days(1900, 365);
  passed += expect_days(2000, 366);
  return passed == 4 ? 0 : 1;
}
