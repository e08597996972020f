#include "task/commands/pull_request.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/json_value.h"
#include "model/units.h"
#include "os/search_path.h"
#include "review/masking.h"
#include "task/admission/orders.h"
#include "task/commands/attest.h"
#include "task/work/rounds.h"
#include "task/work/stored_work.h"

namespace mayfly::task {
namespace {

// Around the report, so that an update leaves alone what people have added to the description.
constexpr std::string_view report_start = "<!-- mayfly report -->";
constexpr std::string_view report_end = "<!-- end of mayfly report -->";

constexpr size_t max_pushed_report_size = 60'000;  // GitHub takes 65,536 characters in all.

class Forge {
 public:
  Forge(const workspace::Repository& repository, std::string program, std::string url)
      : repository_(repository), program_(std::move(program)), url_(std::move(url)) {}

  Result<std::string> pr(Strings arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), {"gh", "pr"});
    arguments.push_back("--repo=" + url_);
    os::AsyncCommand job = TRY(os::AsyncCommand::start(
        {program_, std::move(arguments), repository_.git.environment(), repository_.root}, input));
    os::Output output = TRY(job.finish(16 * mebibyte));
    if (output.status.ok()) return std::move(output.out);
    return fail(
        ErrorCode::pr_failed,
        "the branch is pushed, but gh failed: " + shortened(review::masked(trim(output.err)), 1000),
        "Check `gh auth status`, and try again.");
  }

 private:
  const workspace::Repository& repository_;
  std::string program_;
  std::string url_;
};

Result<std::string> remote_to_push_to(const workspace::Repository& repository) {
  if (std::string chosen = repository.setting("remote.pushdefault"); !chosen.empty()) return chosen;
  const std::string listing = TRY(repository.git.run({"remote"}));
  const std::vector<std::string_view> remotes = split(listing, '\n');
  if (remotes.size() == 1) return std::string(remotes.front());
  if (std::ranges::count(remotes, "origin") > 0) return std::string("origin");
  return refuse(ErrorCode::pr_unfit, "the repository has no remote called origin",
                "Add one, or choose another with: git config remote.pushDefault NAME");
}

// As the user's own `git push`: with their terminal, and their hooks, one of which sends LFS files.
Result<> push_branch(const Host& host, const workspace::Repository& repository,
                     const std::string& remote, const TaskRecord& record,
                     const workspace::Oid& commit) {
  os::Command command{repository.git.command({}).program,
                      {"git", "push", "--quiet", "--no-follow-tags", "--", remote,
                       fmt::format("{}:refs/heads/{}", commit, record.branch_name())},
                      repository.git.environment(),
                      repository.root,
                      {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}};
  command.environment["GIT_TERMINAL_PROMPT"] =
      os::value_of(host.environment, "GIT_TERMINAL_PROMPT", "1");
  if (TRY(TRY(os::spawn(command)).wait()).ok()) return {};
  return fail(ErrorCode::pr_failed,
              fmt::format("git could not push {} to {}", record.branch_name(), remote),
              "Git has said why. Mayfly never forces a push.");
}

std::string with_report(const std::string& description, const std::string& report) {
  const std::string part = fmt::format("{}\n{}\n{}", report_start,
                                       shortened(report, max_pushed_report_size), report_end);
  const size_t start = description.find(report_start);
  const size_t end = description.rfind(report_end);
  if (start == std::string::npos || end == std::string::npos || end < start)
    return description.empty() ? part : description + "\n\n" + part;
  return description.substr(0, start) + part + description.substr(end + report_end.size());
}

// Null if there is none. Someone else's fork may have a branch of the same name.
Result<Json> find_pull_request(const Forge& forge, const std::string& branch) {
  const std::string listing =
      TRY(forge.pr({"list", "--head=" + branch, "--json=url,body,isCrossRepository"}));
  const Json found = Json::parse(listing, nullptr, false);
  if (!found.is_array())
    return fail(ErrorCode::pr_failed, "gh did not list the pull requests as JSON",
                "Install gh 2.23 or later.");
  for (const Json& one : found) {
    if (one.is_object() && !one.value("isCrossRepository", false)) return one;
  }
  return Json();
}

Result<> require_pushable(store::Store& store, const StoredWork& work) {
  const TaskRecord& record = work.record;
  TRY(refuse_if_frozen(store, record));
  if (work.repository_lost) return Failure(*work.repository_lost);
  if (!record.branch.empty() || (!is_held(record.state()) && !earlier_commit(record).empty()))
    return {};
  return refuse(ErrorCode::pr_unfit,
                fmt::format("the task {} is {}, so it has no work to push", record.handle(),
                            to_name(record.state())),
                "To see why: mayfly show " + record.id);
}

}  // namespace

Result<PullRequest> open_pull_request(const Host& caller, store::Store& store,
                                      const std::string& id, const PullRequestOptions& options) {
  const std::unique_ptr<StoredWork> work = TRY(StoredWork::claim(caller, store, id));
  TRY(require_pushable(store, *work));
  const TaskRecord& record = work->record;
  const Host host = caller.for_repository(work->repository.root);
  const auto repository =
      TRY(workspace::Repository::discover(host.environment, work->repository.root));
  const std::optional<std::string> gh = os::find_host_program("gh", host.environment);
  if (!gh) {
    return refuse(ErrorCode::pr_unfit, "GitHub's CLI, gh, is not on PATH",
                  "Install it, and run `gh auth login`.");
  }
  const std::string remote = TRY(remote_to_push_to(repository));
  const Forge forge(
      repository, *gh,
      std::string(trim(TRY(repository.git.run({"remote", "get-url", "--", remote})))));
  const workspace::Oid tip = TRY(tip_of_work(repository, record));
  std::string report = TRY(markdown_report(host, store, record.id));
  if (tip != (record.commit.empty() ? earlier_commit(record) : record.commit))
    report.insert(
        0, "> **The branch has changed since this report. Mayfly has not checked that.**\n\n");

  // First, since a push that fails may still have sent the work.
  const Event pushed{EventType::work_pushed, {{"remote", remote}, {"commit", tip}}};
  TRY(store.append(record.id, {&pushed, 1}));
  TRY(push_branch(host, repository, remote, record, tip));

  const Json existing = TRY(find_pull_request(forge, record.branch_name()));
  if (!existing.is_null()) {
    const std::string url = existing.value("url", "");
    TRY(forge.pr({"edit", url, "--body-file=-"}, with_report(existing.value("body", ""), report)));
    return PullRequest{url};
  }
  Strings create{"create", "--head=" + record.branch_name(),
                 "--title=" + printable(review::masked(record.title)), "--body-file=-"};
  if (!options.onto.empty()) create.push_back("--base=" + options.onto);
  if (options.is_draft) create.emplace_back("--draft");
  return PullRequest{std::string(trim(TRY(forge.pr(std::move(create), with_report("", report))))),
                     true};
}

}  // namespace mayfly::task
