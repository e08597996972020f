// An HTTP message, whichever version carried it. What belongs to one connection alone (framing,
// Host, Connection and what it lists) is taken out of the fields on arrival and written anew on
// departure. So the two sides of the gateway cannot disagree about where a message ends.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/io/byte_queue.h"
#include "os/error.h"

namespace mayfly::gateway {

constexpr size_t max_head_size = 64 * 1024;

struct Field {
  std::string name;
  std::string value;

  // `lower` is in lower case.
  bool is(std::string_view lower) const;
  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

// The first field of that name, or an empty string.
std::string_view value_of(const Fields& fields, std::string_view lower);
void remove_field(Fields& fields, std::string_view lower);

// The items of a comma-separated list, over every field of that name, in lower case.
std::vector<std::string> items_of(const Fields& fields, std::string_view lower);

struct Head {
  std::string method;  // These three are a request's.
  std::string authority;
  std::string target;

  unsigned status = 0;  // These two are a response's.
  std::string reason;

  Fields fields;
  std::optional<uint64_t> length;  // As declared; the answer to HEAD has one and no body.
  bool has_body = false;
  bool websocket = false;  // Asks for, or grants, the upgrade. Frames then pass as the body.

  bool operator==(const Head&) const = default;
};

// Moves Host and Content-Length to their members, and drops the connection's own fields.
Result<> normalize(Head& head);

// Drops what may not stand in trailers.
void normalize_trailers(Fields& trailers);

Failure malformed_http(std::string_view why);

class SplicePipe;

// One direction of an exchange, as far as it has come.
struct Message {
  std::optional<Head> head;
  ByteQueue body;  // What has come and was not yet taken.
  Fields trailers;
  bool ended = false;

  // If set, the rest of the body follows by this, straight from one connection to the other.
  std::shared_ptr<SplicePipe> splice_pipe;
};

// A whole reply in the gateway's own words.
Message own_reply(unsigned status, std::string_view text);

}  // namespace mayfly::gateway
