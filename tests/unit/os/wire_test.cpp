// The wire encoding, and channels that carry it.

#include "os/wire.h"

#include <array>
#include <thread>

#include "os/channel.h"
#include "os/digest.h"
#include "support/testing.h"

namespace mayfly::os {
namespace {

struct Nothing {
  bool operator==(const Nothing&) const = default;
};

struct Sample {
  bool flag = false;
  HashKind kind{};
  int64_t number = 0;
  Duration time{};
  Strings words;
  Environment variables;
  std::optional<std::string> note;
  std::vector<std::variant<Nothing, int, std::string>> choices;

  void fields(auto& visit) { visit(flag, kind, number, time, words, variables, note, choices); }
  bool operator==(const Sample&) const = default;
};

Sample filled() {
  return {.flag = true,
          .kind = HashKind::sha256,
          .number = -5,
          .time = Duration(90),
          .words = {"", std::string("a\0b", 3)},
          .variables = {{"A", "1"}, {"B", ""}},
          .note = "note",
          .choices = {Nothing{}, 7, "seven"}};
}

TEST(Wire, ValuesComeBackEqual) {
  for (const Sample& sample : {Sample{}, filled()}) {
    EXPECT_TRUE(decode<Sample>(encode(sample)) == sample);
  }
}

TEST(Wire, EveryTruncationAndAnyExcessIsRefused) {
  const std::string bytes = encode(filled());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode<Sample>(bytes.substr(0, size))) << size;
  }
  EXPECT_FALSE(decode<Sample>(bytes + '\0'));
}

TEST(Wire, ADamagedByteIsRefusedOrGivesNoMoreThanWasSent) {
  const std::string bytes = encode(filled());
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const char value : {'\0', '\x03', '\x7f', '\xff'}) {
      std::string damaged = bytes;
      damaged[at] = value;
      if (const auto sample = decode<Sample>(damaged)) {
        EXPECT_LE(encode(*sample).size(), bytes.size()) << at;
      }
    }
  }
}

TEST(Wire, ACountOrIndexBeyondWhatExistsIsRefused) {
  EXPECT_FALSE(decode<Strings>(encode(UINT32_MAX)));
  using Choice = std::variant<Nothing, int>;
  EXPECT_TRUE(decode<Choice>(encode(uint8_t{0})));
  EXPECT_FALSE(decode<Choice>(encode(uint8_t{2})));
}

TEST(Wire, TheBytesAreFixed) {
  EXPECT_EQ(to_hex(encode(uint16_t{0x0102})), "0201");
  EXPECT_EQ(to_hex(encode(int64_t{-5})), "fbffffffffffffff");
  EXPECT_EQ(to_hex(encode(1.0)), "000000000000f03f");
  EXPECT_EQ(to_hex(encode(true)), "01");
  EXPECT_EQ(to_hex(encode(Duration(90))), "5a00000000000000");
  EXPECT_EQ(to_hex(encode(Strings{"", "ab"})), "0200000000000000020000006162");
  EXPECT_EQ(to_hex(encode(Environment{{"A", "1"}})), "0100000001000000410100000031");
  EXPECT_EQ(to_hex(encode(std::optional<uint8_t>())), "00");
  EXPECT_EQ(to_hex(encode(std::optional<uint8_t>(7))), "0107");
  EXPECT_EQ(to_hex(encode(std::variant<Nothing, int>())), "00");
  EXPECT_EQ(to_hex(encode(std::variant<Nothing, int>(7))), "0107000000");
}

TEST(Wire, ANamedEnumOutOfRangeIsRefused) {
  EXPECT_EQ(decode<Error::Kind>(encode(3)), Error::Kind::undecided);
  EXPECT_FALSE(decode<Error::Kind>(encode(4)));
  EXPECT_FALSE(decode<Error::Kind>(encode(-1)));
}

TEST(Wire, AnErrorCodeTravelsByName) {
  const std::string bytes = encode(refuse(ErrorCode::usage, "m", "h").value());
  EXPECT_EQ(to_hex(bytes), "01000000050000007573616765010000006d010000006800000000");
  EXPECT_EQ(decode<Error>(bytes).value().code, ErrorCode::usage);
}

TEST(Wire, AnUnknownErrorCodeKeepsItsNameAndMeansNothing) {
  const Error error = decode<Error>(encode(fail_named("store.novel", "m").value())).value();
  EXPECT_EQ(error.code, ErrorCode::unknown);
  EXPECT_EQ(error.code_name(), "store.novel");
  EXPECT_FALSE(is_store_error(error.code));
  EXPECT_TRUE(is_store_error(fail_named("store.failed", "m").value().code));
}

TEST(Wire, AFileIsReadOnlyInItsOwnFormatAndVersion) {
  const std::string bytes = encode_file({"plan", 1}, uint8_t{'x'});
  EXPECT_EQ(bytes, "mayfly plan 1\nx");
  EXPECT_EQ(decode_file<uint8_t>({"plan", 1}, bytes), 'x');
  EXPECT_FALSE(decode_file<uint8_t>({"plan", 2}, bytes));
  EXPECT_FALSE(decode_file<uint8_t>({"other", 1}, bytes));
}

TEST(Wire, AFileWithoutAHeadingIsVersionOne) {
  EXPECT_EQ(decode_file<uint8_t>({"plan", 1}, "x"), 'x');
  EXPECT_FALSE(decode_file<uint8_t>({"plan", 2}, "x"));
}

class Channels : public ::testing::Test {
 public:
  Channels() {
    FdPair ends = must(make_socket_pair());
    near = Channel(std::move(ends.first));
    far = Channel(std::move(ends.second));
  }

  Channel near;
  Channel far;
};

TEST_F(Channels, DescriptorsStayWithTheirMessage) {
  const Fd file = must(memory_file("content"));
  must(near.send<int>(1));
  must(near.send<Sample>(filled(), std::array{file.get()}));

  std::vector<Fd> received;
  EXPECT_EQ(must(far.receive<int>(&received)), 1);
  EXPECT_TRUE(received.empty());
  EXPECT_TRUE(must(far.receive<Sample>(&received)) == filled());
  ASSERT_EQ(received.size(), 1U);
  EXPECT_EQ(::fcntl(received[0].get(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(must(read_all(received[0].get(), 100, "the file")), "content");
}

TEST_F(Channels, ALargeMessageArrivesWhole) {
  const std::string text(Channel::max_message_size - sizeof(uint32_t), 'x');
  EXPECT_EQ(error_of(near.send<std::string>(text + "x")).code, ErrorCode::channel_malformed);
  const std::jthread sender([&] { must(near.send<std::string>(text)); });
  EXPECT_TRUE(must(far.receive<std::string>()) == text);
}

TEST_F(Channels, AWrongTypeOrAnOversizedFrameIsMalformed) {
  must(near.send<int>(1));
  EXPECT_EQ(error_of(far.receive<Sample>()).code, ErrorCode::channel_malformed);
  must(write_all(near.fd(), encode(UINT32_MAX), "the socket"));
  EXPECT_EQ(error_of(far.receive<Sample>()).code, ErrorCode::channel_malformed);
}

TEST_F(Channels, APeerThatLeavesInMidFrameIsClosed) {
  must(write_all(near.fd(), encode(uint32_t{100}) + "only this", "the socket"));
  near = Channel();
  EXPECT_EQ(error_of(far.receive<Sample>()).code, ErrorCode::channel_closed);
  EXPECT_EQ(error_of(far.send<int>(1)).code, ErrorCode::channel_closed);
}

}  // namespace
}  // namespace mayfly::os
