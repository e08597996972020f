// Only text with the code is an answer, nothing takes an objection back, and the reasons are
// bounded.

#include "agents/review_answer.h"
#include "fuzzing.h"

using namespace mayfly;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = text_of(data, size);
  agents::AnswerReader reader("c0de");
  reader.feed(text);
  require(reader.status() == Status::error || text.find("c0de") != std::string_view::npos);
  reader.feed("c0de OBJECT\n");
  reader.feed(text);
  require(reader.status() == Status::failed);
  require(reader.reasons().size() <= agents::max_reasons_size);
  return 0;
}
