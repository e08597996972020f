#include "pod/errand.h"

#include <unistd.h>

#include <fmt/core.h>

#include "os/path.h"
#include "os/tree.h"
#include "pod/memory.h"
#include "store/artifacts.h"
#include "store/layout.h"
#include "task/recovery.h"
#include "task/resume.h"
#include "task/undelivered.h"
#include "workspace/bundle.h"

namespace mayfly::pod {
namespace {

// Returns the folder in which the command starts.
Result<std::string> make_repository(const Site& site, const cluster::Errand& errand) {
  const std::string bundle = site.parcel.path(cluster::parcel::base);
  const os::Dir root = TRY(site.work.make_dir(os::join("repository", errand.folder)));
  const workspace::Git git = TRY(workspace::Git::of_user(site.host.environment, root.path()))
                                 .with_setting("core.fsync=none");
  const std::string head(cut(TRY(git.run({"bundle", "list-heads", bundle})), ' ').first);
  TRY(git.run({"init", "--quiet", "--template=",
               head.size() == 64 ? "--object-format=sha256" : "--object-format=sha1"}));
  if (!errand.boundary.empty()) TRY(root.write_file(".git/shallow", errand.boundary));
  TRY(TRY(root.make_dir(".git/info")).write_file("exclude", errand.excludes));
  TRY(git.run({"bundle", "unbundle", bundle}));
  TRY(root.write_file(".git/HEAD", head + "\n"));
  return TRY(root.make_dir(errand.prefix)).path();
}

Result<> unpack_luggage(Site& site, const cluster::Errand& errand) {
  const os::Dir files = TRY(os::Dir::create(cluster::mounts::files, 0755));
  for (const auto& [path, content] : errand.files) {
    TRY(files.make_dir(std::string(os::parent_of(path))));
    TRY(files.write_file(path, content));
    // A resume compares the times of inputs, and this file is new in each pod.
    const std::array<timespec, 2> times{};
    ::utimensat(files.fd(), path.c_str(), times.data(), 0);
  }
  os::Environment& environment = site.host.environment;
  environment["GIT_AUTHOR_NAME"] = errand.user_name;
  environment["GIT_AUTHOR_EMAIL"] = errand.user_email;
  const Result<os::Dir> secrets = os::Dir::open(cluster::mounts::secrets);
  for (const std::string& name : secrets ? TRY(secrets->list()) : Strings()) {
    if (!name.starts_with(cluster::passed_prefix)) continue;
    environment[name.substr(cluster::passed_prefix.size())] =
        TRY(os::read_file_if_present(secrets->path(name), mebibyte)).value_or("");
  }
  return {};
}

Result<task::Proposal> proposal_for(const task::Host& host, const cluster::Errand& errand) {
  task::Proposal proposal;
  proposal.repository = TRY(workspace::Repository::discover(host.environment, host.directory));
  proposal.layers.push_back({{"the task's spec", "/", host.home}, "", {errand.spec}});
  if (!errand.command.empty()) {
    proposal.layers.push_back(task::layer_of(host, {"--", "agent.command", errand.command}));
  }
  proposal.spec = TRY(task::compose_spec(proposal.layers));
  return proposal;
}

// A pod that replaces another goes on unasked, under the orders that stood.
Result<> resume_errand(const Site& site, const cluster::Errand& errand, const Spec& spec,
                       task::RunOptions options) {
  const bool is_replacement = TRY(recall_memory(site)) == errand.run;
  store::Store store = TRY(task::open_store(site.host));
  task::Resumption request{
      .from = {site.posting.task}, .accepts_drift = true, .keeps_orders = true};
  if (!is_replacement) {
    request.from.number = errand.checkpoint;
    request.message = errand.message;
    request.accepts_drift = errand.accepts_drift;
    TRY(set_orders(site, TRY(store.tasks().make_dir(site.posting.task)), errand.orders));
  }
  for (const Budget budget : all_budgets()) {
    const std::optional<double> limit = allowance_of(budget, spec.budget, {}).limit;
    if (!limit) continue;
    request.budgets.push_back(
        {"--budget", fmt::format("budget.{}", to_name(budget)), {exact_amount(budget, *limit)}});
  }
  TRY(task::resume(site.host, store, request, std::move(options)));
  return {};
}

}  // namespace

Result<> run_errand(Site site) {
  const cluster::Errand errand = TRY(site.errand());
  TRY(unpack_luggage(site, errand));
  site.host.directory = TRY(make_repository(site, errand));
  task::Proposal proposal = TRY(proposal_for(site.host, errand));
  task::RunOptions options{
      .on_created = [&](const TaskRecord& /*record*/) { (void)site.set(Mark::started); },
      .attempt = errand.attempt,
      .id = site.posting.task};
  if (site.parcel.contains(cluster::parcel::memory)) {
    return resume_errand(site, errand, proposal.spec, std::move(options));
  }
  store::Store store = TRY(task::open_store(site.host));
  const workspace::Oid start = TRY(task::admit(site.host, proposal));
  TRY(set_orders(site, TRY(store.tasks().make_dir(site.posting.task, 0700)), errand.orders));
  TRY(task::run(site.host, store, proposal, start, std::move(options)));
  return {};
}

Result<> seal_held_work(const Site& site, store::Store& store) {
  const auto work = TRY(task::StoredWork::claim(site.host, store, site.posting.task));
  TRY(task::settle(store, *work, TRY(task::stored_spec(store, work->record.id))));
  return task::seal(*work);
}

Result<> write_result(const Site& site, store::Store& store) {
  const auto work = TRY(task::StoredWork::open(site.host, store, site.posting.task));
  const TaskRecord& record = work->record;
  TRY(os::remove_tree(site.parcel, cluster::parcel::result));
  const os::Dir to = TRY(site.parcel.make_dir(cluster::parcel::out));
  if (!record.artifacts.empty()) {
    const os::Dir out = TRY(work->folder.open_dir(store::layout::out));
    TRY(store::copy_artifacts(out, TRY(store::list_artifacts(out)).files, to));
  }
  task::pack_undelivered(work->folder, record,
                         TRY(site.parcel.make_dir(cluster::parcel::undelivered)));
  if (record.commit.empty()) return {};
  const os::Fd bundle = TRY(site.parcel.open_file(cluster::parcel::work, O_WRONLY | O_CREAT, 0600));
  return workspace::bundle_work(*work->objects, record.base, record.commit, bundle.get());
}

}  // namespace mayfly::pod
