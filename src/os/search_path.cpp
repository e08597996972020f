#include "os/search_path.h"

#include <algorithm>

#include "os/path.h"
#include "os/text.h"

namespace mayfly::os {
namespace {

constexpr const char* excluded_variable = "MAYFLY_EXCLUDED_DIRECTORIES";  // One on each line.
constexpr const char* system_path = "/usr/bin:/bin";

// Each holds paths with colons between them.
constexpr std::string_view code_variables =
    "PATH LD_LIBRARY_PATH LD_PRELOAD LD_AUDIT GIT_EXEC_PATH BASH_ENV PYTHONPATH PYTHONHOME "
    "PYTHONUSERBASE NODE_PATH PERL5LIB RUBYLIB GEM_HOME GEM_PATH";

}  // namespace

bool leads_through(const std::string& path, const std::string& directory) {
  for (std::string part = path; part.size() > 1; part = std::string(parent_of(part))) {
    if (is_within(real_path(part).value_or(part), directory)) return true;
  }
  return false;
}

Environment excluding_code_in(const std::string& directory, Environment environment) {
  std::string& excluded = environment[excluded_variable];
  if (std::ranges::count(split(excluded, '\n'), directory) == 0) excluded += directory + '\n';

  for (const std::string_view name : split(code_variables, ' ')) {
    const auto variable = environment.find(name);
    if (variable == environment.end()) continue;
    Strings kept;
    for (const std::string_view entry : split(variable->second, ':')) {
      if (entry.starts_with('/') && !leads_through(std::string(entry), directory)) {
        kept.emplace_back(entry);
      }
    }
    variable->second = joined(kept, ":");
    if (kept.empty()) environment.erase(variable);
  }
  environment.emplace("PATH", system_path);

  // Yarn has every Node program load a script of the project's in this way.
  if (value_of(environment, "NODE_OPTIONS").find(directory + '/') != std::string::npos) {
    environment.erase("NODE_OPTIONS");
  }
  return environment;
}

std::optional<std::string> find_host_program(std::string_view name,
                                             const Environment& environment) {
  const std::string search_path = value_of(environment, "PATH", system_path);
  const std::string excluded = value_of(environment, excluded_variable);
  for (const std::string_view entry : split(search_path, ':')) {
    std::optional<std::string> found = find_program(name, entry);
    const auto holds_it = [&](std::string_view directory) {
      return leads_through(*found, std::string(directory));
    };
    if (found && std::ranges::none_of(split(excluded, '\n'), holds_it)) return found;
  }
  return std::nullopt;
}

}  // namespace mayfly::os
