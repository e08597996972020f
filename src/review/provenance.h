// What a task read from the network and through tools, gathered from its journal in bounded memory.

#pragma once

#include <vector>

#include "model/record/event.h"

namespace mayfly::review {

struct HostReads {
  std::string host;
  uint64_t requests = 0;     // Reads that were answered without an error.
  uint64_t connections = 0;  // Those whose content the gateway did not read.
  Strings paths;             // The first few.
  bool has_more_paths = false;
};

struct SourcesRead {
  static constexpr size_t max_hosts = 200;
  static constexpr size_t max_paths = 5;

  std::vector<HostReads> hosts;           // In the order of first use.
  uint64_t unlisted = 0;                  // Requests and connections to further hosts.
  std::map<std::string, uint64_t> tools;  // Successful calls of those that read, by name.
  bool provider_browses = false;

  void read(const JournalEntry& entry);
};

}  // namespace mayfly::review
