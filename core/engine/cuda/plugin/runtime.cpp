#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>

#include "base/error.h"
#include "engine/cuda/gpu.h"
#include "engine/cuda/plugin/entries.h"

// The only code that calls the CUDA runtime and cuBLAS, and so the only code that the host twin cannot test.
namespace opscope::cuda {
namespace {

void check(cudaError_t status, const std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next call would report it again.
  throw Error(status == cudaErrorMemoryAllocation ? ErrorKind::Limit : ErrorKind::System,
              "CUDA could not " + std::string(action) + ": " + cudaGetErrorString(status));
}

void check(cublasStatus_t status, const std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::Limit : ErrorKind::System,
              "cuBLAS could not " + std::string(action) + ": " + cublasGetStatusString(status));
}

template <auto destroy>
struct Destroy {
  void operator()(auto* handle) const { destroy(handle); }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

std::string versionText(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// Describes the first GPU, or throws, saying what is missing.
std::string findGpu() {
  int driver = 0, count = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) throw Error(ErrorKind::Unsupported, "no NVIDIA driver is installed");
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error(ErrorKind::System, "the NVIDIA driver is for CUDA " + versionText(driver) +
                                       ", but this build needs " + versionText(CUDART_VERSION));
  }
  if (status == cudaErrorNoDevice) throw Error(ErrorKind::Unsupported, "the NVIDIA driver finds no GPU");
  check(status, "find a GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "describe the GPU");
  std::string text = std::string(properties.name) + " (sm_" +
                     std::to_string(properties.major * 10 + properties.minor) + ", " +
                     std::to_string(properties.totalGlobalMem >> 20) + " MiB, driver for CUDA " +
                     versionText(driver) + ")";
  cudaFuncAttributes attributes{};
  if (const cudaError_t loading = cudaFuncGetAttributes(&attributes, kernelEntry(0));
      loading != cudaSuccess) {
    cudaGetLastError();
    throw Error(ErrorKind::System, "the kernels, built for " OPSCOPE_CUDA_ARCHITECTURES ", do not load on " +
                                       text + ": " + cudaGetErrorString(loading) +
                                       "; build opscope with -DOPSCOPE_CUDA_ARCHITECTURES=" +
                                       std::to_string(properties.major * 10 + properties.minor));
  }
  return text;
}

class RuntimeGpu : public Gpu {
 public:
  RuntimeGpu() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);

    makePool();

    cublasHandle_t blas = nullptr;
    check(cublasCreate(&blas), "start");
    blas_.reset(blas);
    check(cublasSetStream(blas, stream), "take the stream");
    check(cublasSetMathMode(blas, CUBLAS_PEDANTIC_MATH), "turn off TF32");
  }

  ~RuntimeGpu() override { cudaStreamSynchronize(stream()); }

  std::string description() const override { return description_; }

  int64_t availableBytes() const override {
    size_t free = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    check(cudaMemGetInfo(&free, &total), "ask for the free memory");
    if (!pool_) return static_cast<int64_t>(free);
    check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &reserved), "ask the pool");
    check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrUsedMemCurrent, &used), "ask the pool");
    return static_cast<int64_t>(free + reserved - used);
  }

  void* allocate(size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status =
        pool_ ? cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream()) : cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocate memory");
    return memory;
  }

  void release(void* memory) noexcept override {
    if (pool_) return void(cudaFreeAsync(memory, stream()));
    cudaStreamSynchronize(stream());
    cudaFree(memory);
  }

  void upload(void* target, const void* host, size_t bytes) override {
    check(cudaMemcpyAsync(target, host, bytes, cudaMemcpyHostToDevice, stream()), "copy to the GPU");
    finish();
  }

  void download(void* host, const void* source, size_t bytes) override {
    check(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream()), "copy from the GPU");
    finish();
  }

  void fill(void* target, uint8_t byte, size_t bytes) override {
    check(cudaMemsetAsync(target, byte, bytes, stream()), "fill memory");
  }

  void copy(void* target, const void* source, size_t bytes) override {
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, stream()), "copy memory");
  }

  void launch(size_t kernel, const Grid& grid, const void* arguments) override {
    void* parameter = const_cast<void*>(arguments);
    check(cudaLaunchKernel(kernelEntry(kernel), dim3(static_cast<unsigned>(grid.blocks)),
                           dim3(threadsPerBlock), &parameter, grid.sharedBytes, stream()),
          "launch a kernel");
  }

  void multiply(const Gemm<float>& product) override { multiplyWith(cublasSgemmStridedBatched_64, product); }
  void multiply(const Gemm<double>& product) override { multiplyWith(cublasDgemmStridedBatched_64, product); }

  void finish() override { check(cudaStreamSynchronize(stream()), "finish its work"); }

  std::vector<double> time(const std::function<void(const std::function<void()>&)>& work) override {
    size_t recorded = 0;
    const auto mark = [&] {
      if (recorded == events_.size()) {
        cudaEvent_t event = nullptr;
        check(cudaEventCreate(&event), "create an event");
        events_.emplace_back(event);
      }
      check(cudaEventRecord(events_[recorded++].get(), stream()), "record an event");
    };
    mark();
    work(mark);
    finish();
    std::vector<double> seconds;
    for (size_t i = 1; i < recorded; ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events_[i - 1].get(), events_[i].get()), "read an event");
      seconds.push_back(milliseconds * 1e-3);
    }
    return seconds;
  }

 private:
  // A virtual GPU may have none. Its memory then comes straight from the driver, and freeing waits for the
  // kernels.
  void makePool() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool = nullptr;
    if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) return void(cudaGetLastError());
    pool_.reset(pool);
    uint64_t keepAll = UINT64_MAX;  // Else each wait for the stream hands the free memory back to the driver.
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keepAll), "set up the memory pool");
  }

  cudaStream_t stream() const { return stream_.get(); }

  template <class Function, class T>
  void multiplyWith(Function gemm, const Gemm<T>& product) {
    const auto& [a, b, c, m, n, k, batches] = product;
    const T one = 1, zero = 0;
    check(gemm(blas_.get(), a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
               b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k, &one, a.data, a.leading, a.batchStride,
               b.data, b.leading, b.batchStride, &zero, c.data, c.leading, c.batchStride, batches),
          "multiply matrices");
  }

  std::string description_ = findGpu();
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  std::vector<Owned<cudaEvent_t, cudaEventDestroy>> events_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* opscopeCudaVersion() { return OPSCOPE_CUDA_VERSION; }
extern "C" [[gnu::visibility("default")]] Gpu* opscopeCudaOpen() { return new RuntimeGpu; }

}  // namespace opscope::cuda
