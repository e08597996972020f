// A base is what a task starts from: one commit, checked out, with the history that the spec lets
// it see. Bases are cached and never change.
//
//   bases/<family>/snapshot-<commit>/   every file of some commit, and the objects of its tree
//   bases/<family>/<commit>-<history>/  what differs from a snapshot, and the other visible objects
//   bases/<family>/submodules-<digest>/ the submodules, if there are any
//
// Each has the layer in files/ and a list of facts beside it. A family is one repository with one
// list of hidden paths and one set of filters. A new commit costs only what it changed. A snapshot
// serves only while its commit is among the visible ones, so that no object which the spec leaves
// out is ever present, and while it has no file that has since moved to a hidden path.
//
// A link called "base" in a task's folder keeps that base from being evicted.

#pragma once

#include <functional>
#include <string>

#include "model/spec.h"
#include "os/tree.h"
#include "workspace/facts.h"
#include "workspace/objects.h"

namespace mayfly::workspace {

struct Base {
  Oid commit;  // As the user's repository knows it, or will.
  Oid tree;
  Oid anchor;  // The nearest commit that the user's repository had: not one of uncommitted changes.
  Oid visible_commit;       // As the task sees it; the same, unless paths are hidden or filtered.
  Oid head_tree;            // That commit's.
  Oid visible_tree;         // The same, with each submodule that is present as a folder of files.
  Strings layers;           // Topmost first.
  Strings manifests;        // Each package.json, pyproject.toml and the like.
  Strings submodules;       // The paths of those that are present, nested ones too.
  Strings filters;          // The names of those that the user had configured.
  Strings decoded_filters;  // Those of them whose files the task sees as a checkout has them.
  Strings notes;            // On what it lacks.
  bool has_quick_index = false;
  bool is_new = false;  // It was built just now.

  Strings object_directories() const;

  // The one with the index and the head.
  const std::string& own_layer() const { return layers.at(layers.size() - 2); }
};

struct BaseRequest {
  const Repository& repository;
  const WorkspaceSpec& spec;
  Oid commit;
  Oid anchor;
  std::function<void(std::string_view)> on_slow_step;
};

class BaseCache {
 public:
  static Result<BaseCache> open(const os::Dir& home);

  // A task's objects, with those of the user's repository behind them.
  Result<Objects> objects_for(const Repository& repository, const os::Dir& task) const;

  // For objects that belong to no task yet. If its owner dies, evict() removes it.
  Result<os::TemporaryDir> make_scratch() const;

  // Finds or builds a base, and pins it for `task`.
  Result<Base> obtain(const BaseRequest& request, Objects& objects, const os::Dir& task) const;

  // Pins for `task` the base that `other` has pinned, if any.
  Result<> share_pin(const os::Dir& other, const os::Dir& task) const;

  // Nothing if the task has no base, or no longer has one.
  Result<std::optional<Base>> pinned(const os::Dir& task) const;

  // Removes what no folder in `tasks` has pinned and nothing has used for `idle`. Returns how many
  // layers that was.
  Result<int> evict(const os::Dir& tasks, Duration idle) const;

  // If all layers take more than `limit`, evicts the longest unused until they take three quarters
  // of it. The latest stays in any case.
  Result<> keep_within(const os::Dir& tasks, uint64_t limit) const;

 private:
  using Keeps = std::function<bool(const std::string& base, int64_t last_used)>;
  Result<int> evict_unless(const os::Dir& tasks, const Keeps& keeps) const;

  explicit BaseCache(os::Dir dir) : dir_(std::move(dir)) {}

  Base load(const std::string& name, Facts facts) const;

  os::Dir dir_;
};

}  // namespace mayfly::workspace
