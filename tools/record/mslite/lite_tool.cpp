// Drives the makers' converter and runtime through their C++ interface, since their Python module can neither
// calibrate nor dump. lite.py builds it against the mindspore-lite package, and runs it in a case's folder.
//
//   lite_tool convert FRAMEWORK SOURCE FP16 [SETTINGS]   writes model.ms
//   lite_tool mindir FRAMEWORK SOURCE FP16               writes lite.mindir
//   lite_tool run [NAME FILE SHAPE]...                   writes outputs/ and dump/
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "include/api/model.h"
#include "include/registry/converter_context.h"

namespace mindspore {

// The library exports this class, but the package has no header for it.
class Converter {
 public:
  Converter(converter::FmkType, const std::vector<char>& source, const std::vector<char>& target,
            const std::vector<char>& weights);
  void SetConfigFile(const std::vector<char>&);
  void SetInputFormat(Format);
  void SetSaveType(ModelType);
  void SetWeightFp16(bool);
  Status Convert();

 private:
  std::shared_ptr<void> state_;
};

// This package shares packed weights between models, and then cannot find those that it has dequantized. In
// place of its lookup, each kernel gets memory of its own, as in the builds for devices.
namespace lite {
class PackWeightManager {
  void* GetPackData(const void*, size_t size, bool* isPacked);
  void* MallocData(size_t size);
};

void* PackWeightManager::GetPackData(const void*, size_t size, bool* isPacked) {
  *isPacked = false;
  return MallocData(size);
}
}  // namespace lite

}  // namespace mindspore

namespace {

using namespace mindspore;
using Arguments = std::vector<std::string>;
using Tensors = std::vector<MSTensor>;

void require(const Status& status, const char* step) {
  if (status.IsOk()) return;
  std::cerr << step << " failed: " << status.ToString() << std::endl;
  std::_Exit(1);
}

void convert(const Arguments& arguments, ModelType type) {
  const std::map<std::string, converter::FmkType> frameworks = {{"TF", converter::kFmkTypeTf},
                                                                {"ONNX", converter::kFmkTypeOnnx},
                                                                {"MINDIR", converter::kFmkTypeMs},
                                                                {"TFLITE", converter::kFmkTypeTflite}};
  Converter converter(frameworks.at(arguments.at(0)), StringToChar(arguments.at(1)),
                      StringToChar(type == kMindIR ? "lite" : "model"), {});
  converter.SetSaveType(type);
  converter.SetWeightFp16(arguments.at(2) == "True");
  if (arguments[0] == "ONNX" || arguments[0] == "MINDIR") converter.SetInputFormat(NCHW);
  if (arguments.size() > 3) converter.SetConfigFile(StringToChar(arguments[3]));
  require(converter.Convert(), "converting");
}

// Names the files as the makers' benchmark program does, which has no word for some types and layouts.
void dump(const std::string& folder, std::string node, const std::string& side, const Tensors& tensors) {
  static const std::map<DataType, std::string> types = {
      {DataType::kNumberTypeBool, "Bool"},      {DataType::kNumberTypeInt8, "Int8"},
      {DataType::kNumberTypeUInt8, "UInt8"},    {DataType::kNumberTypeInt16, "Int16"},
      {DataType::kNumberTypeInt32, "Int32"},    {DataType::kNumberTypeFloat16, "Float16"},
      {DataType::kNumberTypeFloat32, "Float32"}};
  static const std::map<Format, std::string> layouts = {
      {NCHW, "_NCHW"}, {NHWC, "_NHWC"}, {KHWC, "_KHWC"}, {NC4HW4, "_NC4HW4"}};
  std::replace(node.begin(), node.end(), '/', '.');
  for (size_t i = 0; i < tensors.size(); ++i) {
    MSTensor tensor = tensors[i];
    std::string name = node + "_" + side + "_" + std::to_string(i) + "_shape_";
    for (const int64_t size : tensor.Shape()) name += std::to_string(size) + "_";
    if (types.count(tensor.DataType()) > 0) name += types.at(tensor.DataType());
    if (layouts.count(tensor.format()) > 0) name += layouts.at(tensor.format());
    std::ofstream file(folder + "/" + name + ".bin", std::ios::binary);
    if (tensor.Data()) file.write(static_cast<const char*>(tensor.Data().get()), tensor.DataSize());
  }
}

std::vector<int64_t> parseShape(const std::string& text) {
  std::istringstream words(text);
  std::vector<int64_t> shape;
  for (int64_t size = 0; words >> size;) shape.push_back(size);
  return shape;
}

void feed(Model& model, const Arguments& arguments) {
  std::vector<std::string> files;
  std::vector<std::vector<int64_t>> shapes;
  bool fits = true;
  for (const MSTensor& input : model.GetInputs()) {
    const size_t at = std::find(arguments.begin(), arguments.end(), input.Name()) - arguments.begin();
    files.push_back(arguments.at(at + 1));
    shapes.push_back(parseShape(arguments.at(at + 2)));
    fits = fits && shapes.back() == input.Shape();
  }
  if (!fits) require(model.Resize(model.GetInputs(), shapes), "resizing");
  for (size_t i = 0; i < files.size(); ++i) {
    MSTensor input = model.GetInputs()[i];
    std::ifstream file(files[i], std::ios::binary);
    file.read(static_cast<char*>(input.MutableData()), input.DataSize());
    require(file && file.peek() == EOF ? kSuccess : kLiteInputTensorError, "reading an input");
  }
}

void run(const Arguments& arguments) {
  const auto context = std::make_shared<Context>();
  context->SetThreadNum(1);
  context->MutableDeviceInfo().push_back(std::make_shared<CPUDeviceInfo>());
  Model model;
  require(model.Build("model.ms", kMindIR_Lite, context), "building");
  feed(model, arguments);
  const auto before = [](const Tensors& inputs, const Tensors&, const MSCallBackParam& node) {
    dump("dump", node.node_name, "input", inputs);
    return true;
  };
  const auto after = [](const Tensors&, const Tensors& outputs, const MSCallBackParam& node) {
    dump("dump", node.node_name, "output", outputs);
    return true;
  };
  Tensors outputs;
  require(model.Predict(model.GetInputs(), &outputs, before, after), "running");
  std::ofstream names("outputs/names");
  for (const MSTensor& output : outputs) names << output.Name() << std::endl;
  dump("outputs", "model", "output", outputs);
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) return 2;
  const std::string verb = words[1];
  const Arguments arguments(words + 2, words + count);
  verb == "run" ? run(arguments) : convert(arguments, verb == "mindir" ? kMindIR : kMindIR_Lite);
  std::_Exit(0);  // The library may abort while it is unloaded.
}
