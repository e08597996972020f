// A task's secrets and its certificate authority, in the supervisor's memory for as long as the
// task lives. Every phase's gateway draws on it, so a value is fetched once, not once a phase.

#pragma once

#include <map>

#include "gateway/protocol/messages.h"

namespace mayfly::gateway {

class Vault {
 public:
  const std::string& placeholder_for(const Secret& secret);
  Result<CertificateAuthority> authority();

  // With what is left of its lifetime. Nothing if it has to be fetched.
  std::optional<HostReply> recall(const HostQuery& question) const;
  void keep(const HostReply& answer);

  // A value that was fetched for another machine's gateway.
  void note(const std::string& variable, std::string value) {
    values_[variable].push_back(std::move(value));
  }

  // The latest values that were fetched for a secret, expired ones too.
  Strings values_of(const std::string& variable) const;

 private:
  struct CachedReply {
    HostReply answer;
    int64_t expires = 0;  // By the calendar, which goes on while a laptop sleeps.
  };

  std::map<std::string, std::string> placeholders_;
  std::optional<CertificateAuthority> authority_;
  std::map<HostQuery, CachedReply> cache_;
  std::map<std::string, Strings> values_;
};

}  // namespace mayfly::gateway
