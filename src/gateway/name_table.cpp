#include "gateway/name_table.h"

#include <algorithm>

#include "model/network/address.h"
#include "model/network/layout.h"
#include "model/network/match.h"

namespace mayfly::gateway {

NameTable::NameTable(const Network& network, const Strings& earlier, Listener on_new)
    : network_(network), on_new_(std::move(on_new)), names_(fixed_names(network.allow)) {
  names_.insert(names_.end(), earlier.begin(), earlier.end());
  for (size_t index = 0; index < names_.size(); ++index) indexes_.emplace(names_[index], index);
}

std::optional<std::string> NameTable::address_of(const std::string& name) {
  if (name == "localhost") return "127.0.0.1";
  if (const auto found = indexes_.find(name); found != indexes_.end()) {
    return address_of_name(found->second);
  }
  const auto allows = [&](const AllowRule& rule) { return host_matches(rule.host, name); };
  const bool may_be_asked_for = network_.unlisted == Unlisted::ask && is_askable(name);
  if (names_.size() >= max_names ||
      (!may_be_asked_for && std::ranges::none_of(network_.allow, allows))) {
    return std::nullopt;
  }
  indexes_.emplace(name, names_.size());
  names_.push_back(name);
  on_new_(name);
  return address_of_name(names_.size() - 1);
}

Endpoint NameTable::destination_of(const std::string& address, uint16_t port) const {
  if (const auto index = index_of_name(address); index && *index < names_.size()) {
    return {names_[*index], port};
  }
  const bool is_localhost = address == "127.0.0.1" || address == "::1";
  if (is_localhost && rules_for(network_.allow, {address, port}).empty())
    return {"localhost", port};
  return {address, port};
}

}  // namespace mayfly::gateway
