// The connections to servers, kept for reuse by all of a task's requests.

#pragma once

#include <map>
#include <vector>

#include "gateway/dial.h"
#include "gateway/stream.h"

namespace mayfly::gateway {

// A connection that can take a request.
class Carrier {
 public:
  virtual ~Carrier() = default;

  // Takes the stream, unless it cannot carry it now. A request that may not be repeated is better
  // off on a new connection than on one that the server may be about to close.
  virtual bool adopt(StreamEnd& stream, bool repeatable) = 0;
};

class Pool {
 public:
  explicit Pool(Outside& outside) : outside_(outside) {}

  // The stream's request has its head. A failure to connect comes back as the stream's breakage.
  void send(const Route& route, StreamEnd stream, bool repeatable);

  // A carrier must withdraw before it is destroyed.
  void offer(const Route& route, Carrier& carrier);
  void withdraw(const Route& route, Carrier& carrier);

 private:
  class Connector;

  Outside& outside_;
  std::map<Route, std::vector<Carrier*>> carriers_;
};

}  // namespace mayfly::gateway
