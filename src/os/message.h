// One sendmsg or recvmsg on a Unix socket, with descriptors. Both return as the system call does.

#pragma once

#include <sys/types.h>

#include <span>
#include <vector>

#include "os/fd.h"

namespace mayfly::os {

inline constexpr size_t max_passed_descriptors = 250;

ssize_t send_message(int socket, std::string_view bytes, std::span<const int> descriptors,
                     int flags = 0);

// Fails with EMSGSIZE if not all of the descriptors could be taken.
ssize_t receive_message(int socket, std::span<char> bytes, std::vector<Fd>& descriptors, int flags);

}  // namespace mayfly::os
