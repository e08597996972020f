# scripts/tidy builds this, and has clang-tidy load it.
add_library(own_code_only MODULE EXCLUDE_FROM_ALL own_code_only.cpp)
target_include_directories(own_code_only SYSTEM PRIVATE /usr/lib/llvm-19/include)
set_target_properties(own_code_only PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
