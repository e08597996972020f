// The conversation between a supervisor and its built-in agent. The supervisor begins with a Brief.
// From then on the agent speaks:
//
//   Happening     ->  Shown, the lines for a person to see, which the supervisor has logged.
//   AskStanding   ->  Standing.
//   Parting           is the last. The agent then waits to be ended.
//
// It reaches the workbench as any harness does (task_client.h), and its model through a gateway.

#pragma once

#include "agents/builtin_model.h"
#include "agents/transcript.h"
#include "model/record/task_record.h"
#include "model/spec/spec.h"

namespace mayfly::task::builtin_protocol {

// The hidden first argument that turns the executable into the agent.
inline constexpr std::string_view agent_argument = "__agent";

// In the task's folder. A gateway listens there, and leads plain HTTP to the model.
inline constexpr const char* model_socket = "scratch/model";

struct ModelAccess {
  ModelApi api = ModelApi::anthropic;
  std::string name;
  int64_t context = 0;
  std::string authority;
  std::string path;
  std::string placeholder;  // Empty for a server that asks for no key.

  void fields(auto& visit) { visit(api, name, context, authority, path, placeholder); }
};

inline ModelAccess access_to(const agents::BuiltinModel& model, std::string placeholder) {
  const AllowRule& rule = model.connection.provider.rule;
  Endpoint named{rule.host, rule.port};
  if (named.port == https_port) named.port = 0;
  return {model.api,        model.name,    model.context,
          to_string(named), rule.paths[0], std::move(placeholder)};
}

// As a reviewer it runs inside a workbench, with this first argument and a ReviewBrief as its
// input.
inline constexpr std::string_view reviewer_argument = "__reviewer";

struct ReviewBrief {
  ModelAccess model;
  std::string host;  // Where the workbench's gateway stands in for the model's server.
  uint16_t port = 0;
  std::string prompt;

  void fields(auto& visit) { visit(model, host, port, prompt); }
};

// Its descriptors: the task's folder, and the user's output if there is one.
struct Brief {
  std::string task;
  ModelAccess model;
  std::string instructions;  // From the spec.
  Strings checks;            // Their commands.
  std::string news;          // Why it starts again, if it does.
  std::string message;       // From the person who resumed the task.

  void fields(auto& visit) { visit(task, model, instructions, checks, news, message); }
};

struct Shown {
  std::string lines;

  void fields(auto& visit) { visit(lines); }
};

struct AskStanding {};

struct NearBudget {
  Budget budget = Budget::time;
  std::string limit;  // As "tokens=1000".
  std::string message;

  void fields(auto& visit) { visit(budget, limit, message); }
};

struct Standing {
  bool is_ending = false;
  std::string notes;  // The agent's own, read back to it.
  std::vector<NearBudget> near;

  void fields(auto& visit) { visit(is_ending, notes, near); }
};

struct Parting {
  std::string failure;                   // Why it gives up, if it does.
  std::optional<NearBudget> asks_about;  // It has summed up, and a person is to say how to go on.

  void fields(auto& visit) { visit(failure, asks_about); }
};

using FromAgent = std::variant<agents::AgentEvent, AskStanding, Parting>;

}  // namespace mayfly::task::builtin_protocol
