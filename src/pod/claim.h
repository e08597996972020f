// A copy of the parcel on the task's folder of the volume claim, for the pod that comes after.

#pragma once

#include <map>

#include "pod/site.h"

namespace mayfly::pod {

class Claim {
 public:
  // Nothing without a claim. Waits for an earlier pod to leave, for as long as that may take, and
  // then brings what is there into the parcel.
  static Result<std::optional<Claim>> take_over(const Site& site);

  // False once a later pod has taken over, as when this one's node was given up for lost.
  bool is_ours() const;

  // Makes the copy equal to the parcel. One that is cut short can still be gone on from.
  // `outcome`, if given, is the file that is about to become the outcome.
  Result<> save(const os::Dir& parcel, const std::string& outcome = {});

  static Result<> erase();

 private:
  os::Dir folder_;  // Locked, if the file system can do that.
  std::string owner_;
  std::map<std::string, std::string> saved_;  // By path: what the parcel's file was like.
};

}  // namespace mayfly::pod
