# The task's programs load this library, so it depends on no other and has no sanitizer.
add_library(preload MODULE preload.cpp)
set_target_properties(preload PROPERTIES LINK_OPTIONS "-nostdlib;-s;-fno-sanitize=all"
                                         INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(preload PRIVATE -fno-sanitize=all -fno-exceptions -fvisibility=default)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/preload_bytes.cpp)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${CMAKE_COMMAND} -Dlibrary=$<TARGET_FILE:preload> -Dgenerated=${generated} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS preload embed.cmake)
add_library(gvisor_preload STATIC ${generated})
