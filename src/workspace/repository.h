// The user's repository. Everything here only reads it.

#pragma once

#include <map>
#include <string>

#include "os/digest.h"
#include "workspace/git.h"

namespace mayfly::workspace {

// An object's name, in hexadecimal.
using Oid = std::string;

struct Person {
  std::string name;
  std::string email;
};

struct Repository {
  Git git;  // Runs at the root.
  std::string root;
  std::string prefix;   // From the root to where the user stands; empty at the root.
  std::string git_dir;  // The one that all of its worktrees share.
  os::HashKind hash = os::HashKind::sha1;
  Oid head;  // Empty before the first commit.
  Person user;
  std::map<std::string, std::string, std::less<>> config;

  // The user's own rules, which stand in no commit: the global file's, then those in info/.
  std::string excludes;
  std::string attributes;

  static Result<Repository> discover(const os::Environment& environment,
                                     const std::string& directory);

  std::string objects() const { return git_dir + "/objects"; }
  std::string setting(std::string_view name) const;

  // The commit that `ref` names.
  Result<Oid> resolve(const std::string& ref) const;

  // Empty if there is no such branch.
  Result<Oid> branch_tip(const std::string& branch) const;

  // Refuses if `branch` exists, or cannot exist beside a branch that does.
  Result<> require_free(const std::string& branch) const;
};

}  // namespace mayfly::workspace
