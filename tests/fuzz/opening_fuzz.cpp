// What a connection is taken for, TLS hello and all, does not depend on how its bytes were cut.

#include "fuzzing.h"
#include "gateway/opening.h"

using namespace mayfly::gateway;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const auto read : {read_opening, read_decrypted_opening}) {
    const Opening whole = read(text_of(data, size));
    for (size_t part = 1; part < size; part += 1 + (part / 4)) {
      const Opening early = read(text_of(data, part));
      require(early.kind == Opening::Kind::undecided || early == whole);
    }
  }
  return 0;
}
