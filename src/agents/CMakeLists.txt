# The built-in presets are the files in presets/, each embedded as a raw string.
file(GLOB preset_files CONFIGURE_DEPENDS presets/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
set(entries "")
foreach(file ${preset_files})
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND entries "{\"${name}\", R\"preset(${text})preset\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_presets.cpp @ONLY CONTENT [[
#include "agents/preset.h"
std::map<std::string, std::string_view> mayfly::agents::built_in_presets() { return {@entries@}; }
]])

mayfly_library(agents mayfly_sandbox)
target_sources(mayfly_agents PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_presets.cpp)
target_compile_definitions(mayfly_agents PRIVATE TOML_HEADER_ONLY=0 TOML_EXCEPTIONS=0)
