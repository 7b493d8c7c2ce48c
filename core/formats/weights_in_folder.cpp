#include "formats/weights_in_folder.h"

#include "base/text.h"

namespace opscope {

std::vector<std::string> weightFilesIn(const Folder& folder) {
  // In the order in which Hugging Face's libraries look. A trainer's other files lie beside them.
  for (const char* name :
       {"model.safetensors", "diffusion_pytorch_model.safetensors", "adapter_model.safetensors",
        "pytorch_model.bin", "diffusion_pytorch_model.bin", "adapter_model.bin"}) {
    for (const std::string& file : {std::string(name), fmt::format("{}.index.json", name)}) {
      if (folder.has(file)) return {file};
    }
  }
  std::vector<std::string> indices;
  std::vector<std::string> files;
  for (const std::string& name : folder.files()) {
    const std::string lower = lowerCase(name);
    if (name.starts_with('.')) continue;
    if (lower.ends_with(".safetensors.index.json") || lower.ends_with(".bin.index.json"))
      indices.push_back(name);
    for (const char* extension : {".safetensors", ".pt", ".pth", ".ckpt"}) {
      if (lower.ends_with(extension)) files.push_back(name);
    }
  }
  if (!indices.empty())
    std::erase_if(files, [](const std::string& name) { return name.find("-of-") != std::string::npos; });
  files.insert(files.end(), indices.begin(), indices.end());
  return files;
}

}  // namespace opscope
