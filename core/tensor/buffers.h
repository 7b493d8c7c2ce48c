#pragma once

#include <memory>

namespace opscope {

// Memory for a tensor's elements, aligned for any vector instruction. Null if there is none left.
std::shared_ptr<void> allocateBuffer(size_t bytes);

// While one lives, a large buffer that its thread has allocated and freed serves the next request of that
// size. The system would clear it first, which takes as long as an elementwise op. A request of another size
// frees what is kept, so the peak does not grow.
class BufferReuse {
 public:
  BufferReuse();
  BufferReuse(const BufferReuse&) = delete;
  BufferReuse& operator=(const BufferReuse&) = delete;
  ~BufferReuse();

  struct Spares;

 private:
  std::shared_ptr<Spares> previous_;
};

}  // namespace opscope
