#include "workspace/capture/changes.h"

#include <map>

namespace mayfly::workspace {

Result<> describe_changes(Objects& objects, const std::vector<Difference>& differences,
                          std::vector<Change>& changes) {
  std::vector<Oid> blobs;
  for (const Difference& one : differences) {
    if (one.after && one.after->is_blob()) blobs.push_back(one.after->oid);
  }
  std::map<Oid, uint64_t> sizes = TRY(objects.sizes(blobs));
  for (const Difference& one : differences) {
    Change change{one.path, one.before ? ChangeKind::modified : ChangeKind::added};
    if (one.before && one.before->is_blob()) change.old_blob = one.before->oid;
    if (one.after) {
      if (one.after->is_blob()) change.blob = one.after->oid;
      change.is_submodule = one.after->mode == Mode::submodule;
      const bool was_executable = one.before && one.before->mode == Mode::executable;
      change.size = sizes[one.after->oid];
      change.became_executable = one.after->mode == Mode::executable && !was_executable;
      change.is_link = one.after->mode == Mode::link;
    } else {
      change.status = ChangeKind::deleted;
    }
    changes.push_back(std::move(change));
  }
  return {};
}

}  // namespace mayfly::workspace
