// `mayfly pr`: pushes a task's branch, and opens or updates its pull request. The user's own git
// and gh do both, on the host, so no workbench sees their credentials.

#pragma once

#include <string>

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

struct PullRequestOptions {
  std::string onto;  // Empty: the default branch of the remote repository.
  bool is_draft = false;
};

struct PullRequest {
  std::string url;
  bool is_new = false;
};

Result<PullRequest> open_pull_request(const Host& caller, store::Store& store,
                                      const std::string& id, const PullRequestOptions& options);

}  // namespace mayfly::task
