#pragma once

#include "base/error.h"
#include "base/mapped_file.h"

namespace opscope {

// The content of a file that may lie inside another, as an entry of an archive does.
struct FilePart {
  FilePtr file;
  Bytes bytes;  // A span of `file->bytes()`, so `file->read` fetches any span of it.

  // Throws if the range is not inside the part.
  Bytes slice(uint64_t offset, uint64_t length) const {
    if (offset > bytes.size() || length > bytes.size() - offset) {
      malformed("{} bytes at offset {} lie past the end of the file, which has {} bytes", length, offset,
                bytes.size());
    }
    return bytes.subspan(offset, length);
  }
};

}  // namespace opscope
