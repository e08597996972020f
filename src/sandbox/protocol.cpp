#include "sandbox/protocol.h"

namespace mayfly::sandbox {

Strings host_paths(const Mount& mount) {
  Strings paths = mount.sources;
  if (!mount.state.empty()) paths.push_back(mount.state);
  return paths;
}

}  // namespace mayfly::sandbox
