// The byte patterns that are scrubbed from replies: every secret value that the gateway has been
// given, including the last few that a renewal replaced.

#pragma once

#include <deque>
#include <map>

#include "model/network/rules.h"
#include "os/text.h"

namespace mayfly::gateway {

inline constexpr size_t values_kept = 8;

class ScrubList {
 public:
  void add_secret(const Secret& secret, const std::string& value);
  void add_value(const std::string& variable, const std::string& value);

  // The task chooses the user name in these, so it can make any number. They are kept apart, where
  // they cannot push a value out.
  void add_basic(const std::string& credentials);

  Strings all() const;

 private:
  std::map<std::string, std::deque<Strings>> spellings_;  // By variable; the value comes first.
  std::deque<std::string> basics_;
};

}  // namespace mayfly::gateway
