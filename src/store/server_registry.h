// Where `mayfly serve` listens, so that every supervisor can keep its task away from there:
//
//   serving/<port>    the names that lead to it, one a line; it counts while it is locked

#pragma once

#include "os/dir.h"

namespace mayfly::store {

Result<os::Dir> serving_folder(const os::Dir& home);

// Holds while the result is open. Call it before listening.
Result<os::Fd> register_server(const os::Dir& home, uint16_t port, const Strings& names);

// Whether a connection to `host`, which has `addresses`, may have led to a server. Asked once the
// connection is made, the answer cannot be too old.
Result<bool> may_be_a_server(const os::Dir& home, const std::string& host, uint16_t port,
                             const Strings& addresses);

}  // namespace mayfly::store
