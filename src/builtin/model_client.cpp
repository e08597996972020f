#include "builtin/model_client.h"

#include <poll.h>

#include <array>
#include <thread>

#include <fmt/core.h>

#include "builtin/model_error.h"
#include "gateway/http/http1_head.h"
#include "model/version.h"
#include "os/digest.h"

namespace mayfly::builtin {
namespace {

constexpr size_t max_reply_size = 16 * mebibyte;

// A model on a processor is slow, and says nothing until it has finished.
constexpr Duration time_to_reply = std::chrono::minutes(30);

// In this version a reply is never chunked: it ends with its connection.
std::string request_head(const ModelAccess& access, size_t length) {
  const bool is_anthropic = access.api == ModelApi::anthropic;
  std::string head = fmt::format(
      "POST {} HTTP/1.0\r\nHost: {}\r\nUser-Agent: mayfly/{}\r\nAccept: application/json\r\n"
      "Accept-Encoding: identity\r\nContent-Type: application/json\r\nContent-Length: {}\r\n",
      access.path, access.authority, mayfly_version, length);
  if (is_anthropic) head += "anthropic-version: 2023-06-01\r\n";
  if (!access.placeholder.empty()) {
    head += (is_anthropic ? "x-api-key: " : "Authorization: Bearer ") + access.placeholder + "\r\n";
  }
  return head + "\r\n";
}

// A connection that is reset may have brought a whole refusal first.
Result<std::string> read_to_close(const os::Fd& connection) {
  const os::Deadline deadline = os::Clock::now() + time_to_reply;
  std::string bytes;
  std::array<char, 65536> buffer;
  while (bytes.size() <= max_reply_size) {
    pollfd watched{connection.get(), POLLIN};
    if (os::retry([&] { return ::poll(&watched, 1, os::milliseconds_until(deadline)); }) <= 0) {
      return fail(ErrorCode::model_silent,
                  "the model gave no reply in " + exact_duration(time_to_reply));
    }
    const auto size = os::read_some(connection.get(), buffer, "the reply").value_or(size_t{0});
    if (size == size_t{0}) return bytes;
    bytes.append(buffer.data(), size.value_or(0));
  }
  return fail(ErrorCode::too_large, "the model's reply is over " + exact_size(max_reply_size));
}

Result<HttpReply> post(const ModelClient::Connect& connect, const std::string& request) {
  const os::Fd connection = TRY(connect());
  (void)os::write_all(connection.get(), request, "the request");  // A refusal need not wait for it.
  const std::string bytes = TRY(read_to_close(connection));
  constexpr std::string_view gap = "\r\n\r\n";
  const size_t end = bytes.find(gap);
  if (end == std::string::npos) {
    return fail(ErrorCode::model_unreachable, "the connection to the model was cut");
  }
  const size_t body = end + gap.size();
  gateway::Head head = TRY(gateway::parse_response_head(bytes.substr(0, body))).head;
  return HttpReply{head.status, std::move(head.fields), bytes.substr(body)};
}

}  // namespace

Result<ModelReply> ModelClient::ask(const Conversation& conversation) {
  const std::string body = request_body(access_, conversation);
  const std::string request = request_head(access_, body.size()) + body;
  for (int retries = 0;; ++retries) {
    Result<HttpReply> answer = post(connect_, request);
    if (!answer) answer = HttpReply{.body = answer.error().message};
    if (answer->status == 200) {
      if (auto reply = parse_reply(access_.api, answer->body)) return std::move(*reply);
    }
    const ModelError model_error = classify_error(*answer, os::unix_milliseconds());
    const double chance = static_cast<uint8_t>(os::random_bytes(1)[0]) / 255.0;
    const std::optional<Duration> delay = delay_before_retry(model_error, retries, chance);
    const std::string notice =
        fmt::format("retry {} of {} in {}: {}", retries + 1, max_retries,
                    rough_duration(delay.value_or(Duration())), model_error.message);
    if (!delay || !TRY(on_retry_(notice))) {
      return fail(model_error.kind == ModelError::Kind::too_long ? ErrorCode::model_too_long
                                                                 : ErrorCode::model_failed,
                  model_error.message);
    }
    std::this_thread::sleep_for(*delay);
  }
}

}  // namespace mayfly::builtin
