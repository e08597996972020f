#include "sandbox/network.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>

#include "model/network_address.h"
#include "os/socket.h"

namespace mayfly::sandbox {
namespace {

constexpr uint32_t loopback_index = 1;
constexpr uint8_t name_range_bits = 15;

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
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } reply{};
  TRY(checked(::send(netlink.get(), &request, size, 0), "add the address", address));
  TRY(checked(::recv(netlink.get(), &reply, sizeof reply, 0), "add the address", address));
  errno = -reply.outcome.error;
  if (errno != 0) return fail_errno("add the address", address);
  return {};
}

// Loopback has no congestion, and where BBR is the default its timers cost much of the throughput.
void forgo_pacing(const os::Fd& listener) {
  constexpr std::string_view always_there = "reno";
  ::setsockopt(listener.get(), IPPROTO_TCP, TCP_CONGESTION, always_there.data(),
               always_there.size());
}

// Sees the resets that refuse a connection to a name's address, and no other packet. Without it, a
// port that no rule allows would be closed but never reported.
Result<os::Fd> watch_refusals() {
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),  // Where the TCP header begins.
      BPF_STMT(BPF_LD | BPF_B | BPF_IND, 13),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x14, 0, 6),  // RST and ACK,
      BPF_STMT(BPF_LD | BPF_W | BPF_IND, 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 4),  // with no sequence number,
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 12),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xfffe),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 198 << 8 | 18, 0, 1),  // from 198.18.0.0/15.
      BPF_STMT(BPF_RET | BPF_K, 128),
      BPF_STMT(BPF_RET | BPF_K, 0),
  });
  const sock_fprog filter{program.size(), program.data()};
  os::Fd socket = TRY(os::make_socket(AF_INET, SOCK_RAW, IPPROTO_TCP));
  TRY(checked(::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter),
              "filter a socket"));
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
  sockets.push_back(TRY(os::bind_local(SOCK_SEQPACKET, desk_socket)));
  sockets.push_back(
      TRY(os::bind_socket(SOCK_DGRAM, std::string(name_server_address), name_server_port)));
  for (const auto& [address, port] : layout.listeners) {
    Result<os::Fd> listener = os::bind_socket(SOCK_STREAM, address, port);
    if (listener) forgo_pacing(*listener);
    // A kernel may have IPv6 turned off, and localhost still works.
    if (listener || address != "::1") sockets.push_back(TRY(std::move(listener)));
  }
  // It only adds to the report, so a host that forbids raw sockets can do without.
  if (!layout.listeners.empty()) {
    if (Result<os::Fd> refusals = watch_refusals()) sockets.push_back(std::move(*refusals));
  }
  return sockets;
}

}  // namespace mayfly::sandbox
