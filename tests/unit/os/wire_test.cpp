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
  EXPECT_EQ(error_of(near.send<std::string>(text + "x")).code, "channel.malformed");
  const std::jthread sender([&] { must(near.send<std::string>(text)); });
  EXPECT_TRUE(must(far.receive<std::string>()) == text);
}

TEST_F(Channels, AWrongTypeOrAnOversizedFrameIsMalformed) {
  must(near.send<int>(1));
  EXPECT_EQ(error_of(far.receive<Sample>()).code, "channel.malformed");
  must(write_all(near.fd(), encode(UINT32_MAX), "the socket"));
  EXPECT_EQ(error_of(far.receive<Sample>()).code, "channel.malformed");
}

TEST_F(Channels, APeerThatLeavesInMidFrameIsClosed) {
  must(write_all(near.fd(), encode(uint32_t{100}) + "only this", "the socket"));
  near = Channel();
  EXPECT_EQ(error_of(far.receive<Sample>()).code, "channel.closed");
  EXPECT_EQ(error_of(far.send<int>(1)).code, "channel.closed");
}

}  // namespace
}  // namespace mayfly::os
