#include "model/spec/retention_key.h"

namespace mayfly::spec {
namespace {

Codec<Duration> time_to_keep() {
  return {[](const Input& input) -> Result<Duration> {
            if (read_choice(input, {"forever"})) return Retention::forever;
            if (Result<Duration> time = duration().read(input)) return time;
            return input.invalid("a duration above zero, or \"forever\"", R"(For example "30d".)");
          },
          [](Duration time, toml::array& out) {
            out.push_back(time == Retention::forever ? "forever" : exact_duration(time));
          }};
}

const Keys<Retention>& retention_keys() {
  static const Keys<Retention> keys({
      key<Retention>("content", MEMBER(content), time_to_keep()),
      key<Retention>("artifacts", MEMBER(artifacts), time_to_keep()),
      key<Retention>("events", MEMBER(events), time_to_keep()),
      key<Retention>("metrics", MEMBER(metrics), time_to_keep()),
  });
  return keys;
}

}  // namespace

// It reads in place, so that a kind which a layer does not name keeps its time from beneath.
Key<Spec> retention_key() {
  return {{"retention",
           [](void* owner, const Input& input) -> Result<> {
             Retention& retention = static_cast<Spec*>(owner)->retention;
             if (input.node.is_table()) return retention_keys().read(retention, input);
             retention.content = retention.artifacts = TRY(time_to_keep().read(input));
             return {};
           },
           [](const void* owner, toml::array& out) {
             out.push_back(retention_keys().write(static_cast<const Spec*>(owner)->retention));
           }}};
}

}  // namespace mayfly::spec
