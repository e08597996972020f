#include "task/builtin_run.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "agents/prompt.h"
#include "os/socket.h"
#include "sandbox/identity.h"
#include "task/builtin_protocol.h"
#include "task/drive.h"
#include "task/spending.h"
#include "task/uplink.h"

namespace mayfly::task {
namespace {

namespace talk = builtin_protocol;

// One turn can take so much of a small budget that it passes over the share at which Vigil warns.
// A step is counted one call late.
double turns_to_foresee(Budget budget) {
  if (budget == Budget::steps) return 2;
  return budget == Budget::tokens || budget == Budget::cost || budget == Budget::model_calls ? 1
                                                                                             : 0;
}

class BuiltinRun {
 public:
  BuiltinRun(Task& task, const Reach& model)
      : task_(task), model_(*task.equipment.builtin), uplink_(task, model) {}
  BuiltinRun(const BuiltinRun&) = delete;
  ~BuiltinRun() { task_.enforce = nullptr; }

  Result<> start(int output) {
    TRY(open_gateway());
    agent_ = TRY(gateway::Helper::start(talk::agent_argument, {}, false));
    // Not the task's own descriptor, whose lock has to end with the supervisor.
    const os::Dir folder = TRY(task_.folder.open_dir("."));
    std::vector descriptors{folder.fd()};
    if (output >= 0) descriptors.push_back(output);
    task_.enforce = [this](const store::Orders& orders) { return enforce(orders); };
    return agent_->channel.send<talk::Brief>(brief(), descriptors);
  }

  void attend(Supervision& supervision) {
    supervision.services.push_back({uplink_.fd(), [this] { return uplink_.serve(); }});
    supervision.services.push_back({agent_->channel.fd(), [this] { return hear(); }});
    supervision.review = [this, own = supervision.review](Duration elapsed) -> Result<Review> {
      TRY(review());
      return own(elapsed);
    };
  }

  Result<> finish() {
    agent_.reset();
    return uplink_.finish();
  }

 private:
  Result<> open_gateway() {
    sandbox::Blueprint no_workbench;
    os::Environment no_variables;
    TRY(uplink_.furnish(no_workbench, no_variables));
    sandbox::NetworkEnds ends;
    if (const sandbox::Identity identity = TRY(sandbox::choose_identity()); identity.from_root) {
      ends.run_as = identity.host_uid;
    }
    const std::string path = os::socket_path(task_.folder.fd(), talk::model_socket);
    ::unlinkat(task_.folder.fd(), talk::model_socket, 0);  // That of an earlier attempt.
    os::Fd listener = TRY(os::bind_local(SOCK_STREAM, path));
    ends.sockets.push_back(std::move(listener));
    TRY(uplink_.connect(std::move(ends)));
    const store::Orders& orders = task_.orders;
    return uplink_.restrict({orders.cut, orders.revoked, orders.frozen});
  }

  talk::Brief brief() {
    const Spec& spec = task_.spec;
    const Provider& provider = model_.connection.provider;
    Endpoint named{provider.rule.host, provider.rule.port};
    if (named.port == https_port) named.port = 0;
    const std::string opening = agents::opening_prompt(spec, task_.record);
    talk::Brief brief{
        .task = task_.record.id,
        .model = {model_.api, model_.name, model_.context, to_string(named), provider.rule.paths[0],
                  provider.key.env.empty() ? "" : task_.vault.placeholder_for(provider.key)},
        .instructions = opening,
        .news = std::string(trim(replace_all(task_.next_prompt, opening, ""))),
        .message = std::exchange(task_.persons_message, {})};
    for (const CheckSpec& check : spec.checks) brief.checks.push_back(command_text(check.run));
    return brief;
  }

  Result<> enforce(const store::Orders& orders) {
    agent_->process.signal(orders.halted || (orders.paused && !task_.stop) ? SIGSTOP : SIGCONT);
    return orders.halted ? uplink_.sever()
                         : uplink_.restrict({orders.cut, orders.revoked, orders.frozen});
  }

