// A secret's value, and how long it may be used before it is fetched again.

#pragma once

#include <string>

#include "os/clock.h"

namespace mayfly::gateway {

struct FetchedSecret {
  std::string value;
  Duration lifetime;
};

}  // namespace mayfly::gateway
