#include "gateway/dns.h"

#include "gateway/io/byte_reader.h"
#include "model/network/address.h"
#include "model/network/rules.h"

namespace mayfly::gateway {
namespace {

constexpr size_t header_size = 12;
constexpr size_t max_label_size = 63;
constexpr size_t max_name_size = 255;
constexpr uint16_t class_internet = 1;
constexpr uint32_t seconds_to_live = 3600;

constexpr uint16_t is_reply_or_opcode = 0xf800;
constexpr uint16_t recursion_desired = 0x0100;
constexpr uint16_t authoritative_reply = 0x8480;  // With "recursion available".
constexpr uint16_t no_such_name = 3;
constexpr uint16_t pointer_to_question = 0xc000 + header_size;

}  // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view packet) {
  ByteReader cursor(packet);
  DnsQuery query;
  query.id = static_cast<uint16_t>(cursor.number(2));
  const uint64_t flags = cursor.number(2);
  if ((flags & is_reply_or_opcode) != 0 || cursor.number(2) != 1) return std::nullopt;
  query.wants_recursion = (flags & recursion_desired) != 0;
  cursor.bytes(6);

  std::string name;
  bool plain = true;
  for (std::string_view label = cursor.counted(1); !label.empty(); label = cursor.counted(1)) {
    name.append(label).append(".");
    if (label.size() > max_label_size || name.size() >= max_name_size) return std::nullopt;
    plain = plain && label.find('.') == std::string_view::npos;
  }
  query.type = static_cast<uint16_t>(cursor.number(2));
  if (cursor.number(2) != class_internet) return std::nullopt;
  if (plain) query.name = canonical_host(name).value_or("");
  query.question = packet.substr(header_size, packet.size() - cursor.left() - header_size);
  return query;
}

std::string dns_reply(const DnsQuery& query, const std::optional<std::string>& address) {
  const bool answers = address && query.type == dns_type_a;
  const unsigned flags = authoritative_reply | (query.wants_recursion ? recursion_desired : 0U) |
                         (address ? 0U : no_such_name);
  std::string reply = big_endian(query.id, 2) + big_endian(flags, 2) + big_endian(1, 2) +
                      big_endian(answers ? 1 : 0, 2) + big_endian(0, 4) + query.question;
  if (answers) {
    reply += big_endian(pointer_to_question, 2) + big_endian(dns_type_a, 2) +
             big_endian(class_internet, 2) + big_endian(seconds_to_live, 4) + big_endian(4, 2) +
             *address_bytes(*address);
  }
  return reply;
}

}  // namespace mayfly::gateway
