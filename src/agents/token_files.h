// The credentials that tools keep beside their programs. They are looked for by name, in the few
// folders of an installation where settings live.

#pragma once

#include "agents/toolchains.h"

namespace mayfly::agents {

inline constexpr size_t max_settings_size = 256 * 1024;

// Fills in `hidden` and `rewritten`.
void find_token_files(Toolchain& toolchain);

// A program is never one, whatever it is called.
bool is_token_file(std::string_view name, bool is_directory);

// A TOML or INI text without its [env] table, and without the lines that hold a credential.
std::string without_credentials(std::string_view settings);

}  // namespace mayfly::agents
