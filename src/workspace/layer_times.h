// The modification times of a layer's files, by which make and git tell what has changed.

#pragma once

#include <ctime>
#include <map>
#include <string>

#include "os/digest.h"
#include "os/dir.h"

namespace mayfly::workspace {

// That of all files in a base: 1 January 2000. Zip archives, and so Python's wheels, cannot hold a
// time before 1980.
inline constexpr timespec base_time{946'684'800, 0};

using FileTimes = std::map<std::string, timespec, std::less<>>;

// Sets the time of each path, in the layer and in its index if it has one, so that git need not
// read the files to see that they are unchanged.
Result<> set_times(const os::Dir& layer, const FileTimes& times, os::HashKind hash);

// The paths of its files and links, without those in its .git.
Result<Strings> files_of_layer(const os::Dir& layer);

// Gives base_time to all in the layer but its .git.
Result<> set_base_times(const os::Dir& layer, os::HashKind hash);

}  // namespace mayfly::workspace
