// The connections to servers, kept for reuse by all of a task's requests.

#pragma once

#include <map>
#include <vector>

#include "gateway/http/connections.h"

namespace mayfly::gateway {

class ConnectionPool final : public ConnectionRegistry {
 public:
  explicit ConnectionPool(DialContext& dial_context) : dial_context_(dial_context) {}

  // The stream's request has its head. A failure to connect comes back as the stream's failure.
  void send(const Route& route, StreamEnd stream, bool repeatable);

  void offer(const Route& route, ClientConnection& connection) override;
  void withdraw(const Route& route, ClientConnection& connection) override;

 private:
  class Connector;

  DialContext& dial_context_;
  std::map<Route, std::vector<ClientConnection*>> connections_;
};

}  // namespace mayfly::gateway
