#include "gateway/llm/model_request.h"

#include <algorithm>

#include "gateway/llm/json_reading.h"

namespace mayfly::gateway {
namespace {

constexpr size_t max_model_name_size = 200;

// Taken for the longest reply to a request that sets no limit.
constexpr uint64_t usual_output_limit = 32'000;

size_t end_within(std::string_view body, std::string_view part) {
  return static_cast<size_t>(part.data() - body.data()) + part.size();
}

const char* history_key(Api api) {
  if (api == Api::gemini) return "contents";
  return api == Api::responses ? "input" : "messages";
}

uint64_t most_output(const Document& request) {
  const auto largest = [](const Document& object, std::initializer_list<const char*> keys) {
    uint64_t most = 0;
    for (const char* key : keys) most = std::max(most, count_in(object, key));
    return most;
  };
  const Document& config = gemini_member(request, "generationConfig");
  const uint64_t limit =
      std::max(largest(request, {"max_tokens", "max_completion_tokens", "max_output_tokens"}),
               largest(config, {"maxOutputTokens", "max_output_tokens"}));
  const uint64_t replies =
      std::max(count_in(request, "n"), largest(config, {"candidateCount", "candidate_count"}));
  return (limit == 0 ? usual_output_limit : limit) * std::clamp<uint64_t>(replies, 1, 128);
}

// Codex lists its tools within the conversation for some models.
bool offers_tools(const Document& request, const Document& history) {
  const auto has_tools = [](const Document& one) { return !member_of(one, "tools").empty(); };
  return has_tools(request) || std::ranges::any_of(items_in(history), has_tools);
}

std::optional<ModelRequest::InsertionPoint> place_for_text(Api api, std::string_view body,
                                                           const Document& history) {
  const std::string_view written = written_member(body, history_key(api));
  if (written.empty()) return std::nullopt;
  if (history.is_string()) return ModelRequest::InsertionPoint{end_within(body, written) - 1, true};

  // Anthropic lets no user's turn follow one of the system's.
  const Document::array_t& turns = items_in(history);
  size_t count = turns.size();
  while (api == Api::messages && count > 0 && text_in(turns[count - 1], "role") == "system")
    --count;
  if (count == 0) return std::nullopt;
  // The model is to go on from its own words.
  const std::string_view role = text_in(turns[count - 1], "role");
  if (role == "assistant" || role == "model") return std::nullopt;
  return ModelRequest::InsertionPoint{end_within(body, written_items(written).at(count - 1))};
}

// Nothing if the key is there and cannot be found.
std::optional<ModelRequest::Edit> usage_option_for(std::string_view body, const Document& request) {
  Document options = member_of(request, "stream_options");
  if (!options.is_object()) options = Document::object();
  options["include_usage"] = true;
  if (!request.contains("stream_options")) {
    return ModelRequest::Edit{body.rfind('}'), 0, R"(,"stream_options":)" + options.dump()};
  }
  const std::string_view written = written_member(body, "stream_options");
  if (written.empty()) return std::nullopt;
  return ModelRequest::Edit{end_within(body, written) - written.size(), written.size(),
                            options.dump()};
}

// A turn of its own, since Gemini takes no text beside functions' results. Anthropic joins it to
// the turn before.
std::string user_turn(Api api, const std::string& quoted) {
  if (api == Api::gemini) return R"(,{"role":"user","parts":[{"text":)" + quoted + "}]}";
  if (api != Api::responses) return R"(,{"role":"user","content":)" + quoted + "}";
  return R"(,{"type":"message","role":"user","content":[{"type":"input_text","text":)" + quoted +
         "}]}";
}

}  // namespace

ModelRequest read_model_request(const ModelEndpoint& endpoint, std::string_view body,
                                StepKeys& seen) {
  const Api api = endpoint.api;
  const Document document = parse_document(body);
  const std::string_view named =
      endpoint.model.empty() ? text_in(document, "model") : endpoint.model;
  ModelRequest request{.api = api,
                       .call = {.model = shortened(named, max_model_name_size),
                                .most = {tokens_in_bytes(body.size()), most_output(document)}}};
  const Document& background = member_of(document, "background");
  request.is_meterable = document.is_object() && (background.is_null() || background == false);
  if (!request.is_meterable) return request;

  const Document& history = member_of(document, history_key(api));
  request.call.steps = take_new_steps(api, history, seen);
  if (!endpoint.is_side) {
    request.place = place_for_text(api, body, history);
    request.call.takes_text = request.place.has_value();
    request.call.offers_tools = offers_tools(document, history);
  }
  if (api == Api::chat && member_of(document, "stream") == true &&
      member_of(member_of(document, "stream_options"), "include_usage") != true) {
    request.usage_option = usage_option_for(body, document);
  }
  return request;
}

std::string amended(const ModelRequest& request, std::string_view body, const Strings& texts) {
  std::vector<ModelRequest::Edit> edits;
  if (request.usage_option) edits.push_back(*request.usage_option);
  if (request.place && !texts.empty()) {
    const bool is_in_string = request.place->is_in_string;
    const std::string quoted = json_quoted((is_in_string ? "\n\n" : "") + joined(texts, "\n\n"));
    edits.push_back(
        {request.place->offset, 0,
         is_in_string ? quoted.substr(1, quoted.size() - 2) : user_turn(request.api, quoted)});
  }
  std::ranges::sort(edits, std::greater(), &ModelRequest::Edit::offset);
  std::string changed(body);
  for (const auto& [offset, size, text] : edits) changed.replace(offset, size, text);
  return changed;
}

}  // namespace mayfly::gateway
