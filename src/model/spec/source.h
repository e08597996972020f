// The file or flag that a layer of a spec comes from.

#pragma once

#include <string>

namespace mayfly {

inline constexpr size_t max_spec_size = 1024 * 1024;

struct SpecSource {
  std::string name;       // For messages: a file's path, or a flag.
  std::string directory;  // What relative paths start from.
  std::string home;       // What "~" stands for.
  bool is_flag = false;
};

}  // namespace mayfly
