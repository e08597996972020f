#include "task/pleas.h"

#include <fmt/core.h>

#include "task/approvals.h"
#include "task/traffic.h"

namespace mayfly::task {
namespace {

using gateway::Plea;

// The action and the target go to the journal, so only the data has the query.
Petition petition_for(Task& task, const Plea& plea) {
  const gateway::Record& request = plea.request;
  const bool is_write = plea.kind == Plea::Kind::write || request.writes;
  const std::string as = request.secrets.empty() ? "" : " as " + joined(request.secrets, ", ");
  return {.kind = plea.kind == Plea::Kind::write ? RequestKind::write : RequestKind::secret,
          .action = printable(fmt::format("send {}{}", gateway::subject_of(request), as)),
          .target = printable(to_string(request.destination)),
          .data = printable_lines(task.log.masked(plea.shown)),
          .risk = fmt::format("{}{}.",
                              is_write ? "The server may change something for good"
                                       : "The task reads whatever the server answers",
                              as.empty() ? "" : ", on the strength of your credential"),
          .alternative = "Nothing is sent, and the client gets status 403.",
          .digest = printable(plea.digest)};
}

}  // namespace

Pleas::Pleas(Task& task, const Reach& reach, std::optional<gateway::Keeper>& keeper)
    : task_(task),
      keeper_(keeper),
      hosts_(task, reach, [&keeper](const AllowRule& rule) { return keeper->allow(rule); }) {
  if (reach.network.unlisted != Unlisted::ask) return;
  task.ask_for_host = [this](const std::string& text, Caller& caller) {
    return hosts_.ask_for_caller(text, caller);
  };
}

Result<> Pleas::hear(const Plea& plea) {
  Result<> asked = plea.kind == Plea::Kind::host ? ask_for_host(plea) : ask_for_request(plea);
  if (asked || asked.error().kind != Error::Kind::refusal) return asked;
  turn_down(plea.id, asked.error());
  return {};
}

Result<> Pleas::drop(uint64_t id) {
  hosts_.forget(id);
  const auto request = requests_.extract(id);
  if (!request) return {};
  return withdraw_request(task_, request.mapped(), "its client hung up or was cut off");
}

Result<> Pleas::ask_for_host(const Plea& plea) {
  const AllowRule rule{.host = plea.request.destination.host,
                       .port = plea.request.destination.port,
                       .access = plea.request.writes ? Access::any : Access::read,
                       .is_approved = true};
  const auto waiter = [this, id = plea.id](const Result<AllowRule>& granted) {
    granted ? keeper_->rule({id}) : turn_down(id, granted.error());
  };
  return hosts_.ask_for_request(plea.id, rule, printable_lines(task_.log.masked(plea.shown)),
                                waiter);
}

Result<> Pleas::ask_for_request(const Plea& plea) {
  const auto decided = [this, id = plea.id,
                        request = plea.request](const Result<>& outcome) -> Result<> {
    requests_.erase(id);
    if (!outcome) {
      turn_down(id, outcome.error());
      return {};
    }
    if (tally_approval(task_.record, request, EffectStatus::approved)) TRY(task_.save({}));
    keeper_->rule({id});
    return {};
  };
  requests_.emplace(plea.id, TRY(request_approval(task_, petition_for(task_, plea), decided)));
  const bool changed = tally_approval(task_.record, plea.request, EffectStatus::requested);
  return changed ? task_.save({}) : Result<>();
}

void Pleas::turn_down(uint64_t id, const Error& why) {
  keeper_->rule({id, printable(trim(fmt::format("{}. {}", why.message, why.hint)))});
}

}  // namespace mayfly::task
