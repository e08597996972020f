// Redacting and masking only ever put asterisks in the place of bytes.

#include "fuzzing.h"
#include "model/record/redaction.h"
#include "review/masking.h"
#include "review/redactor.h"

using namespace mayfly;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static review::Redactor redactor({{"acme", "acme_(?P<secret>[0-9]*)"}});
  const std::string_view text = text_of(data, size);
  require(equal_but_for_redaction(text, redactor.redacted(text)));

  review::Masker masker;
  std::string streamed = masker.pass(text.substr(0, size / 2), redactor.finder());
  streamed += masker.pass(text.substr(size / 2), redactor.finder());
  require(equal_but_for_redaction(text, streamed + masker.finish(redactor.finder())));
  return 0;
}
