// Enough of the POSIX shell's grammar to find the pipelines in a check's command.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/text.h"

namespace mayfly::review {

struct ShellWord {
  std::string text;        // Without its quotes.
  bool is_literal = true;  // Nothing in it is expanded.
  size_t begin = 0;        // Where it is in the script.
  size_t end = 0;
};

struct ShellCommand {
  std::vector<ShellWord> words;  // Without assignments and redirections. None if it is compound.
  std::vector<ShellWord> assignments;
  Strings outputs;  // The files that it is redirected to.
  bool is_compound = false;
  size_t begin = 0;
  size_t end = 0;

  // Without its directory.
  std::string_view program() const;
};

struct ShellPipeline {
  std::vector<ShellCommand> commands;
  bool is_negated = false;
  bool is_nested = false;  // In a compound command.
  std::string separator;   // What follows it: "&&", "||", "&" or ";".
};

// Each pipeline comes after those nested in it. Nothing if the script is invalid, or has `case`, a
// function or a here-document.
std::optional<std::vector<ShellPipeline>> parse_shell(std::string_view script);

}  // namespace mayfly::review