  Result<> review() {
    // Each of the two gateways sees only its own traffic.
    for (const Budget budget : {Budget::download, Budget::upload}) {
      const Allowance bytes = TRY(allowance(task_, budget));
      if (bytes.limit && bytes.used > *bytes.limit) exhaust(task_, budget);
    }
    if (!has_parted_) return {};
    task_.patience = {};
    if (task_.stop || task_.is_told_to_finish || !task_.take_driving_call) return {};
    return task_.take_driving_call({"finish"}, Caller(os::Fd()));
  }

  Result<> hear() {
    const Result<talk::FromAgent> message = agent_->channel.receive<talk::FromAgent>();
    if (!message) {
      return fail("agent.lost", "the built-in agent's process ended unexpectedly",
                  "To go on from its last step: mayfly resume " + task_.record.id);
    }
    if (const auto* happening = std::get_if<agents::Happening>(&*message)) {
      const std::string lines = TRY(show(*happening));
      return agent_->channel.send<talk::Shown>({lines});
    }
    if (const auto* parting = std::get_if<talk::Parting>(&*message)) return take(*parting);
    const talk::Standing now = TRY(standing());
    return agent_->channel.send<talk::Standing>(now);
  }

  Result<std::string> show(const agents::Happening& happening) {
    std::string lines = transcript_.show({happening.kind, task_.log.masked(happening.text)});
    // The log has a heading for each command already.
    if (happening.kind != agents::Happening::Kind::tool && !TRY(task_.log.append(lines))) {
      exhaust(task_, Budget::output);
    }
    return lines;
  }

  Result<talk::Standing> standing() {
    const TaskRecord& record = task_.record;
    talk::Standing now{task_.stop.has_value(), agents::claims_text(record.claims)};
    for (const Budget budget : all_budgets()) {
      const Allowance one = TRY(allowance(task_, budget));
      if (!adds_up(budget) || !one.limit) continue;
      const double own = allowance_of(budget, task_.spec.budget, record.usage).used;
      double& before = spent_before_.try_emplace(budget, own).first->second;
      const double soon =
          one.used + (turns_to_foresee(budget) * (own - std::exchange(before, own)));
      const std::string_view name = to_name(budget);
      const std::string code = fmt::format("budget.{}", name);
      if (soon < *one.limit && std::ranges::count(record.warnings, code, &Warning::code) == 0) {
        continue;
      }
      now.near.push_back(
          {budget, fmt::format("{}={}", name, exact_amount(budget, *one.limit)),
           fmt::format("the {} budget is nearly spent: {} of {}", name,
                       rough_amount(budget, one.used), rough_amount(budget, *one.limit))});
    }
    return now;
  }

  Result<> take(const talk::Parting& parting) {
    has_parted_ = true;
    if (task_.stop) return {};
    if (!parting.failure.empty()) {
      TRY(show({agents::Happening::Kind::failure, parting.failure}));
      task_.record.agent->failure = transcript_.failure();
    } else if (const std::optional<talk::NearBudget>& near = parting.asks_about) {
      const Allowance spent = TRY(allowance(task_, near->budget));
      task_.request_stop(
          {blocked_code, "the agent has summed up and asks how to go on, as " + near->message,
           fmt::format("Give it more: mayfly resume {} --budget {}={}. Without --budget it goes "
                       "on with what is left.",
                       task_.record.id, to_name(near->budget), doubled(spent))});
    }
    return {};
  }

  Task& task_;
  const agents::BuiltinModel& model_;
  Uplink uplink_;
  std::optional<gateway::Helper> agent_;
  agents::Transcript transcript_{agents::Format::text};
  std::map<Budget, double> spent_before_;  // When the agent last asked.
  bool has_parted_ = false;
};

}  // namespace

Result<Ending> run_builtin_agent(Task& task, const Room& room, sandbox::Program program,
                                 Supervision supervision) {
  Room without_model = room;
  const Reach model = take_out_model(without_model.reach);
  TRY(task.log.heading(fmt::format("{}, attempt {}", task.equipment.agent->preset.title,
                                   ++task.record.agent->attempts)));
  TRY(task.save({}));

  BuiltinRun run(task, model);
  TRY(run.start(supervision.console.output));
  run.attend(supervision);
  Result<Ending> ending = drive(task, without_model, std::move(program), std::move(supervision));
  Result<> finished = run.finish();
  if (ending) TRY(std::move(finished));
  return ending;
}

}  // namespace mayfly::task
