#include "task/credential_masks.h"

#include <algorithm>

#include <fmt/core.h>

#include "os/path.h"
#include "sandbox/selection.h"

namespace mayfly::task {
namespace {

constexpr size_t max_listed_masked_paths = 12;

// The path from `real_folder` of what `path` leads to; empty if that lies elsewhere.
std::string place_in(const std::string& real_folder, const std::string& path) {
  const std::string real = os::real_path(path).value_or("");
  if (real == real_folder || !os::is_within(real, real_folder)) return {};
  return real.substr(real_folder.size() + 1);
}

}  // namespace

Result<sandbox::Mask> mask_credentials(const std::string& folder, const std::string& home,
                                       const Strings& granted) {
  sandbox::Mask mask = TRY(sandbox::select_parts(folder, "granted", {.granted = granted})).mask;

  // By real paths, since a dot folder is often a link into another, such as ~/dotfiles.
  const std::string real = os::real_path(folder).value_or(folder);
  const sandbox::Mask known = sandbox::select_parts(home, "home", {.follows_links = true})
                                  .value_or(sandbox::Selection())
                                  .mask;
  const auto place_of = [&](const std::string& path) {
    std::string place = place_in(real, os::join(home, path));
    const auto names_it = [&](const std::string& one) { return place_in(real, one) == place; };
    return std::ranges::any_of(granted, names_it) ? "" : place;
  };
  for (const std::string& path : known.hidden) {
    std::string place = place_of(path);
    if (!place.empty() && std::ranges::count(mask.hidden, place) == 0) {
      mask.hidden.push_back(std::move(place));
    }
  }
  for (const auto& [path, content] : known.rewritten) {
    if (const std::string place = place_of(path); !place.empty()) mask.rewritten[place] = content;
  }
  return mask;
}

Strings paths_of(const sandbox::Mask& mask) {
  Strings paths = mask.hidden;
  for (const auto& [path, content] : mask.rewritten) paths.push_back(path);
  return paths;
}

std::string mask_text(const sandbox::Mask& mask) {
  Strings parts = mask.hidden;
  for (const auto& [path, content] : mask.rewritten) parts.push_back("part of " + path);
  if (parts.size() <= max_listed_masked_paths) return joined(parts, ", ");
  const size_t rest = parts.size() - max_listed_masked_paths;
  parts.resize(max_listed_masked_paths);
  return fmt::format("{} and {} more", joined(parts, ", "), rest);
}

std::string masking_notice(const std::string& folder, const sandbox::Mask& mask,
                           std::string_view flag) {
  return fmt::format("{} is shown without its credentials: {}. To grant a file, add: {} {}", folder,
                     mask_text(mask), flag, shell_quoted(os::join(folder, paths_of(mask).front())));
}

}  // namespace mayfly::task
