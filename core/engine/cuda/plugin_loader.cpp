#include <dlfcn.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "engine/cuda/cuda_device.h"
#include "engine/cuda/gpu.h"

namespace opscope::cuda {

// The wheel has no plugin of its own, and takes that of a package or of `cmake --install`.
std::shared_ptr<Gpu> openGpu() {
  const std::string own = installedPath("lib/opscope/cuda.so");
  const char* home = std::getenv("HOME");
  for (const std::string& path :
       {own, std::string(home != nullptr ? home : "") + "/.local/lib/opscope/cuda.so",
        std::string("/usr/local/lib/opscope/cuda.so"), std::string("/usr/lib/opscope/cuda.so")}) {
    if (access(path.c_str(), F_OK) == 0) return openGpu(path);
  }
  return openGpu(own);
}

std::shared_ptr<Gpu> openGpu(const std::string& pluginPath) {
  if (access(pluginPath.c_str(), F_OK) != 0) {
    unsupported(
        "the CUDA plugin {} is missing; install the package opscope-cuda, or build with the CUDA Toolkit, 12 "
        "or later",
        pluginPath);
  }
  // It is never closed: buffers, and the CUDA runtime's own threads, may outlive any owner.
  void* plugin = dlopen(pluginPath.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) unsupported("the CUDA plugin cannot be loaded: {}", dlerror());
  auto* version = reinterpret_cast<PluginVersion*>(dlsym(plugin, "opscopeCudaVersion"));
  auto* open = reinterpret_cast<PluginOpen*>(dlsym(plugin, "opscopeCudaOpen"));
  if (version == nullptr || open == nullptr) unsupported("{} is not opscope's CUDA plugin", pluginPath);
  if (std::string_view(version()) != OPSCOPE_CUDA_VERSION) {
    unsupported("the CUDA plugin {} has the version {}, but this program needs {}", pluginPath, version(),
                OPSCOPE_CUDA_VERSION);
  }
  return std::shared_ptr<Gpu>(open());
}

}  // namespace opscope::cuda
