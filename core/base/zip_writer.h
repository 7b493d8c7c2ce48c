#pragma once

#include <set>

#include "base/mapped_file.h"
#include "base/output_file.h"

namespace opscope {

// Writes a ZIP archive an entry at a time, without compression. libzip would hold all of it in memory, or
// else write under a temporary name that an interruption leaves behind.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& file) : file_(file) {}

  bool empty() const { return names_.empty(); }
  // The entry holds the parts in a row. Throws on a name that is taken or too long.
  void add(const std::string& name, std::initializer_list<Bytes> parts);
  void finish(std::string_view comment);

 private:
  void write(std::string_view bytes);

  OutputFile& file_;
  uint64_t offset_ = 0;
  std::string directory_;
  std::set<std::string> names_;
};

}  // namespace opscope
