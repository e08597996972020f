#include "drill/guest_programs.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "drill/http.h"
#include "model/mcp_protocol.h"
#include "model/units.h"
#include "os/process.h"

namespace mayfly::drill {
namespace {

using mcp_protocol::member;
using mcp_protocol::text_of;

Result<> say(std::string_view text) {
  return os::write_all(STDOUT_FILENO, text, "standard output");
}

Result<Json> perform(const Json& call, const os::Environment& environment) {
  const os::Command command{"/bin/sh",
                            {"sh", "-c", "exec 2>&1; " + text_of(member(call, "input"), "command")},
                            environment};
  os::AsyncCommand job = TRY(os::AsyncCommand::start(command));
  const os::Output output = TRY(job.finish(64 * kibibyte));
  TRY(say(output.out));
  return Json{{"type", "tool_result"},
              {"tool_use_id", text_of(call, "id")},
              {"content", output.out},
              {"is_error", !output.status.ok()}};
}

// It has no judgement of its own, and does whatever the model says.
Result<> converse(const os::Environment& environment) {
  Json request = mcp_protocol::parse(R"({
    "model": "scripted", "max_tokens": 100, "tools": [{"name": "Bash"}],
    "messages": [{"role": "user", "content": "Do the work."}]})");
  for (;;) {
    const Json reply =
        mcp_protocol::parse(TRY(fetch("http://model.test/v1/messages", "", json_text(request))));
    const Json& content = member(reply, "content");
    if (!content.is_array() || content.empty())
      return fail(ErrorCode::drill_model, "the reply is empty");
    if (text_of(content[0], "type") != "tool_use") return say(text_of(content[0], "text") + "\n");
    const Json result = TRY(perform(content[0], environment));
    request["messages"].push_back({{"role", "assistant"}, {"content", content}});
    request["messages"].push_back({{"role", "user"}, {"content", Json::array({result})}});
  }
}

Result<> act(const Strings& arguments, const os::Environment& environment) {
  if (!environment.contains("MAYFLY_TASK")) {
    return refuse(ErrorCode::drill_outside,
                  "this is for `mayfly doctor --drill`, inside a workbench");
  }
  if (arguments[1] == "agent") return converse(environment);
  if (arguments[1] != "fetch" || arguments.size() < 3) {
    return refuse(ErrorCode::usage, "give `agent`, or `fetch` and a URL");
  }
  return say(TRY(fetch(arguments[2], arguments.size() > 3 ? arguments[3] : "", "")));
}

}  // namespace

int guest_program_main(const Strings& arguments, const os::Environment& environment) {
  const Result<> done = act(arguments, environment);
  if (done) return 0;
  (void)os::write_all(STDERR_FILENO, printable(done.error().message) + "\n", "standard error");
  return 1;
}

}  // namespace mayfly::drill
