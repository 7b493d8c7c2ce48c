#include "tensor/buffers.h"

#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace opscope {
namespace {

constexpr size_t alignment = 64;  // A cache line, and the widest vector register.
constexpr size_t hugePage = size_t{2} << 20;
constexpr size_t leastReused = 2 * hugePage;  // The C library reuses smaller ones well enough.

using Block = std::unique_ptr<void, decltype(&std::free)>;

Block allocateBlock(size_t bytes) {
  Block block(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment), std::free);
  // Touching memory for the first time is several times quicker in huge pages. This is only a hint.
  if (void* memory = block.get();
      memory != nullptr && std::align(hugePage, hugePage, memory, bytes) != nullptr)
    madvise(memory, bytes / hugePage * hugePage, MADV_HUGEPAGE);
  return block;
}

// The C library has no quick path for aligned memory, so this takes a little more and aligns it.
std::shared_ptr<void> allocateSmall(size_t bytes) {
  size_t room = bytes + alignment;
  void* const memory = std::malloc(room);
  if (memory == nullptr) return nullptr;
  void* aligned = memory;
  return {std::align(alignment, bytes, aligned, room), [memory](void* /*aligned*/) { std::free(memory); }};
}

thread_local std::shared_ptr<BufferReuse::Spares> spares;

}  // namespace

struct BufferReuse::Spares {
  std::mutex mutex;  // Any thread may drop a tensor.
  std::multimap<size_t, Block> bySize;

  Block take(size_t bytes) {
    const std::scoped_lock lock(mutex);
    if (auto found = bySize.extract(bytes)) return std::move(found.mapped());
    bySize.clear();
    return allocateBlock(bytes);
  }

  void keep(size_t bytes, Block block) {
    const std::scoped_lock lock(mutex);
    bySize.emplace(bytes, std::move(block));
  }
};

BufferReuse::BufferReuse() : previous_(std::exchange(spares, std::make_shared<Spares>())) {}

BufferReuse::~BufferReuse() { spares = std::move(previous_); }

std::shared_ptr<void> allocateBuffer(size_t bytes) {
  if (bytes < hugePage) return allocateSmall(bytes);
  if (!spares || bytes < leastReused) return allocateBlock(bytes);
  Block block = spares->take(bytes);
  if (!block) return nullptr;
  return {block.release(), [bytes, owner = std::weak_ptr(spares)](void* memory) {
            Block freed(memory, std::free);
            if (const auto alive = owner.lock()) alive->keep(bytes, std::move(freed));
          }};
}

}  // namespace opscope
