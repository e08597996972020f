// What a group such as "@npm" stands for: the registries in the user's own package-manager
// settings. Mayfly knows no registry's address itself. Each function reads one manager's account of
// its settings; credentials in them are dropped and never reach a workbench.

#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/network/rules.h"
#include "os/environment.h"

namespace mayfly {

// What makes the manager inside use the same registries.
struct PackageSettings {
  os::Environment variables;
  std::map<std::string, std::string> files;  // By path.

  void fields(auto& visit) { visit(variables, files); }
};

struct PackageGroup {
  AllowRules rules;  // Read-only. Empty if the settings name no registry.
  PackageSettings settings;
};

// From `npm config list --json`. A secret declared for a registry's host becomes its token.
PackageGroup npm_group(std::string_view json, const Secrets& secrets);

// From lines of "index URL", "extra URL", "files HOST" and "cert PATH".
PackageGroup pip_group(std::string_view lines);

// From `go env GOPROXY GOSUMDB`.
PackageGroup go_group(std::string_view lines);

// From one source's URL on each line.
PackageGroup apt_group(std::string_view lines);

// From cargo's config.toml, and from the config.json of each index that it has cached, by the
// index's host. Only there does it say where the crates themselves are.
PackageGroup cargo_group(std::string_view config,
                         const std::map<std::string, std::string>& indexes);

}  // namespace mayfly
