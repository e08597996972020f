#include "mcp/server.h"

#include <poll.h>

#include <algorithm>
#include <list>

#include <nlohmann/json.hpp>

#include "model/mcp_protocol.h"

namespace mayfly::mcp {
namespace {

namespace protocol = mcp_protocol;

constexpr size_t max_pending_calls = 64;

// Some clients give up on a call that stays silent, whatever their timeout.
constexpr Duration sign_of_life_interval = std::chrono::seconds(15);

Json supported_versions() {
  Json versions = Json::array({protocol::stateless_version});
  for (const std::string_view version : protocol::handshake_versions) versions.push_back(version);
  return versions;
}

struct Request {
  Json id;
  bool is_stateless = false;
  Json progress_token;
};

class Session {
 public:
  Session(int input, int output, const ToolProvider& provider)
      : input_(input), output_(output), provider_(provider) {}

  Result<> run() {
    while (input_ >= 0 || !calls_.empty()) {
      std::vector<pollfd> watched{{.fd = input_, .events = POLLIN}, {.fd = output_}};
      for (const Call& call : calls_) watched.push_back({call.pending.ready.get(), POLLIN});
      const int timeout = calls_.empty() ? -1 : os::milliseconds_until(next_sign_);
      TRY(checked(os::retry([&] { return ::poll(watched.data(), watched.size(), timeout); }),
                  "wait for the client"));
      if (watched[1].revents != 0) break;
      auto call = calls_.begin();
      for (size_t index = 2; index < watched.size(); ++index) {
        const auto current = call++;
        if (watched[index].revents == 0) continue;
        if (TRY(pass_on_news(*current))) calls_.erase(current);
      }
      if (os::Clock::now() >= next_sign_) TRY(give_signs_of_life());
      if (watched[0].revents != 0) TRY(read());
    }
    return {};
  }

 private:
  struct Call {
    Request request;
    PendingReply pending;
    std::string report_progress;  // The latest.
  };

  // Returns whether the call is over.
  Result<bool> pass_on_news(Call& call) {
    CallUpdate news = call.pending.read(call.pending.ready);
    if (const Reply* last = std::get_if<Reply>(&news)) {
      TRY(reply(call.request, *last));
      return true;
    }
    call.report_progress = std::get<ProgressNote>(std::move(news)).text;
    TRY(report_progress(call));
    return false;
  }

  Result<> read() {
    std::array<char, 65536> bytes;
    const std::optional<size_t> count = TRY(os::read_some(input_, bytes, "standard input"));
    if (count == 0U) input_ = -1;
    std::string_view rest = count == 0U ? "\n" : std::string_view(bytes.data(), count.value_or(0));
    while (!rest.empty()) {
      const auto [part, after] = cut(rest, '\n');
      if (line_.size() <= protocol::max_message_size) line_ += part;
      if (part.size() < rest.size()) TRY(take_line(std::exchange(line_, {})));
      rest = after;
    }
    return {};
  }

  Result<> take_line(const std::string& line) {
    if (trim(line).empty()) return {};
    if (line.size() > protocol::max_message_size) {
      return fault({}, protocol::invalid_request, "The message is over 8 MiB");
    }
    const Json message = protocol::parse(line);
    if (message.is_discarded()) return fault({}, protocol::parse_error, "The message is not JSON");
    const std::string method = protocol::text_of(message, "method");
    const Json& params = protocol::member(message, "params");
    const Json& id = protocol::member(message, "id");
    if (method.empty()) {
      const bool is_response = message.contains("result") || message.contains("error");
      return is_response ? Result<>() : fault(id, protocol::invalid_request, "There is no method");
    }
    if (method == "notifications/cancelled") {
      const Json& cancelled = protocol::member(params, "requestId");
      calls_.remove_if([&](const Call& call) { return call.request.id == cancelled; });
    }
    return id.is_null() ? Result<>() : take_request(id, method, params);
  }

