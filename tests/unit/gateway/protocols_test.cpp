// What the gateway makes of bytes: DNS, the first bytes of a connection, and HTTP/1.

#include <gmock/gmock.h>

#include "gateway/dns.h"
#include "gateway/http/http1.h"
#include "gateway/io/byte_reader.h"
#include "gateway/policy.h"
#include "support/testing.h"

namespace mayfly::gateway {
namespace {

using namespace std::string_literals;
using enum SniffedProtocol::Kind;

std::string counted_bytes(const std::string& bytes, unsigned count_size) {
  return big_endian(bytes.size(), count_size) + bytes;
}

std::string query_for(const std::string& labels, unsigned type) {
  return "\x12\x34\x01\0\0\x01\0\0\0\0\0\0"s + labels + '\0' + big_endian(type, 2) + "\0\x01"s;
}

TEST(Dns, AnswersWithTheAddressOrThatThereIsNoSuchName) {
  const std::string packet = query_for("\x03WwW\x03Org", dns_type_a);
  const DnsQuery query = parse_dns_query(packet).value();
  EXPECT_EQ(query.name, "www.org");
  EXPECT_EQ(dns_reply(query, "198.18.0.2"),
            "\x12\x34\x85\x80\0\x01\0\x01\0\0\0\0"s + packet.substr(12) +
                "\xc0\x0c\0\x01\0\x01\0\0\x0e\x10\0\x04\xc6\x12\0\x02"s);
  EXPECT_EQ(dns_reply(query, {}), "\x12\x34\x85\x83\0\x01\0\0\0\0\0\0"s + packet.substr(12));
}

TEST(Dns, ADotInsideALabelMakesNoName) {
  EXPECT_EQ(parse_dns_query(query_for("\x07www.org", 1)).value().name, "");
  EXPECT_FALSE(parse_dns_query(query_for("\xc0\x0c", 1)));
  const std::string packet = query_for("\x03org", 1);
  for (size_t size = 0; size < packet.size(); ++size) {
    EXPECT_FALSE(parse_dns_query(packet.substr(0, size))) << size;
  }
}

std::string name_extension(const std::string& name) {
  return "\0\0"s + counted_bytes(counted_bytes('\0' + counted_bytes(name, 2), 2), 2);
}

std::string hello_with(const std::string& extensions, size_t record_size) {
  const std::string message =
      '\x01' +
      counted_bytes(std::string(34, 'r') + "\0\0\x02\x13\x01\x01\0"s + counted_bytes(extensions, 2),
                    3);
  std::string records;
  for (size_t at = 0; at < message.size(); at += record_size) {
    records += "\x16\x03\x01" + counted_bytes(message.substr(at, record_size), 2);
  }
  return records;
}

TEST(SniffedProtocol, FindsTheNameHoweverTheHelloIsCut) {
  for (const size_t record_size : {1U, 7U, 1000U}) {
    const std::string hello = hello_with(name_extension("a.org"), record_size);
    EXPECT_EQ(sniff_protocol(hello), (SniffedProtocol{tls, "a.org"}));
    for (size_t size = 0; size < hello.size(); ++size) {
      EXPECT_EQ(sniff_protocol(hello.substr(0, size)).kind, undecided);
    }
  }
  EXPECT_EQ(sniff_protocol(hello_with("", 1000)), SniffedProtocol{tls});
  EXPECT_EQ(
      sniff_protocol(hello_with(name_extension("a.org") + name_extension("b.org"), 1000)).kind,
      malformed);
}

TEST(SniffedProtocol, TellsHttpFromOtherText) {
  EXPECT_EQ(sniff_protocol("GET / HTTP/1.1\r\n").kind, http1);
  EXPECT_EQ(sniff_protocol("PRI * HTTP/2.0\r\n").kind, http2);
  EXPECT_EQ(sniff_protocol("GET /").kind, undecided);
  EXPECT_EQ(sniff_protocol("GET " + std::string(max_sniffed_size, 'a')).kind, malformed);
  for (const char* text : {"SSH-2.0-x", "GET key\r\n", "PING\r\n", "hello", "*1\r\n"}) {
    EXPECT_EQ(sniff_protocol(text).kind, other) << text;
  }
}

// Gives the reader one byte at a time.
Result<Message> read_whole(std::string_view text,
                           Http1Reader::Kind kind = Http1Reader::Kind::request) {
  Http1Reader reader(kind);
  Message message;
  ByteQueue input;
  for (size_t at = 0; at < text.size(); ++at) {
    input.append(text.substr(at, 1));
    TRY(reader.read(input, at + 1 == text.size(), message));
  }
  return message;
}

std::string rewritten(Message message) {
  Http1Writer writer;
  ByteQueue output;
  writer.write_head(*message.head, {}, output);
  EXPECT_TRUE(must(writer.write_body(message, output)));
  return std::string(output.view());
}

TEST(Http1, WritesItsOwnFraming) {
  EXPECT_EQ(rewritten(must(read_whole(
                "\r\nPOST /a%2fb HTTP/1.1\r\nhost: a\r\nConnection: x-hop, upgrade\r\nX-Hop: 1\r\n"
                "Upgrade: h2c\r\nX-Kept: 2\r\nTransfer-Encoding: Chunked\r\n\r\n"
                "02;x=y\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\nHost: b\r\n\r\n"))),
            "POST /a%2fb HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\nX-Kept: 2\r\n\r\n"
            "3\r\nabc\r\n0\r\nSum: 3\r\n\r\n");
  EXPECT_EQ(rewritten(must(read_whole("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\nab",
                                      Http1Reader::Kind::response))),
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n");
}

TEST(Http1, RefusesWhatCouldBeReadInTwoWays) {
  const std::string start = "POST / HTTP/1.1\r\nHost: a\r\n";
  const std::string chunked = "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_TRUE(must(read_whole(start + chunked + "1\r\na\r\n0\r\n\r\n")).ended);
  for (const std::string& rest : Strings{
           "Content-Length: 1\r\n" + chunked, "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
           "Content-Length: +1\r\n\r\n", "Content-Length : 1\r\n\r\n", "Host: b\r\n\r\n",
           "Transfer-Encoding: gzip, chunked\r\n\r\n", "Transfer-Encoding: identity\r\n\r\n",
           "Transfer-Encoding:\r\n\r\n", "A: b\nC: d\r\n\r\n", "A: b\rC: d\r\n\r\n",
           chunked + "1\nab", chunked + "1\r\nab\r\n", chunked + "0x1\r\n", chunked + "1;\ra\r\n",
           chunked + "10000000000000001\r\n", "A: " + std::string(max_head_size, 'a')}) {
    EXPECT_EQ(error_of(read_whole(start + rest)).code, ErrorCode::gateway_malformed)
        << rest.substr(0, 60);
  }
  EXPECT_EQ(error_of(read_whole(start + "Content-Length: 2\r\n\r\na")).code,
            ErrorCode::gateway_cut);
}

std::optional<Denial> screened(const AllowRules& rules, Head request) {
  const RequestVerdict verdict =
      check_request(Target::of({"a.org", 443}, rules, {}).value(), request);
  return verdict.rule == nullptr ? std::optional(verdict.denial) : std::nullopt;
}

TEST(Screen, EveryNameInARequestHasToBeTheOneDialled) {
  const AllowRules rules{{.host = "a.org"}, {.host = "b.org"}};
  EXPECT_EQ(screened(rules, {"GET", "A.org.:443", "/"}), std::nullopt);
  EXPECT_EQ(screened(rules, {"GET", "a.org", "https://a.org/"}), std::nullopt);
  EXPECT_EQ(screened(rules, {"GET", "b.org", "/"}), Denial::other_name);
  EXPECT_EQ(screened(rules, {"GET", "a.org:444", "/"}), Denial::other_name);
  EXPECT_EQ(screened(rules, {"GET", "b.org@a.org", "/"}), Denial::other_name);
  EXPECT_EQ(screened(rules, {"GET", "a.org", "https://b.org/"}), Denial::malformed);
  EXPECT_EQ(screened(rules, {"CONNECT", "a.org", "/"}), Denial::malformed);
  EXPECT_EQ(screened(rules, {"GET", "a.org", "/ HTTP/1.1\r\n"}), Denial::malformed);

  const Target target = Target::of({"a.org", 443}, rules, {}).value();
  EXPECT_EQ(check_protocol(target, {tls, "A.ORG"}), std::nullopt);
  EXPECT_EQ(check_protocol(target, {tls, "b.org"}), Denial::other_name);
}

TEST(Screen, RulesAddUpAndAReadCannotBeDressedAsOne) {
  const AllowRules rules{{.host = "a.org", .access = Access::read},
                         {.host = "*.org", .methods = {"POST"}, .paths = {"/notes"}}};
  EXPECT_EQ(screened(rules, {"GET", "a.org", "/x?method=1"}), std::nullopt);
  EXPECT_EQ(screened(rules, {"POST", "a.org", "/notes?q"}), std::nullopt);
  EXPECT_EQ(screened(rules, {"POST", "a.org", "/x"}), Denial::access);
  EXPECT_EQ(screened(rules, {"GET", "a.org", "/x?a&%5Fmethod=DELETE"}), Denial::access);
  EXPECT_EQ(
      screened(rules, {.method = "GET", .target = "/x", .fields = {{"X_HTTP_Method", "PUT"}}}),
      Denial::access);
}

}  // namespace
}  // namespace mayfly::gateway
