// Reads the command line against the verbs' descriptions. The only user of CLI11.

#pragma once

#include <span>

#include "cli/verb.h"

namespace mayfly::cli {

struct Parsed {
  const Verb* verb = nullptr;  // Null if `text`, the help or the version, is all that was wanted.
  std::string text;
  std::map<std::string, Strings, std::less<>> given;
  Strings command;
};

// `arguments` are without the program's name. Every verb also takes --json and -C.
Result<Parsed> parse(std::span<const Verb> verbs, const Strings& arguments);

// Whether an error has to be JSON, which must be known even if the rest cannot be parsed.
bool wants_json(const Strings& arguments);

}  // namespace mayfly::cli
