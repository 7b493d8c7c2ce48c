#include "formats/foreign_files.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/zip_archive.h"

namespace opscope {
namespace {

constexpr std::string_view fromPyTorch = "export the model with torch.export or torch.onnx.export";
constexpr std::string_view fromSource = "open the model that it was converted from";

[[noreturn]] void refuse(std::string_view kind, std::string_view advice) {
  unsupported("it is {}, which opscope does not read; {}", kind, advice);
}

// An archive lists its files' names at its end.
[[noreturn]] void refuseArchive(std::string_view content) {
  const std::string_view end = content.substr(content.size() - std::min<size_t>(content.size(), 1 << 20));
  const auto lists = [&](std::string_view name) { return end.find(name) != std::string_view::npos; };
  if (lists("/constants.pkl")) refuse("a TorchScript archive", fromPyTorch);
  if (lists("archive_format")) malformed("it is a .pt2 archive that is damaged or cut short");
  if (lists("/.data/extern_modules")) refuse("an archive from torch.package", fromPyTorch);
  if (lists("/data.pkl"))
    malformed("it holds what torch.save wrote, but is damaged or was packed again in another folder");
  if (lists("model.weights.h5")) malformed("it is a Keras archive that is damaged or cut short");
  if (lists(".npy")) malformed("it is an .npz archive of tensors, not a model");
  malformed("it is a ZIP archive; unpack it first");
}

bool isPickle(const MappedFile& file) {
  const std::string_view content = asText(file.bytes());
  return content.size() > 2 && content[0] == '\x80' && content[1] >= 2 && content[1] <= 5 &&
         content.back() == '.';
}

[[noreturn]] void refuseTar(const MappedFile& file) {
  if (asText(file.bytes()).substr(0, 2048).find("sys_info") != std::string_view::npos)
    refuse("in the tar form of the first PyTorch", "load it with PyTorch, and save it again");
  malformed("it is a tar archive; unpack it first");
}

void refuseText(const MappedFile& file) {
  std::string_view text = withoutByteOrderMark(asText(file.bytes()).substr(0, 4096));
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string start = lowerCase(text.substr(0, 256));
  if (text.empty() && file.size() <= 4096) malformed("the file is empty");
  refuseLfsPointer(file);
  if (start.starts_with("<!doctype html") || start.starts_with("<html") || start.starts_with("<head"))
    malformed("it is an HTML page, not a model; download the raw file instead");
  if (start.starts_with('<') && start.find("<net ") != std::string::npos)
    refuse("an OpenVINO model", fromSource);
  if (start.starts_with("7767517")) refuse("an ncnn model", fromSource);
  if (file.hasBytesAt(0, "\xff\xfe") || file.hasBytesAt(0, "\xfe\xff"))
    malformed("it is UTF-16 text; save it as UTF-8");
}

}  // namespace

void refuseByContent(const MappedFile& file) {
  refuseText(file);
  if (isZipArchive(file)) refuseArchive(asText(file.bytes()));
  if (file.hasBytesAt(0, "\x1f\x8b\x08")) malformed("it is compressed with gzip; unpack it first");
  if (file.hasBytesAt(0, "\x93NUMPY")) malformed("it is a .npy tensor, not a model");
  if (file.hasBytesAt(0, "\x89HDF")) malformed("it is an HDF5 file that is damaged or cut short");
  if (file.hasBytesAt(0, "ftrt")) refuse("a TensorRT engine", fromSource);
  if (file.hasBytesAt(0, "\xdd\x85\x76")) refuse("an ncnn model", fromSource);
  if (isPickle(file))
    refuse("a Python pickle that torch.save did not write", "save its tensors with torch.save");
  if (file.hasBytesAt(257, "ustar")) refuseTar(file);
  if (file.hasBytesAt(4, "ET12")) refuse("an ExecuTorch program", fromPyTorch);
}

void refuseByName(const std::string& path) {
  static const std::map<std::string, std::string_view> kinds = {
      {".mlmodel", "a Core ML model"},           {".mlpackage", "a Core ML package"},
      {".mlmodelc", "a compiled Core ML model"}, {".caffemodel", "a Caffe model"},
      {".pdmodel", "a PaddlePaddle model"},      {".mnn", "an MNN model"},
      {".pte", "an ExecuTorch program"},         {".rknn", "an RKNN model"},
      {".dlc", "a Qualcomm container"}};
  const auto found = kinds.find(lowerExtension(path.substr(0, path.find_last_not_of('/') + 1)));
  if (found != kinds.end()) refuse(found->second, fromSource);
}

}  // namespace opscope
