#include "workspace/apply/checkout_merge.h"

#include <algorithm>
#include <span>

#include "model/units.h"
#include "workspace/apply/change_trace.h"
#include "workspace/git/commits.h"

namespace mayfly::workspace {
namespace {

constexpr size_t max_traced_size = 16 * mebibyte;
constexpr int git_usage_status = 129;

// The base of the merge, as it moves on.
class MergeBase {
 public:
  MergeBase(Objects& objects, Oid start, Oid checkout)
      : objects_(objects), tree_(std::move(start)), checkout_(std::move(checkout)) {}

  const Oid& tree() const { return tree_; }

  // Returns the files for which it moved on although the checkout has other content.
  Result<Strings> advance(const MergeStep& step) {
    Strings edited;
    if (step.provenance == Provenance::unknown) return edited;
    // A file that the user has renamed has its content in another place.
    std::set<Oid> arrived;
    for (const Difference& one : TRY(compare(objects_, tree_, checkout_))) {
      if (one.after && !one.before) arrived.insert(one.after->oid);
    }
    TreeEdit edit;
    for (const Difference& one : TRY(compare(objects_, step.before, step.after))) {
      const std::optional<Entry> now = TRY(file_in(checkout_, one.path));
      if (now == one.after) {
        edit.put(one.path, now);
        continue;
      }
      const std::optional<Entry> base = TRY(file_in(tree_, one.path));
      if (base != one.before || !shows(one, now, step.provenance, arrived)) continue;
      Entry entry = *one.after;
      if (now && base && now->mode == base->mode) entry.mode = base->mode;
      edit.put(one.path, entry);
      edited.push_back(one.path);
    }
    tree_ = TRY(edit.apply(objects_, tree_));
    return edited;
  }

 private:
  Result<std::optional<Entry>> file_in(const Oid& tree, const std::string& path) {
    std::optional<Entry> entry = TRY(look_up(objects_, tree, path));
    if (entry && entry->mode == Mode::tree) entry.reset();
    return entry;
  }

  // In doubt the answer is no, which leaves the file to the plain merge.
  bool shows(const Difference& change, const std::optional<Entry>& now, Provenance provenance,
             const std::set<Oid>& arrived) {
    if (!change.after || now == change.before) {
      return change.after && !now && arrived.contains(change.after->oid);
    }
    // The task's base has these, so whatever the user has made of them since is the user's side.
    if (provenance == Provenance::own_edits) return true;
    if (!now) return false;
    const bool is_here = provenance != Provenance::other_branch;
    if (!change.before && is_here) return true;
    const Result<ChangeTrace> found = trace(change, *now);
    return found && (*found == ChangeTrace::kept || (*found == ChangeTrace::rewritten && is_here));
  }

  Result<ChangeTrace> trace(const Difference& change, const Entry& now) {
    std::string before;
    if (change.before) before = TRY(objects_.read(change.before->oid, max_traced_size));
    const std::string after = TRY(objects_.read(change.after->oid, max_traced_size));
    return trace_change(before, after, TRY(objects_.read(now.oid, max_traced_size)));
  }

  Objects& objects_;
  Oid tree_;
  Oid checkout_;
};

// A merge driver is free to run what it merges, as one that rebuilds a lock file does. In place of
// each, `false` reports a conflict. `true`, the usual way to keep one's own side, runs nothing.
Git without_merge_drivers(Git git, const Repository& repository) {
  for (const auto& [key, command] : repository.config) {
    if (key.starts_with("merge.") && key.ends_with(".driver") && trim(command) != "true")
      git = git.with_setting(key + "=false");
  }
  return git;
}

Result<Oid> commit_for_merge(Objects& objects, const Oid& tree, std::vector<Oid> parents) {
  Commit commit = Commit::by({"Mayfly", "mayfly@localhost"}, "A side of a merge", "0 +0000");
  commit.tree = tree;
  commit.parents = std::move(parents);
  return write_commit(objects, commit);
}

// Git is given three new commits, so that it finds no other base than `base`.
Result<Oid> merge_trees(const Git& git, Objects& objects, const Oid& base, const Oid& ours,
                        const Oid& theirs, Strings& conflicts) {
  if (base == ours) return theirs;
  if (base == theirs || ours == theirs) return ours;
  const Oid root = TRY(commit_for_merge(objects, base, {}));
  const Oid left = TRY(commit_for_merge(objects, ours, {root}));
  const Oid right = TRY(commit_for_merge(objects, theirs, {root}));
  os::AsyncCommand job = TRY(
      git.start({"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", left, right}));
  const os::Output output = TRY(job.finish(gibibyte));
  if (output.status.code == git_usage_status) {
    return fail(ErrorCode::git_too_old, "this git cannot merge without a working tree",
                "Install git 2.38 or later.");
  }
  const std::vector<std::string_view> fields = split(output.out, '\0');
  if (output.status.code > 1 || fields.empty()) {
    return fail(ErrorCode::git_failed, "git cannot merge: " + error_summary(output));
  }
  for (size_t at = 1; at < fields.size(); ++at) {
    // Git moves a file out of a folder's way by adding its side's name.
    conflicts.push_back(replace_all(replace_all(fields[at], "~" + left, ""), "~" + right, ""));
  }
  if (!output.status.ok() && conflicts.empty()) conflicts.emplace_back("a renamed folder");
  return Oid(fields.front());
}

}  // namespace

Result<CheckoutMerge> merge_into_checkout(const Repository& repository,
                                          const std::vector<MergeStep>& steps, Objects& objects,
                                          const os::Dir& scratch) {
  // An earlier apply leaves new files untracked, and --dirty takes untracked files.
  PathSet added;
  for (const MergeStep& step : steps) {
    for (const Difference& one : TRY(compare(objects, step.before, step.after))) {
      if (!one.before) added.insert(one.path);
    }
  }
  CheckoutMerge merge;
  merge.state = TRY(CheckoutState::read(repository, added, objects, scratch));
  const CheckoutState& state = merge.state;

  MergeBase base(objects, steps.front().before, state.tree);
  for (const MergeStep& step : std::span(steps).first(steps.size() - 1)) TRY(base.advance(step));
  for (const Difference& one : TRY(compare(objects, base.tree(), steps.back().before))) {
    if (TRY(look_up(objects, state.tree, one.path)) != one.after) merge.lacked.insert(one.path);
  }
  merge.edited_since = TRY(base.advance(steps.back()));
  const Oid result = TRY(merge_trees(without_merge_drivers(state.git, repository), objects,
                                     base.tree(), state.tree, steps.back().after, merge.conflicts));
  merge.differences = TRY(compare(objects, state.tree, result));

  // An untracked file that the base lacks is the user's alone, however well it would merge.
  PathSet touched(merge.conflicts.begin(), merge.conflicts.end());
  for (const Difference& one : merge.differences) touched.insert(one.path);
  for (const std::string& path : state.untracked) {
    if (!touched.contains(path)) continue;
    const std::optional<Entry> known = TRY(look_up(objects, base.tree(), path));
    if (known && known->is_blob()) continue;
    merge.obstacles.push_back(path);
  }
  std::erase_if(merge.conflicts, [&](const std::string& path) {
    return std::ranges::binary_search(merge.obstacles, path);
  });
  return merge;
}

}  // namespace mayfly::workspace
