// What a workbench gets of a settings file that a toolchain needs, and that people also put
// credentials in.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace mayfly::sandbox {

// A larger file is hidden.
inline constexpr size_t max_settings_size = 256 * 1024;

// `text` is the content of the file at `path`. `format` is one of:
//
//   cargo, java, mise, php, R, ssh  only the keys that the tool is known to need, and no comments
//   any       all but the lines that hold a credential
//   activate  a new activation script for the virtual environment that holds `path`
//
// Any other format, such as "empty", leaves nothing.
std::string filter_settings(std::string_view format, std::string_view path, std::string_view text);

}  // namespace mayfly::sandbox
