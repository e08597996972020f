#include "workspace/whiteout.h"

namespace mayfly::workspace {
namespace {

constexpr mode_t stand_in_mode = S_IFIFO | S_ISVTX;

}  // namespace

Result<> make_whiteout(const os::Dir& parent, const std::string& name) {
  for (const mode_t mode : {mode_t{S_IFCHR}, stand_in_mode}) {
    if (::mknodat(parent.fd(), name.c_str(), mode, 0) == 0 || errno == EEXIST) return {};
    if (errno != EPERM && errno != EOPNOTSUPP) break;
  }
  return fail_errno("hide", parent.path(name));
}

bool is_whiteout(const struct stat& found) {
  return (S_ISCHR(found.st_mode) && found.st_rdev == 0) || found.st_mode == stand_in_mode;
}

}  // namespace mayfly::workspace
