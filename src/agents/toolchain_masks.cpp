#include "agents/toolchain_masks.h"

#include <algorithm>

#include "os/path.h"
#include "sandbox/mask.h"
#include "sandbox/path_selection.h"

namespace mayfly::agents {
namespace {

// Each is a whiteout to make at every start.
constexpr size_t max_hidden_in_toolchain = 10'000;

bool lies_in(const Toolchain& inner, const Toolchain& outer) {
  return outer.kind != Toolchain::Kind::system && inner.path != outer.path &&
         os::is_within(inner.path, outer.path);
}

std::string real_path_of(const Toolchain& toolchain) {
  return os::real_path(toolchain.path).value_or(toolchain.path);
}

// A mask has no effect beyond a link, so what lies beyond one is mounted where it really is.
void move_to_real_paths(std::vector<Toolchain>& toolchains, Strings& granted) {
  for (Toolchain& inner : toolchains) {
    for (const Toolchain& outer : toolchains) {
      if (!lies_in(inner, outer)) continue;
      granted.push_back(inner.path);
      const std::string real = real_path_of(inner);
      if (real != real_path_of(outer) + inner.path.substr(outer.path.size())) {
        inner.path = granted.emplace_back(real);
      }
    }
  }
}

}  // namespace

bool find_mask(Toolchain& toolchain, const Strings& granted) {
  const bool is_own = toolchain.kind == Toolchain::Kind::copy_on_write;
  Result<sandbox::PathSelection> parts = sandbox::select_parts(
      toolchain.path, toolchain.layout, {.granted = granted, .is_public_only = !is_own});
  if (!parts) return false;
  // A folder on PATH is mounted even if nothing of it is left, so that it stays on PATH.
  if (parts->shown.empty() && (toolchain.layout == "libraries" || toolchain.layout == "libexec")) {
    return false;
  }
  toolchain.mask = std::move(parts->mask);
  return toolchain.kind == Toolchain::Kind::system
             ? !toolchain.mask.empty()
             : toolchain.mask.hidden.size() <= max_hidden_in_toolchain;
}

bool exposes_path(const Toolchain& toolchain, std::string_view path) {
  if (!os::is_within(path, toolchain.path)) return false;
  const std::string_view rest = path.substr(std::min(path.size(), toolchain.path.size() + 1));
  return std::ranges::none_of(toolchain.mask.hidden,
                              [&](const std::string& one) { return os::is_within(rest, one); });
}

void merge_masks(std::vector<Toolchain>& toolchains, Strings granted, const Strings& secret_files) {
  move_to_real_paths(toolchains, granted);
  // An outer mask must not hide the way to an inner toolchain.
  for (Toolchain& outer : toolchains) {
    const auto is_inner = [&](const Toolchain& inner) { return lies_in(inner, outer); };
    if (std::ranges::any_of(toolchains, is_inner)) find_mask(outer, granted);
  }
  std::vector<Toolchain> outermost;
  for (const Toolchain& one : toolchains) {
    const auto is_outer = [&](const Toolchain& outer) { return lies_in(one, outer); };
    if (std::ranges::any_of(toolchains, is_outer) ||
        std::ranges::count(outermost, one.path, &Toolchain::path) > 0) {
      continue;
    }
    Toolchain& whole = outermost.emplace_back(one);
    for (const Toolchain& inner : toolchains) {
      if (!lies_in(inner, one)) continue;
      sandbox::add_beneath(whole.mask, inner.path.substr(one.path.size() + 1), inner.mask);
    }
    for (const std::string& file : secret_files) {
      const std::string root = real_path_of(one);
      if (file != root && os::is_within(file, root)) {
        whole.mask.hidden.push_back(file.substr(root.size() + 1));
      }
    }
  }
  toolchains = std::move(outermost);
}

}  // namespace mayfly::agents
