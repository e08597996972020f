// One directory as an overlay of several layers would show it.

#pragma once

#include <map>
#include <memory>
#include <vector>

#include "os/tree.h"

namespace mayfly::workspace {

struct Layer {
  std::string path;
  bool is_ours = false;  // In the store, so Mayfly may briefly restore a removed permission.

  void fields(auto& visit) { visit(path, is_ours); }
};

class LayerStack {
 public:
  struct Part {
    size_t layer = 0;  // Its place among the layers.
    bool is_ours = false;
    os::ReadableEntry folder;
  };

  struct Seen {
    const Part* part = nullptr;
    struct stat status{};
  };

  // Topmost first. A layer that does not exist is an empty one.
  static Result<LayerStack> open(const std::vector<Layer>& layers);

  Result<std::map<std::string, Seen>> entries() const;

  // Empty unless a folder is seen at `name`.
  Result<LayerStack> below(const std::string& name) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace mayfly::workspace
