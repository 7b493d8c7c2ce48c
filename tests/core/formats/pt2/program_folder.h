#pragma once

#include <fmt/core.h>

#include "base/text.h"
#include "formats/formats.h"
#include "support/seeds.h"
#include "support/testing.h"

// Writes a small exported program as the folder that a .pt2 unpacks to.
namespace opscope::test {

class ProgramFolder {
 public:
  // Sizes are numbers, or letters for the dynamic ones, which were 4 at the export.
  using Sizes = std::vector<std::string>;

  static std::string tensor(const std::string& name) {
    return fmt::format(R"({{"as_tensor": {{"name": "{}"}}}})", name);
  }

  void input(const std::string& name, const Sizes& sizes) {
    declare(name, sizes);
    inputs_.push_back(tensor(name));
    inputSpecs_.emplace_back(R"({"user_input": {}})");
  }

  void parameter(const std::string& name, const Sizes& sizes, const Ints& strides, const Tensor& storage) {
    declare("p_" + name, sizes);
    inputs_.push_back(tensor("p_" + name));
    inputSpecs_.push_back(fmt::format(R"({{"parameter": {{"parameter_name": "fc.{}"}}}})", name));
    stored_.push_back(
        fmt::format(R"("fc.{0}": {{"path_name": "{0}", "tensor_meta": {1}}})", name, meta(sizes, strides)));
    folder.write("data/weights/" + name, std::string(asText(storage.bytes())));
  }

  // The result has the node's name, and is an output.
  void node(const std::string& name, const std::string& target, const Sizes& sizes,
            const std::vector<std::pair<std::string, std::string>>& arguments,
            const std::string& metadata = "") {
    std::vector<std::string> inputs;
    inputs.reserve(arguments.size());
    for (const auto& [key, value] : arguments)
      inputs.push_back(fmt::format(R"({{"name": "{}", "arg": {}}})", key, value));
    declare(name, sizes);
    nodes_.push_back(
        fmt::format(R"({{"target": "torch.ops.{}", "inputs": [{}], "outputs": [{}], "metadata": {{{}}}}})",
                    target, joined(inputs, ","), tensor(name), metadata));
    outputs_.push_back(tensor(name));
  }

  std::string program() const {
    const std::vector<std::string> outputSpecs(outputs_.size(), R"({"user_output": {}})");
    return fmt::format(
        R"({{"graph_module": {{"graph": {{"inputs": [{}], "outputs": [{}], "nodes": [{}], "tensor_values": {{{}}},
        "sym_int_values": {{}}}}, "signature": {{"input_specs": [{}], "output_specs": [{}]}}}},
        "range_constraints": {{{}}}, "guards_code": [{}], "schema_version": {{"major": {}, "minor": 0}}}})",
        joined(inputs_, ","), joined(outputs_, ","), joined(nodes_, ","), joined(declared_, ","),
        joined(inputSpecs_, ","), joined(outputSpecs, ","), ranges, guards, major);
  }

  ModelPtr open() const { return open(program()); }
  ModelPtr open(const std::string& program) const {
    keepAsSeed(program);
    folder.write("archive_format", "pt2");
    folder.write("models/model.json", program);
    folder.write("data/weights/model_weights_config.json", R"({"config": {)" + joined(stored_, ",") + "}}");
    return openModel(folder.path());
  }

  ScratchFolder folder;
  std::string ranges;
  std::string guards;
  int major = 8;

 private:
  static std::string size(const std::string& text) {
    if (std::isalpha(text[0]) == 0) return fmt::format(R"({{"as_int": {}}})", text);
    return fmt::format(
        R"json({{"as_expr": {{"expr_str": "Symbol('{}', positive=True)", "hint": {{"as_int": 4}}}}}})json",
        text);
  }

  // Dense, unless there are strides.
  static std::string meta(const Sizes& sizes, const Ints& strides = {}) {
    std::vector<std::string> axes(sizes.size());
    std::vector<std::string> steps(sizes.size());
    int64_t dense = 1;
    for (size_t i = sizes.size(); i-- > 0;) {
      axes[i] = size(sizes[i]);
      steps[i] = size(std::to_string(strides.empty() ? dense : strides[i]));
      dense *= std::isalpha(sizes[i][0]) == 0 ? std::stoll(sizes[i]) : 4;
    }
    return fmt::format(R"({{"dtype": 7, "sizes": [{}], "strides": [{}], "storage_offset": {}}})",
                       joined(axes, ","), joined(steps, ","), size("0"));
  }

  void declare(const std::string& name, const Sizes& sizes) {
    declared_.push_back(fmt::format(R"("{}": {})", name, meta(sizes)));
  }

  std::vector<std::string> inputs_, outputs_, nodes_, declared_, inputSpecs_, stored_;
};

}  // namespace opscope::test
