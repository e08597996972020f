// The pod's end of the connection to its client; see cluster/protocol.h.

#pragma once

#include "os/environment.h"

namespace mayfly::pod {

int relay_main(os::Environment environment);

}  // namespace mayfly::pod
