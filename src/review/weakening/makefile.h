// What a Makefile runs for a target, as far as its text tells.

#pragma once

#include <map>
#include <string>
#include <string_view>

#include "os/text.h"

namespace mayfly::review::weakening {

struct MakeRule {
  std::string prerequisites;
  std::string recipe;
};

// A justfile is close enough to be read as one.
struct Makefile {
  std::map<std::string, MakeRule, std::less<>> rules;
  std::map<std::string, std::string, std::less<>> variables;
  std::string default_target;
  Strings includes;

  void read(std::string_view text);

  // With the variables that are known put in. It stops growing at a limit.
  std::string expand(std::string_view text) const;
};

}  // namespace mayfly::review::weakening
