#include "os/path.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "os/text.h"

namespace mayfly::os {

std::string join(std::string_view directory, std::string_view relative) {
  std::string path(directory);
  if (!path.empty() && !path.ends_with('/') && !relative.empty()) path += '/';
  path += relative;
  return path;
}

std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string_view name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string absolute(std::string_view path, std::string_view base) {
  const std::string whole = path.starts_with('/') ? std::string(path) : join(base, path);
  std::string result = "/";
  for (const std::string_view part : split(whole, '/')) {
    if (part == "..") {
      result.resize(parent_of(result).size());
    } else if (part != ".") {
      result = join(result, part);
    }
  }
  return result;
}

bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) && (path.size() == directory.size() ||
                                         directory.ends_with('/') || path[directory.size()] == '/');
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (::realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::optional<std::string> find_program(std::string_view name, std::string_view search_path) {
  for (const std::string_view directory : split(search_path, ':')) {
    if (!directory.starts_with('/')) continue;
    std::string path = join(directory, name);
    struct stat found{};
    if (::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
        ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace mayfly::os
