// Follows a check's command through the base's Makefiles, package scripts and runner scripts.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/spec/spec.h"
#include "review/weakening/tokens.h"
#include "review/work_diff.h"

namespace mayfly::review::weakening {

// All paths are relative to the repository.
struct Recipe {
  WordSet harness;   // The scripts and makefiles that run the check, and not the code under test.
  WordSet settings;  // The files that tools are given as their settings.
  WordSet targets;   // The make targets that a file of that name would stand for.
  WordSet python_tools;     // Where a module would take the place of the tool in `python -m tool`.
  WordSet package_scripts;  // By name.
};

Recipe follow_recipe(const Argv& command, const WorkDiff& diff);

// `path`, seen from `directory`, relative to the repository.
std::string repository_path(std::string_view directory, std::string_view path);

// Whether it is called like a script that checks, such as verify.py.
bool has_telling_name(std::string_view path);

}  // namespace mayfly::review::weakening
