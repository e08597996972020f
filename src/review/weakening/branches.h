// The places where code picks a result by a literal: conditions, arms of a switch, and entries of a
// lookup table.

#pragma once

#include <string>
#include <vector>

#include "os/text.h"
#include "review/weakening/tokens.h"

namespace mayfly::review::weakening {

struct Branch {
  size_t line = 0;
  std::string form;  // The same for its siblings in a table or a chain of conditions.
  Strings keys;      // The literals that it is taken for.
  Tokens condition;
  Tokens result;  // Its first statement, or its value.
  bool is_entry = false;
};

// In order.
std::vector<Branch> branches_of(Tokens tokens, Language language);

// The statement or value that starts at `at`.
Tokens statement_at(Tokens tokens, size_t at);

// Whether it gives a value that depends on nothing.
bool is_constant_result(Tokens statement);

Strings literals_in(Tokens tokens);

}  // namespace mayfly::review::weakening
