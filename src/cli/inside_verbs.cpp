// `mayfly task`, as a task's own command or agent runs it.

#include <array>

#include "cli/verb.h"
#include "task/desk.h"

namespace mayfly::cli {
namespace {

using Kind = Parameter::Kind;

constexpr const char* inside_group = "Inside a workbench";

struct NoteKind {
  Kind kind;
  const char* flag;
  const char* name;
  const char* help;
};

constexpr auto note_kinds = std::to_array<NoteKind>({
    {Kind::optional_positional, "TEXT", "remark", "Anything else that is worth keeping"},
    {Kind::value, "--plan", "plan", "The plan; replaces the last one"},
    {Kind::repeated, "--done", "done", "A step that is finished"},
    {Kind::repeated, "--decision", "decision", "A choice that was made, and why"},
    {Kind::repeated, "--unfinished", "unfinished", "Something that is left undone"},
    {Kind::value, "--next", "next", "The next action; replaces the last one"},
});

Result<Exit> ask_desk(const Invocation& invocation, const Strings& words) {
  const task::Response response = TRY(task::call_desk(words));
  TRY(Output::print(invocation.output.json() ? response.json + "\n" : response.text));
  return Exit::success;
}

Result<Exit> note(const Invocation& invocation) {
  Strings words{"note"};
  for (const NoteKind& kind : note_kinds) {
    if (!invocation.has(kind.flag)) continue;
    for (const std::string& text : invocation.given.at(kind.flag)) {
      words.insert(words.end(), {kind.name, text});
    }
  }
  return ask_desk(invocation, words);
}

std::vector<Parameter> note_parameters() {
  std::vector<Parameter> parameters;
  parameters.reserve(note_kinds.size());
  for (const NoteKind& kind : note_kinds) {
    const bool is_option = kind.kind != Kind::optional_positional;
    parameters.push_back({kind.kind, kind.flag, is_option ? "TEXT" : "", kind.help});
  }
  return parameters;
}

}  // namespace

std::vector<Verb> inside_verbs() {
  return {
      {"task status", inside_group, "Show the objective, what is left of the budget, and the notes",
       [](const Invocation& invocation) { return ask_desk(invocation, {"status"}); }},
      {"task note", inside_group, "Record progress, for a resume and for the report", note,
       note_parameters()},
      {"task checkpoint", inside_group, "Save the files and the conversation now",
       [](const Invocation& invocation) { return ask_desk(invocation, {"checkpoint"}); }},
      {"task blocked",
       inside_group,
       "End the task and ask for a person",
       [](const Invocation& invocation) {
         return ask_desk(invocation, {"blocked", invocation.value("REASON")});
       },
       {{Kind::positional, "REASON", "", "What is in the way"}}},
  };
}

}  // namespace mayfly::cli