  Result<> take_request(const Json& id, const std::string& method, const Json& params) {
    const Json& meta = protocol::member(params, "_meta");
    const std::string version = protocol::text_of(meta, protocol::version_key);
    const Request request{id, version == protocol::stateless_version || method == "server/discover",
                          protocol::member(meta, "progressToken")};
    const Json versions = supported_versions();
    if (!version.empty() && std::count(versions.begin(), versions.end(), version) == 0) {
      Json error = protocol::error_reply(id, protocol::unsupported_version, "Unsupported version");
      error["error"]["data"] = {{"supported", versions}, {"requested", version}};
      return send(error);
    }
    if (method == "initialize") return answer({id}, handshake(params));
    if (method == "ping") return answer(request, Json::object());
    if (method == "tools/call") return call_tool(request, params);

    Json result = Json::object();
    if (method == "server/discover") {
      result = about();
      result["supportedVersions"] = versions;
    } else if (method == "tools/list") {
      Result<Json> tools = provider_.list();
      if (!tools) return fault(id, protocol::internal_error, tools.error().message);
      result["tools"] = std::move(*tools);
    } else {
      return fault(id, protocol::method_not_found, "There is no such method");
    }
    if (request.is_stateless) result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
    return answer(request, std::move(result));
  }

  Json about() const {
    return {{"capabilities", {{"tools", Json::object()}}},
            {"instructions", provider_.instructions}};
  }

  Json handshake(const Json& params) const {
    const std::string wanted = protocol::text_of(params, "protocolVersion");
    const bool is_known = std::ranges::count(protocol::handshake_versions, wanted) > 0;
    Json result = about();
    result["protocolVersion"] =
        is_known ? std::string_view(wanted) : protocol::handshake_versions[0];
    result["serverInfo"] = protocol::implementation();
    return result;
  }

  Result<> call_tool(const Request& request, const Json& params) {
    const Json& arguments = protocol::member(params, "arguments");
    if (!arguments.is_object() && !arguments.is_null()) {
      return fault(request.id, protocol::invalid_params, "The arguments are not an object");
    }
    if (calls_.size() >= max_pending_calls) {
      return reply(request, {"Too many calls are under way.", true});
    }
    Result<CallResult> progress = provider_.call(protocol::text_of(params, "name"),
                                                 arguments.is_null() ? Json::object() : arguments);
    if (!progress) {
      return fault(request.id, protocol::invalid_params, reply_for(progress.error()).text);
    }
    if (const Reply* now = std::get_if<Reply>(&*progress)) return reply(request, *now);
    if (calls_.empty()) next_sign_ = os::Clock::now() + sign_of_life_interval;
    calls_.push_back({request, std::get<PendingReply>(std::move(*progress))});
    return {};
  }

  Result<> give_signs_of_life() {
    next_sign_ = os::Clock::now() + sign_of_life_interval;
    for (const Call& call : calls_) TRY(report_progress(call));
    return {};
  }

  Result<> report_progress(const Call& call) {
    if (call.request.progress_token.is_null()) return {};
    Json params{{"progressToken", call.request.progress_token}, {"progress", ++signs_}};
    if (!call.report_progress.empty()) params["message"] = call.report_progress;
    return send({{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
  }

  Result<> reply(const Request& request, const Reply& what) {
    const Json block{{"type", "text"}, {"text", what.text}};
    Json result{{"content", Json::array({block})}, {"isError", what.is_error}};
    if (what.is_structured) result["structuredContent"] = protocol::parse(what.text);
    return answer(request, std::move(result));
  }

  Result<> answer(const Request& request, Json result) {
    if (request.is_stateless) {
      result["resultType"] = "complete";
      result["_meta"]["io.modelcontextprotocol/serverInfo"] = protocol::implementation();
    }
    return send({{"jsonrpc", "2.0"}, {"id", request.id}, {"result", std::move(result)}});
  }

  Result<> fault(const Json& id, int code, std::string_view message) {
    return send(protocol::error_reply(id, code, message));
  }

  Result<> send(Json message) const {
    return os::write_all(output_, json_text(std::move(message)) + "\n", "to the client");
  }

  int input_;
  int output_;
  const ToolProvider& provider_;
  std::string line_;
  std::list<Call> calls_;
  os::Clock::time_point next_sign_;
  int64_t signs_ = 0;
};

}  // namespace

Reply reply_for(const Error& error) {
  return {error.message + (error.hint.empty() ? "" : ". " + error.hint), true};
}

Result<> serve(int input, int output, const ToolProvider& provider) {
  return Session(input, output, provider).run();
}

}  // namespace mayfly::mcp
