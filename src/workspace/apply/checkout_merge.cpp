#include "workspace/apply/checkout_merge.h"

#include <algorithm>
#include <span>

#include "model/units.h"
#include "workspace/apply/change_trace.h"
#include "workspace/git/tree_merge.h"

namespace mayfly::workspace {
namespace {

constexpr size_t max_traced_size = 16 * mebibyte;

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
  TreeMerge merged = TRY(
      merge_trees(repository, state.git, objects, {base.tree(), state.tree, steps.back().after}));
  const Oid result = std::move(merged.tree);
  merge.conflicts = std::move(merged.conflicts);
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
