// How a secret goes out, and how it is kept from coming back.

#include <gmock/gmock.h>
#include <zlib.h>

#include "gateway/secrets/placeholder.h"
#include "gateway/secrets/reply_filter.h"
#include "gateway/secrets/token_reply.h"
#include "os/base64.h"
#include "support/testing.h"

namespace mayfly::gateway {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

const std::string value = "made/up+value-123";
const std::string stars(value.size(), '*');

TEST(Placeholder, IsReplacedInCredentialsAndNotInHeadersThatServersRepeat) {
  Fields fields{{"Authorization", "basic " + to_base64("me:P")},
                {"X-Api-Key", "P"},
                {"Private-Token", "Bearer P"},
                {"User-Agent", "P"},
                {"X-Amz-Meta-Note", "P"}};
  EXPECT_TRUE(carries({fields[0]}, "P"));
  EXPECT_FALSE(carries({fields[3], fields[4]}, "P"));
  EXPECT_EQ(substitute(fields, "P", "v"), Strings{to_base64("me:v")});
  EXPECT_EQ(fields, (Fields{{"Authorization", "Basic " + to_base64("me:v")},
                            {"X-Api-Key", "v"},
                            {"Private-Token", "Bearer v"},
                            {"User-Agent", "P"},
                            {"X-Amz-Meta-Note", "P"}}));
}

// What comes out when `body` arrives in pieces of `size` bytes.
Result<std::string> filtered(Head head, std::string_view body, size_t size, bool ends = true) {
  head.has_body = !head.websocket;
  const auto filter = TRY(ReplyFilter::open(spellings_of(value), head));
  Message from;
  Message to;
  std::string output;
  for (size_t at = 0; at < body.size(); at += size) {
    from.body.append(body.substr(at, size));
    from.ended = ends && at + size >= body.size();
    for (bool again = true; again; to.body.clear()) {
      TRY(filter->pass(from, to));
      EXPECT_LE(to.body.size(), 3 * buffer_limit);
      again = to.body.full();
      output += to.body.view();
    }
  }
  EXPECT_EQ(to.ended, ends);
  return output;
}

std::string deflated(const std::string& text) {
  uLongf size = ::compressBound(text.size());
  std::string packed(size, '\0');
  ::compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(text.data()), text.size());
  return packed.substr(0, size);
}

const Head compressed{.fields = {{"Content-Encoding", "deflate"}}};

TEST(Scrubbing, FindsTheValueWhereverTheBodyIsCut) {
  const std::string body = "made" + value + " " + value + "made";
  const std::string expected = "made" + stars + " " + stars + "made";
  for (size_t size = 1; size <= body.size(); ++size) {
    EXPECT_EQ(must(filtered({}, body, size)), expected);
    EXPECT_EQ(must(filtered(compressed, deflated(body), size)), expected);
  }
}

TEST(Scrubbing, FindsItsOtherSpellings) {
  for (const std::string& spelling :
       Strings{"made%2Fup%2Bvalue-123", "made\\/up+value-123", to_base64(value),
               to_base64("a" + value + "z"), to_base64("ab" + value)}) {
    EXPECT_THAT(must(filtered({}, spelling, 3)), HasSubstr(stars)) << spelling;
  }
}

TEST(Scrubbing, HoldsBackNoWholeEventOrMessage) {
  EXPECT_EQ(must(filtered({}, "data: made\n\n", 1, false)), "data: made\n\n");
  const Head grpc{.fields = {{"content-type", "application/grpc"}}};
  EXPECT_EQ(must(filtered(grpc, "\0\0\0\0\x04made"s, 1, false)), "\0\0\0\0\x04made"s);
  EXPECT_EQ(must(filtered({.websocket = true}, "\x81\x04made", 1, false)), "\x81\x04made");
}

TEST(Scrubbing, JoinsTheFragmentsOfAWebSocketMessage) {
  const std::string frames = "\x01\x05made/\x89\x01p\x80\x0cup+value-123";
  EXPECT_EQ(must(filtered({.websocket = true}, frames, 1)), "\x01\0\x89\x01p\x80\x11"s + stars);
}

TEST(Scrubbing, CoversTheHeadAndTheTrailers) {
  Head head{.reason = value, .fields = {{"Location", "/?t=" + value}}};
  const auto filter = must(ReplyFilter::open({value}, head));
  EXPECT_EQ(head, (Head{.reason = stars, .fields = {{"Location", "/?t=" + stars}}}));
  Message from{.trailers = {{"Note", value}}, .ended = true};
  Message to;
  must(filter->pass(from, to));
  EXPECT_EQ(to.trailers, (Fields{{"Note", stars}}));
}

TEST(Scrubbing, ABombUnpacksInBoundedSteps) {
  const std::string zeros(100 * buffer_limit, '0');
  EXPECT_TRUE(must(filtered(compressed, deflated(zeros), buffer_limit)) == zeros);
}

TEST(Scrubbing, RefusesWhatItCannotRead) {
  EXPECT_FALSE(filtered({.fields = {{"Content-Encoding", "br"}}}, "x", 1));
  EXPECT_FALSE(filtered({.fields = {{"Content-Encoding", "gzip, gzip"}}}, "x", 1));
  EXPECT_FALSE(filtered(compressed, deflated(value).substr(0, 9), 1));
  EXPECT_FALSE(filtered({.websocket = true}, "\xc1\x01x", 1));
  EXPECT_FALSE(filtered({.fields = {{"content-type", "application/grpc"}}}, "\x01\0\0\0\x01x"s, 1));
}

}  // namespace
}  // namespace mayfly::gateway
