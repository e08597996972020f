// The tests that the changed files define, before and after the work.

#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "review/tests/test_run.h"
#include "review/weakening/tokens.h"
#include "review/work_diff.h"

namespace mayfly::review::weakening {

struct TestBody {
  std::string_view path;
  WordSet words;  // Without its own name.
  WordSet literals;
  const WordSet* tables = nullptr;  // The literals that its file has outside its tests.
};

// Whether `body` has most of the words and literals of `old`.
bool keeps_most_of(const TestBody& body, const TestBody& old);

// The parts of a suite's name or a path: its folders, modules and classes.
std::vector<std::string_view> name_parts(std::string_view name);

class EditedTests {
 public:
  explicit EditedTests(const WorkDiff& diff);

  // Null if no changed file defines it.
  const TestBody* old_body(const TestCase& test) const { return find(before_, test); }
  const TestBody* new_body(const TestCase& test) const { return find(after_, test); }

  // All that was added to test files. It stands for tests whose names are made as they run.
  const TestBody& additions() const { return additions_; }

 private:
  using Bodies = std::multimap<std::string, TestBody, std::less<>>;

  static const TestBody* find(const Bodies& bodies, const TestCase& test);
  void read(std::string_view path, const SourceText& source, Tokens tokens, Bodies& bodies);

  Bodies before_;
  Bodies after_;
  TestBody additions_;
  std::deque<WordSet> tables_;
};

}  // namespace mayfly::review::weakening
