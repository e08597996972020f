// IP sockets, with addresses as text. All that are made here are non-blocking.

#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>

#include "os/fd.h"

namespace mayfly::os {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  // `address` is numeric: no name is looked up.
  static Result<SocketAddress> of(const std::string& address, uint16_t port);
  static Result<SocketAddress> local(int socket);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  std::string address() const;
  uint16_t port() const;
};

Result<Fd> make_socket(int family, int type, int protocol = 0);

// For an option whose absence does no harm.
void set_option(int socket, int level, int name, int value);

// A SOCK_STREAM socket also listens. Port zero takes a free one.
Result<Fd> bind_socket(int type, const std::string& address, uint16_t port);

// Starts to connect. The socket turns writable when the outcome is known.
Result<> start_connect(int socket, const std::string& address, uint16_t port);

}  // namespace mayfly::os
