// A backup of the transfer directory on the persistent volume claim, for a replacement pod.

#pragma once

#include <map>

#include "pod/context.h"

namespace mayfly::pod {

class VolumeBackup {
 public:
  // Returns nothing if there is no volume claim. Otherwise waits for any earlier pod to exit, and
  // restores the backup into the transfer directory.
  static Result<std::optional<VolumeBackup>> take_over(const PodContext& context);

  // False once a later pod has taken over, as when this one's node was given up for lost.
  bool is_ours() const;

  // Updates the backup to match `transfer_dir`. An interrupted update still leaves a usable backup.
  // `outcome`, if given, is the file that is about to become the outcome.
  Result<> save(const os::Dir& transfer_dir, const std::string& outcome = {});

  static Result<> erase();

 private:
  os::Dir folder_;  // Locked, if the file system can do that.
  std::string owner_;
  std::map<std::string, std::string> saved_;  // The signature of each saved file, by path.
};

}  // namespace mayfly::pod
