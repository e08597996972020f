// Paths as text. Only real_path and find_program look at the file system.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly::os {

// Either part may be empty.
std::string join(std::string_view directory, std::string_view relative);

// "a/b" gives "a" and "b"; "/a" gives "/" and "a"; "a" gives "" and "a".
std::string_view parent_of(std::string_view path);
std::string_view name_of(std::string_view path);

// An absolute path without ".", ".." or repeated slashes; a relative one starts from `base`.
std::string absolute(std::string_view path, std::string_view base);

// Whether `path` is `directory` or lies beneath it.
bool is_within(std::string_view path, std::string_view directory);

// With every link resolved. Nothing if the path does not exist.
std::optional<std::string> real_path(const std::string& path);

// Relative entries of `search_path` are passed over: they would look in whatever is checked out.
std::optional<std::string> find_program(std::string_view name, std::string_view search_path);

}  // namespace mayfly::os
