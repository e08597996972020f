mayfly_library(os tl::expected lib::crypto)
# fmt is compiled in, by format.cpp, so that no shared library has to be loaded for it.
target_include_directories(mayfly_os SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(mayfly_os PRIVATE OPENSSL_SUPPRESS_DEPRECATED)  # See digest.cpp.
