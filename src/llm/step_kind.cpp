#include "llm/step_kind.h"

#include <algorithm>

#include "os/text.h"

namespace mayfly::llm {
namespace {

using Words = std::vector<std::string_view>;

// Tools, in lower case and without underscores.
constexpr std::string_view waiting_tools =
    "agentoutput bashoutput monitor readbackgroundoutput sleep taskoutput wait waitagent";
constexpr std::string_view reading_tools =
    "glob grep list listbackgroundprocesses listdirectory ls read readfile tasklist";
constexpr std::string_view editing_tools =
    "applypatch edit multiedit notebookedit patch replace write writefile";

constexpr std::string_view reading_programs =
    ": [ [[ awk break cat cd curl cut date df done du echo exit fi find for grep head jobs jq ls "
    "nc pgrep pidof printf ps rg sed seq sort stat tail test top tr true uniq wc";
constexpr std::string_view leading_words = "! do elif else if then time timeout until while";

// A shorter sleep before another command is a pause for breath, not a wait for something slow.
constexpr uint64_t long_sleep_seconds = 5;

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What follows `key:` in JSON or JavaScript. Neither is parsed, since the text may be cut short.
std::string_view value_after(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    std::string_view rest = text.substr(at + key.size());
    if (rest.starts_with('"')) rest.remove_prefix(1);
    if (rest.starts_with(':')) return trim(rest.substr(1));
  }
  return {};
}

bool starts_quoted(std::string_view text) {
  return !text.empty() && holds("\"'`", text.substr(0, 1));
}

std::string take_quoted(std::string_view& text) {
  std::string value;
  size_t at = 1;
  for (; at < text.size() && text[at] != text.front(); ++at) {
    const bool escaped = text[at] == '\\' && at + 1 < text.size();
    if (escaped) ++at;
    value += escaped && text[at] == 'n' ? '\n' : text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  // Some encoders escape what HTML would mind.
  return replace_all(replace_all(value, "u0026", "&"), "u003e", ">");
}

// A command line with a line feed between its simple commands, and without what it quotes or
// sends nowhere.
std::string simple_commands(std::string_view command, bool& in_background) {
  std::string line = replace_all(replace_all(command, "&&", ";"), "&>", ">");
  for (const char* harmless : {">&1", ">&2", ">/dev/null", "> /dev/null"}) {
    line = replace_all(line, harmless, " ");
  }
  std::string commands;
  for (std::string_view rest = line; !rest.empty();) {
    if (rest.front() == '"' || rest.front() == '\'') {
      take_quoted(rest);
      commands += '_';
      continue;
    }
    if (rest.front() == '&') in_background = true;
    commands += holds(";|&(){}`", rest.substr(0, 1)) ? '\n' : rest.front();
    rest.remove_prefix(1);
  }
  return commands;
}

// Without keywords, assignments, and the limit that `timeout` takes.
Words from_program(Words words) {
  const auto program = std::ranges::find_if_not(words, [](std::string_view word) {
    return is_among(word, leading_words) || holds(word, "=") ||
           holds("0123456789", word.substr(0, 1));
  });
  words.erase(words.begin(), program);
  return words;
}

bool is_short_sleep(std::string_view amount) {
  if (amount.ends_with('s')) amount.remove_suffix(1);
  const auto seconds = parse_integer<uint64_t>(cut(amount, '.').first);
  return amount.starts_with('.') || (seconds && *seconds < long_sleep_seconds);
}

StepKind kind_of_command(std::string_view command) {
  StepKind kind{.passive = true};
  bool pauses = false;
  const std::string commands = simple_commands(command, kind.starts_job);
  kind.edits = holds(commands, ">") || holds(commands, "<<");
  for (const std::string_view simple : split(commands, '\n')) {
    const Words words = from_program(split(simple, ' '));
    if (words.empty()) continue;
    const std::string_view program = words[0].substr(words[0].rfind('/') + 1);
    const std::string_view first = words.size() > 1 ? words[1] : "";
    if (program == "sleep" && is_short_sleep(first)) {
      pauses = true;
    } else if (is_among(program, "inotifywait sleep wait watch")) {
      kind.waits = true;
    } else if (program == "apply_patch" || (program == "sed" && first.starts_with("-i"))) {
      kind.edits = true;
    } else if (!is_among(program, reading_programs) && !(program == "kill" && first == "-0")) {
      kind.passive = false;
    }
    if (program == "git" && is_among(first, "bisect stash")) kind.visits = true;
    if (is_among(program, "screen setsid tmux")) kind.starts_job = true;
  }
  if (kind.edits) kind.passive = false;
  if (pauses && kind.passive) kind.waits = true;
  return kind;
}

}  // namespace

std::string command_of(const ToolStep& step) {
  std::string_view value = value_after(step.arguments, "cmd");
  if (value.empty()) value = value_after(step.arguments, "command");
  if (starts_quoted(value)) return take_quoted(value);
  if (!value.starts_with('[')) return {};
  Strings words;
  while (starts_quoted(value = trim(value.substr(1)))) {
    words.push_back(take_quoted(value));
    if (value = trim(value); !value.starts_with(',')) break;
  }
  const bool is_script = words.size() == 3 && (words[1] == "-c" || words[1] == "-lc");
  return is_script ? words[2] : joined(words, " ");
}

StepKind kind_of(const ToolStep& step) {
  const std::string tool = replace_all(to_lower(step.tool), "_", "");
  if (is_among(tool, waiting_tools)) return {.passive = true, .waits = true};
  if (is_among(tool, reading_tools)) return {.passive = true};
  if (is_among(tool, editing_tools) || holds(step.arguments, "*** Begin Patch")) {
    return {.edits = true};
  }
  // Codex waits for a command by typing nothing at it.
  if (tool == "writestdin" || holds(step.arguments, "write_stdin(")) {
    std::string_view typed = value_after(step.arguments, "chars");
    const bool nothing = !starts_quoted(typed) || take_quoted(typed).empty();
    return {.passive = nothing, .waits = nothing};
  }
  const std::string command = command_of(step);
  StepKind kind = command.empty() ? StepKind() : kind_of_command(command);
  // Agents also move a command to the background by themselves, when it exceeds their timeout.
  if (value_after(step.arguments, "_background").starts_with("true") ||
      (!command.empty() && (holds(step.result, "running in background") ||
                            holds(step.result, "running with session ID")))) {
    kind.starts_job = true;
  }
  return kind;
}

}  // namespace mayfly::llm
