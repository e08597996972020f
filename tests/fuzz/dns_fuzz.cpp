// A name that comes out is canonical, and a reply echoes its question.

#include "fuzzing.h"
#include "gateway/dns.h"
#include "model/network/rules.h"

using namespace mayfly;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto query = gateway::parse_dns_query(text_of(data, size));
  if (!query) return 0;
  require(query->name.empty() || canonical_host(query->name) == query->name);
  const std::string reply = gateway::dns_reply(*query, "198.18.0.2");
  require(reply.size() <= 512 && reply.substr(12).starts_with(query->question));
  return 0;
}
