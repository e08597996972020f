#include "sandbox/network.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>

#include "model/network/address.h"
#include "os/socket.h"

namespace mayfly::sandbox {
namespace {

constexpr uint32_t loopback_index = 1;
constexpr uint8_t name_range_bits = 15;

Result<> ask_kernel(const os::Fd& netlink, const void* request, size_t size,
                    const std::string& action) {
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } reply{};
  TRY(checked(::send(netlink.get(), request, size, 0), action));
  TRY(checked(::recv(netlink.get(), &reply, sizeof reply, 0), action));
  errno = -reply.outcome.error;
  if (errno != 0) return fail_errno(action);
  return {};
}

// On loopback, every address of the prefix becomes the machine's own.
Result<> add_address(const os::Fd& netlink, std::string_view address,
                     std::optional<uint8_t> prefix) {
  const std::string bytes = address_bytes(address).value();
  struct {
    nlmsghdr header;
    ifaddrmsg body;
    rtattr attribute;
    std::array<char, 16> address;
  } request{};
  const size_t size = sizeof request - request.address.size() + bytes.size();
  request.header = {static_cast<uint32_t>(size), RTM_NEWADDR,
                    NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK};
  request.body = {.ifa_family = bytes.size() == 4 ? uint8_t{AF_INET} : uint8_t{AF_INET6},
                  .ifa_prefixlen = prefix.value_or(static_cast<uint8_t>(bytes.size() * 8)),
                  .ifa_flags = IFA_F_NODAD,
                  .ifa_index = loopback_index};
  request.attribute = {static_cast<uint16_t>(RTA_LENGTH(bytes.size())), IFA_LOCAL};
  bytes.copy(request.address.data(), bytes.size());
  return ask_kernel(netlink, &request, size, "add the address " + std::string(address));
}

// Makes loopback answer for every address, so that a connection to one is refused by a packet that
// names it. With no route, connect() would fail and leave nothing to report.
Result<> route_all_to_loopback(const os::Fd& netlink, uint8_t family) {
  const struct {
    nlmsghdr header;
    rtmsg body;
    rtattr attribute;
    uint32_t interface;
  } request{{sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
            {.rtm_family = family,
             .rtm_table = RT_TABLE_LOCAL,
             .rtm_protocol = RTPROT_BOOT,
             .rtm_scope = RT_SCOPE_HOST,
             .rtm_type = RTN_LOCAL},
            {RTA_LENGTH(sizeof loopback_index), RTA_OIF},
            loopback_index};
  return ask_kernel(netlink, &request, sizeof request, "add a route");
}

// Loopback has no congestion, and where BBR is the default its timers cost much of the throughput.
void disable_pacing(const os::Fd& listener) {
  constexpr std::string_view always_there = "reno";
  ::setsockopt(listener.get(), IPPROTO_TCP, TCP_CONGESTION, always_there.data(),
               always_there.size());
}

// These two pass the resets that refuse a connection, unless it was to localhost.
constexpr auto ipv4_refusals = std::to_array<sock_filter>({
    BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),  // Where the TCP header begins.
    BPF_STMT(BPF_LD | BPF_B | BPF_IND, 13),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x14, 0, 5),  // RST and ACK,
    BPF_STMT(BPF_LD | BPF_W | BPF_IND, 4),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3),  // with no sequence number,
    BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 12),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 127, 1, 0),  // not from 127.0.0.0/8.
    BPF_STMT(BPF_RET | BPF_K, 128),
    BPF_STMT(BPF_RET | BPF_K, 0),
});
constexpr auto ipv6_refusals = std::to_array<sock_filter>({
    BPF_STMT(BPF_LDX | BPF_IMM, 0),  // Here the packet begins with the TCP header.
    BPF_STMT(BPF_LD | BPF_B | BPF_IND, 13),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x14, 0, 5),
    BPF_STMT(BPF_LD | BPF_W | BPF_IND, 4),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(SKF_NET_OFF + 8)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),  // Not from ::/32.
    BPF_STMT(BPF_RET | BPF_K, 128),
    BPF_STMT(BPF_RET | BPF_K, 0),
});

// Without this socket, a port or an address that no rule allows would be closed but never reported.
Result<os::Fd> watch_refusals(const os::Fd& netlink, uint8_t family) {
  auto program = family == AF_INET ? ipv4_refusals : ipv6_refusals;
  const sock_fprog filter{program.size(), program.data()};
  os::Fd socket = TRY(os::make_socket(family, SOCK_RAW, IPPROTO_TCP));
  TRY(checked(::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter),
              "filter a socket"));
  TRY(route_all_to_loopback(netlink, family));
  return socket;
}

}  // namespace

Result<std::vector<os::Fd>> open_network(const NetworkLayout& layout) {
  const os::Fd netlink = TRY(os::make_socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
  TRY(add_address(netlink, name_server_address, name_range_bits));
  for (const std::string& address : layout.addresses) TRY(add_address(netlink, address, {}));

  std::vector<os::Fd> sockets;
  sockets.push_back(
      TRY(os::own(::open(network_log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0444), "create",
                  network_log)));
  sockets.push_back(TRY(os::bind_local(SOCK_SEQPACKET, guest_api_socket)));
  sockets.push_back(
      TRY(os::bind_socket(SOCK_DGRAM, std::string(name_server_address), name_server_port)));
  for (const auto& [address, port] : layout.listeners) {
    Result<os::Fd> listener = os::bind_socket(SOCK_STREAM, address, port);
    if (listener) disable_pacing(*listener);
    // A kernel may have IPv6 turned off, and localhost still works.
    if (listener || address != "::1") sockets.push_back(TRY(std::move(listener)));
  }
  // It only adds to the report, so a host without raw sockets or IPv6 can do without.
  for (const uint8_t family : {uint8_t{AF_INET}, uint8_t{AF_INET6}}) {
    Result<os::Fd> refusals = watch_refusals(netlink, family);
    if (refusals) sockets.push_back(std::move(*refusals));
  }
  return sockets;
}

}  // namespace mayfly::sandbox
