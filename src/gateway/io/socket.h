// A TCP connection with a queue each way, and TLS on top once that has been started.

#pragma once

#include <memory>

#include <openssl/bio.h>

#include "gateway/io/byte_queue.h"
#include "gateway/io/event_loop.h"
#include "gateway/io/openssl.h"
#include "model/network/rules.h"

namespace mayfly::gateway {

class Socket : public FdWatch {
 public:
  Socket(EventLoop& loop, os::Fd descriptor, Waker first_owner);
  ~Socket();

  Endpoint destination;    // As the task names it, on either side of the gateway.
  bool is_unread = false;  // It is one end of a tunnel.

  ByteQueue input;
  ByteQueue output;

  // Reads until `input` holds `limit` bytes or nothing more has come. True if anything changed.
  bool fill(size_t limit = buffer_limit);

  // Writes as much of `output` as the peer takes, and drops it if the connection is broken.
  void flush();

  // Whether `input` has all that will ever come, and whether it was cut short.
  bool ended() const { return ended_; }
  bool failed() const { return ended_ && (broken || corrupt_); }
  void set_ended() { ended_ = true; }

  // Tells the peer of a clean end, once `output` is out. True when that is done.
  bool finish();

  // Makes the peer see an error once it has all that was written, which a reset sent at once would
  // discard. True when the socket may be destroyed; until then the owner is woken to ask again.
  bool abort(Actor& actor);

  // Resets the connection now. What the kernel has yet to send is dropped, and the owner finds the
  // socket broken.
  void sever();

  // What `input` holds is taken as the beginning of the handshake.
  void start_tls(Owned<SSL> session);
  bool has_tls() const { return session_ != nullptr; }

  // True once complete.
  Result<bool> handshake();

  // In TLS 1.3 a server refuses a client without a certificate only after the handshake.
  bool was_asked_for_certificate() const;

  // By ALPN. Empty if the two sides named none.
  std::string_view agreed_protocol() const;
  bool agreed_on_http2() const { return agreed_protocol() == "h2"; }

 private:
  // The bytes moved, or -1 if the call must wait or has failed.
  ssize_t receive(char* into, size_t size);
  ssize_t send(const char* from, size_t size);
  ssize_t receive_decrypted(char* into, size_t size);
  ssize_t send_encrypted(const char* from, size_t size);

  static BIO_METHOD* make_transport();

  ByteQueue early_;  // Of the handshake, read before TLS began.
  bool drained_ = false;
  bool ended_ = false;
  bool corrupt_ = false;
  bool finished_ = false;
  Owned<SSL> session_;
};

using SocketPtr = std::unique_ptr<Socket>;

}  // namespace mayfly::gateway
