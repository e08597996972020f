// A run's journal as spans, in OTLP's JSON form and by OpenTelemetry's conventions 1.41 for
// generative AI. A task is one trace, with a root span for each run. Ids follow from the journal,
// so a span that is sent twice is the same span.

#pragma once

#include <nlohmann/json.hpp>

#include "model/record/json.h"
#include "store/task_queries.h"

namespace mayfly::server {

// From an object's members. Null and empty ones are left out.
Json otlp_attributes(const Json& members);

class SpanMaker {
 public:
  SpanMaker(const TaskRecord& record, const store::EndedRun& run, bool with_content)
      : record_(record), run_(run), with_content_(with_content) {}

  // Adds the spans that end with this entry to the array `spans`.
  void read(const JournalEntry& entry, Json& spans);

 private:
  struct Span {
    int64_t sequence = 0;
    int64_t began = 0;
    std::string name;
    bool is_client = false;
    Json attributes = Json::object();
    std::string error;
  };

  Span root(const Event& ended) const;
  std::optional<Span> span_for(const Event& event) const;
  Json finished(Span span, int64_t ended) const;
  std::string span_id(int64_t sequence) const;
  Json content(const std::string& text) const;

  const TaskRecord& record_;
  const store::EndedRun& run_;
  bool with_content_;
  bool has_begun_ = false;
  std::string provider_;  // Of the latest call to a model.
  std::map<std::string, Span> open_;
};

}  // namespace mayfly::server
