#include "model/spec/reviewer_codec.h"

namespace mayfly::spec {
namespace {

const Keys<ReviewerSpec>& reviewer_keys() {
  static const Keys<ReviewerSpec> keys({
      key<ReviewerSpec>("preset", MEMBER(agent.preset), label()),
      key<ReviewerSpec>("model", MEMBER(agent.model), text()),
      key<ReviewerSpec>("base_url", MEMBER(agent.base_url), text()),
      key<ReviewerSpec>("key", MEMBER(agent.key),
                        Codec<std::string>{variable_name().read, text().write}),
      key<ReviewerSpec>("rubric", MEMBER(rubric), text()),
  });
  return keys;
}

Result<ReviewerSpec> read_reviewer(const Input& input) {
  ReviewerSpec read;
  if (input.node.is_table()) {
    TRY(reviewer_keys().read(read, input));
  } else {
    read.agent.preset = TRY(label().read(input));
  }
  if (!read.agent.preset.empty()) return read;
  return input.error(ErrorCode::spec_invalid, "this reviewer has no preset",
                     "Add one, such as preset = \"codex\".");
}

}  // namespace

Codec<ReviewerSpec> reviewer() {
  return {read_reviewer, [](const ReviewerSpec& value, toml::array& out) {
            out.push_back(reviewer_keys().write(value));
          }};
}

}  // namespace mayfly::spec
