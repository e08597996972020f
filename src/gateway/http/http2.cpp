#include "gateway/http/http2.h"

#include <array>

#include "os/text.h"

namespace mayfly::gateway {
namespace {

// The task is near, but a server may be far, and a stream moves one window in a round trip.
constexpr uint32_t task_window = 128 * 1024;
constexpr uint32_t server_window = 512 * 1024;
constexpr int32_t connection_window = 16 * 1024 * 1024;
constexpr size_t field_overhead = 32;

std::string_view text_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies the text, and puts the name in lower case.
nghttp2_nv pair_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

void add_pairs(std::vector<nghttp2_nv>& pairs, const Fields& fields) {
  for (const Field& field : fields) pairs.push_back(pair_of(field.name, field.value));
}

void add_field(Head& head, std::string_view name, std::string_view value) {
  if (name == ":method") head.method = value;
  if (name == ":path") head.target = value;
  if (name == ":authority") head.authority = value;
  if (name == ":status") head.status = parse_integer<unsigned>(value).value_or(0);
  if (name.starts_with(':')) return;
  // HTTP/2 may split cookies over several fields; HTTP/1.1 may not.
  for (Field& field : head.fields) {
    if (name != "cookie") break;
    if (field.name != name) continue;
    field.value.append("; ").append(value);
    return;
  }
  head.fields.push_back({std::string(name), std::string(value)});
}

}  // namespace

// nghttp2 has checked the names, the values, the order of frames and Content-Length.
struct Http2Connection::Callbacks {
  static Http2Connection& self(void* connection) {
    return *static_cast<Http2Connection*>(connection);
  }

  static int begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) self(user).entries_[frame->hd.stream_id];
    return 0;
  }

  static int header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                    size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                    void* user) {
    Entry* entry = self(user).find(frame->hd.stream_id);
    if (entry == nullptr) return 0;
    entry->head_size += name_size + value_size + field_overhead;
    if (entry->head_size > max_head_size) {
      self(user).on_malformed();
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    add_field(entry->head, text_of(name, name_size), text_of(value, value_size));
    return 0;
  }

  static int frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    Entry* entry = self(user).find(frame->hd.stream_id);
    if (entry == nullptr || frame->hd.type > NGHTTP2_HEADERS) return 0;
    const bool ends_stream = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (frame->hd.type == NGHTTP2_HEADERS) {
      self(user).finish_head(frame->hd.stream_id, *entry, ends_stream);
    }
    if (!entry->stream || entry->is_reset) return 0;
    if (ends_stream) self(user).incoming(*entry).ended = true;
    entry->stream.notify();
    return 0;
  }

  static int invalid_frame(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                           int /*error*/, void* user) {
    self(user).on_malformed();
    return 0;
  }

  static int data(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                  size_t size, void* user) {
    ::nghttp2_session_consume_connection(session, size);
    if (Entry* entry = self(user).find(id); entry != nullptr && entry->stream && !entry->is_reset) {
      self(user).incoming(*entry).body.append(text_of(bytes, size));
      entry->unacknowledged += size;
    }
    return 0;
  }

  static int closed(nghttp2_session* /*session*/, int32_t id, uint32_t code, void* user) {
    if (const Entry* entry = self(user).find(id); entry != nullptr && entry->stream) {
      if (code == NGHTTP2_REFUSED_STREAM)
        entry->stream.failure() = {.reached = false, .stale = true};
    }
    self(user).entries_.erase(id);
    return 0;
  }

  static ssize_t read_body(nghttp2_session* session, int32_t id, uint8_t* into, size_t room,
                           uint32_t* flags, nghttp2_data_source* /*source*/, void* user) {
    Entry* entry = self(user).find(id);
    if (entry == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    Message& message = self(user).outgoing(*entry);
    const size_t count = message.body.view().copy(reinterpret_cast<char*>(into), room);
    message.body.consume(count);
    if (count > 0) entry->stream.notify();
    if (message.ended && message.body.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (!message.trailers.empty()) {
        std::vector<nghttp2_nv> pairs;
        add_pairs(pairs, message.trailers);
        ::nghttp2_submit_trailer(session, id, pairs.data(), pairs.size());
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      }
    } else if (count == 0) {
      // All that came before an abort has now left, so the reset can follow.
      if (entry->stream.is_alone()) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      entry->is_deferred = true;
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(count);
  }
};

Http2Connection::Http2Connection(EventLoop& loop, SocketPtr socket, Role role)
    : Actor(loop), socket_(std::move(socket)), role_(role) {
  socket_->owner = waker();
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  nghttp2_session* made = nullptr;
  if (::nghttp2_session_callbacks_new(&callbacks) != 0 || ::nghttp2_option_new(&options) != 0) {
    std::abort();  // Out of memory.
  }
  ::nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::begin_headers);
  ::nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::header);
  ::nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::frame);
  ::nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks,
                                                                 Callbacks::invalid_frame);
  ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::data);
  ::nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::closed);
  ::nghttp2_option_set_no_auto_window_update(options, 1);
  ::nghttp2_option_set_no_closed_streams(options, 1);
  const bool serves = role == Role::server;
  const auto create = serves ? ::nghttp2_session_server_new2 : ::nghttp2_session_client_new2;
  if (create(&made, callbacks, this, options) != 0) std::abort();
  session_.reset(made);
  ::nghttp2_option_del(options);
  ::nghttp2_session_callbacks_del(callbacks);

  const auto settings = std::to_array<nghttp2_settings_entry>(
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
       {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, serves ? task_window : server_window}});
  ::nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  ::nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, connection_window);
}

