#include "workspace/layer_stack.h"

#include "workspace/scan.h"
#include "workspace/whiteout.h"

namespace mayfly::workspace {

Result<LayerStack> LayerStack::open(const std::vector<Layer>& layers) {
  LayerStack stack;
  for (size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    const os::Fd folder(::open(layer.path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder && errno == ENOENT) continue;
    TRY(checked(folder.get(), "open", layer.path));
    os::ReadableEntry lent = TRY(os::ReadableEntry::open(folder, layer.path, layer.is_ours));
    stack.parts_.push_back({index, layer.is_ours, std::move(lent)});
  }
  return stack;
}

Result<std::map<std::string, LayerStack::Seen>> LayerStack::entries() const {
  std::map<std::string, Seen> seen;
  for (const Part& part : parts_) {
    for (std::string& name : TRY(part.folder->list())) {
      if (seen.contains(name)) continue;
      const Result<std::optional<struct stat>> found = part.folder->status(name);
      if (found && *found) seen.emplace(std::move(name), Seen{&part, **found});
    }
  }
  std::erase_if(seen, [](const auto& entry) { return is_whiteout(entry.second.status); });
  return seen;
}

Result<LayerStack> LayerStack::below(const std::string& name) const {
  LayerStack stack;
  for (const Part& part : parts_) {
    const std::optional<struct stat> found = part.folder->status(name).value_or(std::nullopt);
    if (!found) continue;
    if (!S_ISDIR(found->st_mode)) break;
    Result<os::ReadableEntry> folder = os::ReadableEntry::open(*part.folder, name, part.is_ours);
    // An overlay would not let the task in either.
    if (!folder && folder.error().system_error == EACCES) break;
    os::ReadableEntry lent = TRY(std::move(folder));
    stack.parts_.push_back({part.layer, part.is_ours, std::move(lent)});
    if (is_opaque(*stack.parts_.back().folder)) break;
  }
  return stack;
}

}  // namespace mayfly::workspace
