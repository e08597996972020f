#include "model/spec.h"

namespace mayfly {

Argv shell_command(std::string script) {
  return {"sh", "-c", std::move(script)};
}

std::string command_text(const Argv& command) {
  if (command.size() == 3 && command == shell_command(command[2])) return command[2];
  Strings words;
  for (const std::string& word : command) words.push_back(shell_quoted(word));
  return joined(words, " ");
}

}  // namespace mayfly
