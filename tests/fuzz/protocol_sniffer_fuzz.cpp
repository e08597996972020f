// What a connection is taken for, TLS hello and all, does not depend on how its bytes were cut.

#include "fuzzing.h"
#include "gateway/protocol_sniffer.h"

using namespace mayfly::gateway;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const auto read : {sniff_protocol, sniff_decrypted_protocol}) {
    const SniffedProtocol whole = read(text_of(data, size));
    for (size_t part = 1; part < size; part += 1 + (part / 4)) {
      const SniffedProtocol early = read(text_of(data, part));
      require(early.kind == SniffedProtocol::Kind::undecided || early == whole);
    }
  }
  return 0;
}
