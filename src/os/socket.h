// IP and Unix sockets, with addresses as text. All that are made here are non-blocking.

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

// A path by way of a directory's descriptor, since a socket's address holds only 107 bytes.
std::string socket_path(int directory, std::string_view relative);

// Any but a SOCK_DGRAM socket also listens.
Result<Fd> bind_local(int type, const std::string& path);
Result<Fd> connect_local(int type, const std::string& path);

}  // namespace mayfly::os
