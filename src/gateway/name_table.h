// The names that the workbench has looked up, and the address that stands for each.

#pragma once

#include <functional>
#include <map>

#include "model/network/rules.h"

namespace mayfly::gateway {

class NameTable {
 public:
  using Listener = std::function<void(const std::string& name)>;

  // `on_new` hears of each name that is given an address. Passing those as `earlier` gives each the
  // same address again.
  NameTable(const Network& network, const Strings& earlier, Listener on_new);

  // Nothing if no rule allows the name on any port, and it cannot be asked for.
  std::optional<std::string> address_of(const std::string& name);

  // What the task meant by dialling this.
  Endpoint destination_of(const std::string& address, uint16_t port) const;

 private:
  const Network& network_;
  Listener on_new_;
  Strings names_;
  std::map<std::string, size_t> indexes_;
};

}  // namespace mayfly::gateway
