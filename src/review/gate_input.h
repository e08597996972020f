// What would leave a workbench, and how the gates get to read it.

#pragma once

#include <functional>
#include <vector>

#include "model/record/task_record.h"
#include "os/error.h"

namespace mayfly::review {

inline constexpr std::string_view artifact_prefix = "$MAYFLY_OUT/";

struct GateInput {
  std::vector<Change> changes;
  std::vector<Change> earlier_changes;    // Those of each kept commit.
  std::vector<Change> submodule_changes;  // In no commit, but in the task's patch.
  std::vector<Artifact> artifacts;

  // What could not be captured, which must not go unnoticed.
  std::vector<Finding> unfit;
  std::vector<Finding> oversized;
  std::vector<Finding> misnamed;

  Strings commits;
};

// Reading more than `limit` bytes fails with the code "too_large".
struct ContentReaders {
  std::function<Result<std::string>(const std::string& name, size_t limit)> object;
  std::function<Result<std::string>(const std::string& path, size_t limit)> artifact;

  // Of the files that the task was given.
  std::function<Result<Strings>()> base_blobs;

  // The target, if the result has a link at this path.
  std::function<Result<std::optional<std::string>>(const std::string& path)> link;
};

// One file, in one version, or one commit's message.
struct ContentItem {
  enum class Kind { file, earlier_file, commit, artifact };

  Kind kind = Kind::file;
  std::string path;    // As findings give it. Empty for a commit.
  std::string object;  // Empty for an artifact.
  uint64_t size = 0;
  bool is_link = false;
  bool is_new_name = false;
  bool is_in_base = false;  // It was only moved, or had its mode changed.

  // A finding here. Its message goes on from the path: "holds a key".
  Finding finding(std::string_view rule, std::string_view message) const;
};

std::vector<ContentItem> content_items(const GateInput& work);

// Reads each item in turn, up to limits that depend on artifacts.max_size. Returns a sentence
// about those that it had to leave out, or nothing.
Result<std::string> read_content_items(
    const std::vector<ContentItem>& items, const ContentReaders& readers, uint64_t max_size,
    const std::function<Result<>(const ContentItem&, std::string_view content)>& consume);

// Passed or failed, with no more findings than a person would read.
GateResult gate_with(std::string name, std::vector<Finding> findings);

// For a gate that could not look at everything: it has not passed.
void mark_incomplete(GateResult& gate, std::string why);

}  // namespace mayfly::review
