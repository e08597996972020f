// `mayfly task`, as a task's own command or agent runs it.

#include <unistd.h>

#include <array>

#include <nlohmann/json.hpp>

#include "cli/verb.h"
#include "mcp/inside.h"
#include "model/mcp_protocol.h"
#include "task/rpc/guest_client.h"

namespace mayfly::cli {
namespace {

namespace asked = task::guest_request;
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

Result<Exit> call_guest_api(const Invocation& invocation, const task::GuestRequest& request) {
  const task::Response response = TRY(task::ask_from_inside(request));
  TRY(Output::print(invocation.output.json() ? response.json + "\n" : response.text));
  return Exit::success;
}

Result<Exit> check_work(const Invocation& invocation) {
  const task::Response response = TRY(task::ask_from_inside(asked::Check()));
  TRY(Output::print(invocation.output.json() ? response.json + "\n" : response.text));
  const std::string state = mcp_protocol::text_of(mcp_protocol::parse(response.json), "state");
  return exit_for(from_name<State>(state).value_or(State::error));
}

Result<Exit> note(const Invocation& invocation) {
  asked::Note request;
  for (const NoteKind& kind : note_kinds) {
    if (!invocation.has(kind.flag)) continue;
    for (const std::string& text : invocation.given.at(kind.flag)) {
      request.parts.push_back({kind.name, text});
    }
  }
  return call_guest_api(invocation, request);
}

Result<Exit> call_tool(const Invocation& invocation) {
  asked::CallTool request{invocation.value("TOOL"), invocation.value("--key")};
  if (const auto given = invocation.given.find("KEY=VALUE"); given != invocation.given.end()) {
    request.assignments = given->second;
  }
  const task::Response response = TRY(task::ask_from_inside(request));
  const Json result = mcp_protocol::parse(response.json);
  const std::string message = mcp_protocol::text_of(result, "message");
  if (invocation.output.json()) {
    TRY(Output::print(response.json + "\n"));
  } else {
    TRY(Output::print(mcp_protocol::text_of(result, "output")));
    if (!message.empty()) invocation.output.print_notice("mayfly: " + message + "\n");
  }
  return mcp_protocol::text_of(result, "status") == "failed" ? Exit::fault : Exit::success;
}

Result<Exit> serve_inside(const Invocation& /*invocation*/) {
  TRY(mcp::serve(STDIN_FILENO, STDOUT_FILENO, mcp::inside_provider()));
  return Exit::success;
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
       [](const Invocation& invocation) { return call_guest_api(invocation, asked::Status()); }},
      {"task check",
       inside_group,
       "Run the gates and the checks on the work so far",
       check_work,
       {},
       "Its exit status is what `run` would end with. Held-out checks and reviewers do not run."},
      {"task note", inside_group, "Record progress, for a resume and for the report", note,
       note_parameters()},
      {"task checkpoint", inside_group, "Save the files and the conversation now",
       [](const Invocation& invocation) {
         return call_guest_api(invocation, asked::TakeCheckpoint());
       }},
      {"task ask",
       inside_group,
       "Ask a person to allow a host, and wait for the answer",
       [](const Invocation& invocation) {
         return call_guest_api(invocation, asked::AskForHost{invocation.value("HOST")});
       },
       {{Kind::positional, "HOST", "", "HOST[:PORT][,read]"}}},
      {"task blocked",
       inside_group,
       "End the task and ask for a person",
       [](const Invocation& invocation) {
         return call_guest_api(invocation, asked::Blocked{invocation.value("REASON")});
       },
       {{Kind::positional, "REASON", "", "What is in the way"}}},
      {"task tools", inside_group, "List the host tools that this task may call",
       [](const Invocation& invocation) { return call_guest_api(invocation, asked::ListTools()); }},
      {"task call",
       inside_group,
       "Run a tool on the host, and print its output",
       call_tool,
       {{Kind::positional, "TOOL", "", "A tool listed by `mayfly task tools`"},
        {Kind::positionals, "KEY=VALUE", "", "The arguments of the tool"},
        {Kind::value, "--key", "KEY",
         "The call's idempotency key; by default, from its arguments"}},
       "Repeating a write returns its recorded result. To run it again, pass a new --key."},
      {"task mcp", inside_group, "Offer the tools and these commands to an agent, over MCP",
       serve_inside},
  };
}

}  // namespace mayfly::cli
