file(READ ${library} bytes HEX)
file(SIZE ${library} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
file(WRITE ${generated}
     "#include <string_view>\n\n"
     "namespace mayfly::sandbox {\n"
     "std::string_view preload_library() { return {\"${bytes}\", ${size}}; }\n"
     "}\n")
