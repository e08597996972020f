// Turns a tree as a task saw it into the one to deliver: with the hidden paths, and with each
// changed file as the user's filters store it.
//
// The base's attributes choose the filter. A task may move files into or out of LFS, for which no
// program runs. It can neither have a program run on other files nor keep one from running, which
// would deliver in the clear what was meant to be encrypted.

#pragma once

#include <tuple>

#include "model/record/task_record.h"
#include "workspace/base.h"
#include "workspace/capture/undecoded.h"
#include "workspace/filters.h"

namespace mayfly::workspace {

class Cleaner {
 public:
  Cleaner(const Repository& repository, const Base& base, Objects& objects, const os::Dir& scratch)
      : repository_(repository),
        base_(base),
        objects_(objects),
        filters_(repository, objects, scratch, base.filters) {}

  Result<Oid> apply(const Oid& visible_tree);

  // The blob that the task wrote, for one that apply() put at `path`.
  Oid content_of(const std::string& path, const Oid& stored) const;

  // These are of all calls together.
  std::vector<Finding> findings() const;
  const Strings& notes() const { return notes_; }
  const std::set<std::string>& lfs_objects() const { return lfs_objects_; }

 private:
  struct Touched {
    Tree files;  // Those that changed, and those beneath attributes that did.
    std::set<std::string> changed;
    std::map<Oid, std::string> replaced_blobs;  // Each with a path that had it.
    bool has_new_attributes = false;
  };

  Result<Touched> find_touched(const Oid& visible_tree);
  Result<std::map<std::string, Tree>> choose_filters(const Touched& touched, const Oid& result);
  bool is_undecoded(const std::string& filter) const;
  Result<> reject_moves(const Touched& touched, const Filters::Selection& selection);
  Result<Tree> keep_plain_text(const std::string& filter, const Tree& files, TreeEdit& edit);
  Result<Tree> clean(const std::string& filter, Tree files, const Touched& touched);
  Result<Tree> run_program(const std::string& filter, Tree files);
  Result<Oid> to_lfs(const std::string& path, const Oid& blob, const Touched& touched);

  const Repository& repository_;
  const Base& base_;
  Objects& objects_;
  Filters filters_;

  // A filter need not give the same twice, and a kept commit must not change what it did not touch.
  std::map<std::tuple<std::string, std::string, Oid>, Oid> cleaned_;  // Filter, path and content.
  std::map<std::pair<std::string, Oid>, Oid> contents_;
  std::map<std::string, std::string> violations_;    // By path.
  std::map<std::string, StoredForms> stored_forms_;  // By filter.
  std::set<std::string> lfs_objects_;
  Strings notes_;
  uint64_t total_size_ = 0;
};

}  // namespace mayfly::workspace
