// One folder as an overlay of several layers would show it.

#pragma once

#include <map>
#include <memory>
#include <vector>

#include "os/tree.h"

namespace mayfly::workspace {

struct Layer {
  std::string path;
  bool is_ours = false;  // In the store, so that a permission which a task took away may be lent.

  void fields(auto& visit) { visit(path, is_ours); }
};

class Stack {
 public:
  struct Part {
    size_t layer = 0;  // Its place among the layers.
    bool is_ours = false;
    os::Lent folder;
  };

  struct Seen {
    const Part* part = nullptr;
    struct stat status{};
  };

  // Topmost first. A layer that does not exist is an empty one.
  static Result<Stack> open(const std::vector<Layer>& layers);

  Result<std::map<std::string, Seen>> entries() const;

  // Empty unless a folder is seen at `name`.
  Result<Stack> below(const std::string& name) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace mayfly::workspace
