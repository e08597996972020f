#include "workspace/git/deflate.h"

#include <array>

#define ZLIB_CONST
#include <zlib.h>

#include "os/fd.h"

namespace mayfly::workspace {

// A stream that could not be set up fails in pump().
Deflater::Deflater(int fd) : fd_(fd), stream_(std::make_unique<z_stream>()) {
  deflateInit(stream_.get(), Z_BEST_SPEED);
}

Deflater::~Deflater() {
  deflateEnd(stream_.get());
}

Result<> Deflater::write(std::string_view bytes) {
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  return pump(Z_NO_FLUSH);
}

Result<> Deflater::finish() {
  return pump(Z_FINISH);
}

Result<> Deflater::pump(int flush) {
  std::array<char, 65536> buffer;
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    if (deflate(stream_.get(), flush) == Z_STREAM_ERROR)
      return fail(ErrorCode::system, "zlib failed");
    TRY(os::write_all(fd_, {buffer.data(), buffer.size() - stream_->avail_out}, "a git object"));
  } while (stream_->avail_out == 0);
  return {};
}

}  // namespace mayfly::workspace
