#include "core/cuda/support/host_twin.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "engine/cpu/cpu_device.h"
#include "engine/cuda/kernels/kernel_list.h"

namespace opscope::test {
namespace {

using namespace cuda;

constexpr size_t guardBytes = 1024;  // A multiple of the GPU's alignment.
constexpr int guard = 0xfe;          // Like the poison, a number that no result hides.
constexpr int poison = 0xff;

void require(bool condition, const char* complaint) {
  if (!condition) throw std::logic_error(complaint);
}

std::byte* allocateGuarded(size_t bytes) {
  auto* memory =
      static_cast<std::byte*>(std::aligned_alloc(guardBytes, (bytes / guardBytes + 3) * guardBytes));
  require(memory != nullptr, "the host is out of memory");
  std::memset(memory, guard, guardBytes);
  std::memset(memory + guardBytes + bytes, guard, guardBytes);
  return memory + guardBytes;
}

// Gives whether the guards were whole.
bool releaseGuarded(std::byte* memory, size_t bytes) {
  const auto isWhole = [](const std::byte* first) {
    return std::count(first, first + guardBytes, std::byte{guard}) == guardBytes;
  };
  const bool whole = isWhole(memory - guardBytes) && isWhole(memory + bytes);
  std::free(memory - guardBytes);
  return whole;
}

template <class... Members>
void runBlock(KernelList<Members...>, size_t kernel, const void* arguments, const Block& block) {
  using Entry = void (*)(const void*, const Block&);
  static constexpr std::array<Entry, sizeof...(Members)> entries{
      [](const void* erased, const Block& own) { static_cast<const Members*>(erased)->run(own); }...};
  entries.at(kernel)(arguments, block);
}

}  // namespace

void* HostTwin::allocate(size_t bytes) {
  const std::lock_guard lock(stream_);
  if (static_cast<int64_t>(bytes) > availableBytes()) return nullptr;
  std::byte* memory = allocateGuarded(bytes);
  if (options_.onlyLastBlocks == 0) std::memset(memory, poison, bytes);
  buffers_[memory] = bytes;
  usedBytes += static_cast<int64_t>(bytes);
  return memory;
}

void HostTwin::release(void* memory) noexcept {
  const std::lock_guard lock(stream_);
  const size_t bytes = buffers_.extract(static_cast<std::byte*>(memory)).mapped();
  usedBytes -= static_cast<int64_t>(bytes);
  if (!releaseGuarded(static_cast<std::byte*>(memory), bytes)) ++brokenGuards;
}

void HostTwin::requireBuffer(const void* address, size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(address);
  const auto after = buffers_.upper_bound(first);
  require(after != buffers_.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second,
          "the range is not within one buffer of the GPU");
}

void HostTwin::upload(void* target, const void* host, size_t bytes) {
  const std::lock_guard lock(stream_);
  requireBuffer(target, bytes);
  std::memcpy(target, host, bytes);
}

void HostTwin::download(void* host, const void* source, size_t bytes) {
  const std::lock_guard lock(stream_);
  requireBuffer(source, bytes);
  std::memcpy(host, source, bytes);
  downloadedBytes += static_cast<int64_t>(bytes);
}

void HostTwin::fill(void* target, uint8_t byte, size_t bytes) {
  const std::lock_guard lock(stream_);
  requireBuffer(target, bytes);
  std::memset(target, byte, bytes);
}

void HostTwin::copy(void* target, const void* source, size_t bytes) {
  const std::lock_guard lock(stream_);
  requireBuffer(source, bytes);
  upload(target, source, bytes);
}

void HostTwin::launch(size_t kernel, const Grid& grid, const void* arguments) {
  const std::lock_guard lock(stream_);
  require(grid.blocks > 0 && grid.blocks <= INT32_MAX && grid.sharedBytes <= mostSharedBytes,
          "the grid is invalid");
  launched.insert(kernel);
  const auto finishWith = [&](std::byte* memory) {
    brokenGuards += releaseGuarded(memory, grid.sharedBytes) ? 0 : 1;
  };
  const std::unique_ptr<std::byte, decltype(finishWith)> shared(allocateGuarded(grid.sharedBytes),
                                                                finishWith);
  const int64_t count =
      options_.onlyLastBlocks > 0 ? std::min(grid.blocks, options_.onlyLastBlocks) : grid.blocks;
  for (int64_t i = 0; i < count; ++i) {
    std::memset(shared.get(), poison, grid.sharedBytes);
    const int64_t index = options_.backwards ? grid.blocks - 1 - i : grid.blocks - count + i;
    runBlock(Kernels{}, kernel, arguments, {index, shared.get(), options_.backwards});
  }
}

// Written from the definition of BLAS's gemm, with its rules for the leading dimensions.
template <class T>
void HostTwin::multiplyAsBlas(const Gemm<T>& product) const {
  const std::lock_guard lock(stream_);
  const auto& [a, b, c, m, n, k, batches] = product;
  const auto requireMatrices = [&](const auto& matrices, int64_t rows, int64_t columns) {
    if (matrices.transposed) std::swap(rows, columns);
    require(matrices.leading >= rows, "a leading dimension is less than the number of rows");
    requireBuffer(
        matrices.data,
        ((product.batches - 1) * matrices.batchStride + (columns - 1) * matrices.leading + rows) * sizeof(T));
  };
  requireMatrices(a, m, k);
  requireMatrices(b, k, n);
  requireMatrices(c, m, n);
  for (int64_t batch = 0; batch < batches; ++batch) {
    for (int64_t j = 0; j < n; ++j) {
      T* column = c.data + batch * c.batchStride + j * c.leading;
      std::fill_n(column, m, T{0});
      for (int64_t l = 0; l < k; ++l) {
        const T factor =
            b.data[batch * b.batchStride + (b.transposed ? l * b.leading + j : j * b.leading + l)];
        const T* from = a.data + batch * a.batchStride + (a.transposed ? l : l * a.leading);
        const int64_t step = a.transposed ? a.leading : 1;
        for (int64_t i = 0; i < m; ++i) column[i] += from[i * step] * factor;
      }
    }
  }
}

void HostTwin::multiply(const Gemm<float>& product) { multiplyAsBlas(product); }
void HostTwin::multiply(const Gemm<double>& product) { multiplyAsBlas(product); }

std::vector<double> HostTwin::time(const std::function<void(const std::function<void()>&)>& work) {
  return cpu::device()->time(work);
}

}  // namespace opscope::test
