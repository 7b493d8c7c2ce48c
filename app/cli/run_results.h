#pragma once

#include <nlohmann/json.hpp>

#include "cli/top_values.h"
#include "runner/names.h"
#include "runner/session.h"
#include "tensor/npz_writer.h"

namespace opscope::cli {

// What `run` prints and saves. It keeps no tensor that it has been shown.
class RunResults {
 public:
  explicit RunResults(const Arguments& arguments) : arguments_(arguments), top_(arguments) {}

  // Once a sample's inputs have been read, and before the wait for its run. The name is empty for a lone one.
  void beginSample(const std::string& name);
  // Of many tensors, those without a value are listed as such, and are not saved.
  void add(const Model& model, const NamedTensor& named, const DeviceResult& result, bool isOneOfMany);
  void endSample(const Session& session);
  void finish();

 private:
  bool isNpy() const;
  void save(const std::string& name, const Tensor& tensor);

  const Arguments& arguments_;
  TopValues top_;
  std::string sample_;
  std::optional<OutputFile> file_;
  std::optional<NpzWriter> archive_;
  int64_t savedCount_ = 0;
  Json tensors_;
  Json json_;
  std::vector<std::vector<std::string>> table_ = {
      {"tensor", "type", "min", "max", "mean", "std", "nan", "inf", "zeros"}};
};

}  // namespace opscope::cli
