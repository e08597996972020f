// What the two ends of an HTTP/2 connection have in common, on nghttp2. A stream's window is given
// back only as its bytes are taken, which bounds memory and lets no slow stream hold up another.

#pragma once

#include <map>
#include <memory>

#include <nghttp2/nghttp2.h>

#include "gateway/http/stream.h"
#include "gateway/io/socket.h"

namespace mayfly::gateway {

class Http2Connection : public Actor {
 public:
  StepResult step() override;

 protected:
  enum class Role { server, client };

  struct Entry {
    StreamEnd stream;
    Head head;  // While it arrives.
    size_t head_size = 0;
    size_t unacknowledged = 0;
    bool has_sent_head = false;
    bool is_deferred = false;
    bool is_reset = false;
  };

  static constexpr uint32_t max_streams = 100;

  Http2Connection(EventLoop& loop, SocketPtr socket, Role role);

  // A request or a final response has arrived in entry.head.
  virtual void on_head(Entry& entry) = 0;
  virtual void on_malformed() {}

  // Returns the stream's id, or a negative error. A request has the id -1 until then.
  int32_t send_head(int32_t id, Entry& entry, std::string_view scheme);

  nghttp2_session* session() const { return session_.get(); }
  const Socket& socket() const { return *socket_; }
  std::map<int32_t, Entry>& entries() { return entries_; }

 private:
  struct Callbacks;
  struct Delete {
    void operator()(nghttp2_session* session) const { ::nghttp2_session_del(session); }
  };

  Message& incoming(const Entry& entry) const;
  Message& outgoing(const Entry& entry) const;
  Entry* find(int32_t id);
  void finish_head(int32_t id, Entry& entry, bool ends_stream);
  void attend(int32_t id, Entry& entry);
  void reset(int32_t id, Entry& entry, uint32_t code);
  bool write();

  SocketPtr socket_;
  Role role_;
  std::map<int32_t, Entry> entries_;
  std::unique_ptr<nghttp2_session, Delete> session_;
};

}  // namespace mayfly::gateway
