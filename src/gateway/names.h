// The names that the workbench has looked up, and the address that stands for each.

#pragma once

#include <map>

#include "model/network.h"

namespace mayfly::gateway {

class Names {
 public:
  explicit Names(const AllowRules& rules);

  // Nothing if no rule allows the name on any port.
  std::optional<std::string> address_of(const std::string& name);

  // What the task meant by dialling this.
  Endpoint destination_of(const std::string& address, uint16_t port) const;

 private:
  const AllowRules& rules_;
  Strings names_;
  std::map<std::string, size_t> indexes_;
};

}  // namespace mayfly::gateway
