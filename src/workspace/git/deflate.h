// Writes a zlib stream to a file, favouring speed.

#pragma once

#include <memory>
#include <string_view>

#include "os/error.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace mayfly::workspace {

class Deflater {
 public:
  explicit Deflater(int fd);
  ~Deflater();

  Result<> write(std::string_view bytes);
  Result<> finish();

 private:
  Result<> pump(int flush);

  int fd_;
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace mayfly::workspace
