cmake_minimum_required(VERSION 3.25)
file(STRINGS src/model/version.h version_line REGEX "mayfly_version")
string(REGEX MATCH "[0-9]+\\.[0-9.]+" version "${version_line}")
project(Mayfly VERSION ${version} LANGUAGES CXX)

option(MAYFLY_STATIC_LIBRARIES "Link libraries other than libc statically, to start faster" ON)
option(MAYFLY_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(MAYFLY_TESTS "Build the unit tests" OFF)
option(MAYFLY_FUZZ "Build the fuzz targets; needs clang" OFF)
set(MAYFLY_SANITIZE "" CACHE STRING "Value for -fsanitize=")

include(cmake/Toolchain.cmake)
include(cmake/Libraries.cmake)

# One library for each folder of src/, lowest first. A folder uses only rows above its own here;
# scripts/check-layers holds the includes to that.
add_subdirectory(src/os)
add_subdirectory(src/model)
add_subdirectory(src/gateway)
add_subdirectory(src/sandbox)
add_subdirectory(src/store)
add_subdirectory(src/workspace)
add_subdirectory(src/agents)
add_subdirectory(src/review)
add_subdirectory(src/task)
add_subdirectory(src/cli)

if(MAYFLY_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(MAYFLY_TESTS OR MAYFLY_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
