// The Python projects of a checkout that are installed in one of its virtual environments, as the
// installer recorded them in direct_url.json and RECORD.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "os/dir.h"

namespace mayfly::workspace {

struct InstalledProject {
  std::string directory;  // From the checkout's root.
  bool is_editable = false;
  std::set<std::string, std::less<>> modules;  // What it put at the top of site-packages.
  bool has_extensions = false;                 // Compiled ones.

  // Whether the environment holds a copy of this file, or something built from it. `path` is from
  // `directory`.
  bool has_copy_of(std::string_view path) const;
};

// `venv` is from the checkout's root.
std::vector<InstalledProject> installed_projects(const os::Dir& checkout, const std::string& venv);

}  // namespace mayfly::workspace