StepResult Http2Connection::step() {
  if (socket_->fill()) waker().wake();
  const std::string_view input = socket_->input.view();
  const auto* bytes = reinterpret_cast<const uint8_t*>(input.data());
  if (::nghttp2_session_mem_recv(session(), bytes, input.size()) < 0) {
    on_malformed();
    return StepResult::done;
  }
  socket_->input.clear();
  for (auto& [id, entry] : entries_) attend(id, entry);
  if (!write() || socket_->ended()) return StepResult::done;
  const bool is_over = ::nghttp2_session_want_read(session()) == 0 &&
                       ::nghttp2_session_want_write(session()) == 0 && socket_->output.empty();
  return is_over ? StepResult::done : StepResult::wait;
}

bool Http2Connection::write() {
  socket_->flush();
  while (!socket_->output.full()) {
    const uint8_t* bytes = nullptr;
    const ssize_t size = ::nghttp2_session_mem_send(session(), &bytes);
    if (size < 0) return false;
    if (size == 0) break;
    socket_->output.append(text_of(bytes, static_cast<size_t>(size)));
  }
  const bool has_more = socket_->output.full();
  socket_->flush();
  if (has_more && !socket_->output.full()) waker().wake();
  return true;
}

Message& Http2Connection::incoming(const Entry& entry) const {
  return role_ == Role::server ? entry.stream.request() : entry.stream.response();
}

Message& Http2Connection::outgoing(const Entry& entry) const {
  return role_ == Role::server ? entry.stream.response() : entry.stream.request();
}

Http2Connection::Entry* Http2Connection::find(int32_t id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

void Http2Connection::finish_head(int32_t id, Entry& entry, bool ends_stream) {
  Head head = std::exchange(entry.head, {});
  entry.head_size = 0;
  if (entry.is_reset || head.status / 100 == 1) return;
  if (entry.stream && incoming(entry).head) {
    normalize_trailers(head.fields);
    incoming(entry).trailers = std::move(head.fields);
    return;
  }
  if (!normalize(head)) {
    on_malformed();
    return reset(id, entry, NGHTTP2_PROTOCOL_ERROR);
  }
  head.has_body = !ends_stream && head.status != 204 && head.status != 304 &&
                  (role_ == Role::client || head.length != 0U);
  entry.head = std::move(head);
  on_head(entry);
  entry.head = {};
}

void Http2Connection::attend(int32_t id, Entry& entry) {
  if (!entry.stream || entry.is_reset) return;
  const bool is_alone = entry.stream.is_alone();
  ByteQueue& received = incoming(entry).body;
  if (is_alone) received.clear();
  if (entry.unacknowledged > received.size()) {
    ::nghttp2_session_consume_stream(session(), id, entry.unacknowledged - received.size());
    entry.unacknowledged = received.size();
  }
  const Message& message = outgoing(entry);
  if (is_alone && (role_ == Role::client || !message.head)) {
    reset(id, entry, role_ == Role::client ? NGHTTP2_CANCEL : NGHTTP2_INTERNAL_ERROR);
  } else if (message.head && !entry.has_sent_head) {
    if (send_head(id, entry, {}) < 0) reset(id, entry, NGHTTP2_INTERNAL_ERROR);
  } else if (entry.is_deferred && (!message.body.empty() || message.ended || is_alone)) {
    entry.is_deferred = false;
    ::nghttp2_session_resume_data(session(), id);
  }
}

void Http2Connection::reset(int32_t id, Entry& entry, uint32_t code) {
  entry.is_reset = true;
  ::nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, id, code);
}

int32_t Http2Connection::send_head(int32_t id, Entry& entry, std::string_view scheme) {
  const Head& head = *outgoing(entry).head;
  const std::string status = std::to_string(head.status);
  const std::string length = std::to_string(head.length.value_or(0));
  std::vector<nghttp2_nv> pairs{pair_of(":status", status)};
  if (role_ == Role::client) {
    pairs = {pair_of(":method", head.method), pair_of(":scheme", scheme),
             pair_of(":authority", head.authority), pair_of(":path", head.target)};
  }
  if (head.length) pairs.push_back(pair_of("content-length", length));
  add_pairs(pairs, head.fields);

  const nghttp2_data_provider provider{.read_callback = Callbacks::read_body};
  const nghttp2_data_provider* body = head.has_body ? &provider : nullptr;
  entry.has_sent_head = true;
  if (role_ == Role::client) {
    return ::nghttp2_submit_request(session(), nullptr, pairs.data(), pairs.size(), body, nullptr);
  }
  const int error = ::nghttp2_submit_response(session(), id, pairs.data(), pairs.size(), body);
  return error == 0 ? id : error;
}

}  // namespace mayfly::gateway
