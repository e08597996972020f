// Reads a model's reply as it passes, be it one JSON document or server-sent events. It holds one
// event at a time, and passes each byte on at once unless an event is to be taken out.

#pragma once

#include "gateway/llm/model_usage.h"
#include "gateway/protocol/messages.h"

namespace mayfly::gateway {

class ReplyMeter {
 public:
  // A larger document or event passes unread, and counts by its size.
  static constexpr size_t max_event_size = 16 * 1024 * 1024;

  // `hides_usage`: the task did not ask for Chat Completions' last event, which has no `choices[0]`
  // and so would break many a client.
  ReplyMeter(Api api, bool hides_usage) : api_(api), hides_usage_(hides_usage) {}

  void pass(std::string_view piece, ByteQueue& output);

  // Once the whole body has come.
  void finish(ByteQueue& output);

  // At any point. `estimated_input` is charged if the reply does not give the input.
  CallEnded outcome(uint64_t estimated_input);

 private:
  enum class Form { undecided, document, events };

  void hold(std::string_view piece, ByteQueue& output);
  void end_event(ByteQueue& output);

  Api api_;
  bool hides_usage_;
  Form form_ = Form::undecided;
  std::string event_;
  bool is_oversized_ = false;
  bool is_line_empty_ = true;
  bool is_whole_ = false;
  ReportedUsage usage_;
};

}  // namespace mayfly::gateway
