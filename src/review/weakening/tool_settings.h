// The settings of linters, type checkers and coverage tools.

#pragma once

#include <string_view>

#include "review/weakening/tokens.h"
#include "review/work_diff.h"

namespace mayfly::review::weakening {

// Whether a well-known tool looks for a file of this name.
bool is_known_settings_file(std::string_view path);

// Whether it is named as any tool's settings would be. An application's own config.json is not.
bool looks_like_settings_file(std::string_view path);

// `named`, and the files that those and the base's well-known settings files extend.
WordSet with_extended_settings(WordSet named, const Strings& base_files, const WorkDiff& diff);

// Whether another settings file could extend this one.
bool may_be_extended(std::string_view path);

}  // namespace mayfly::review::weakening
