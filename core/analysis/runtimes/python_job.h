#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "base/task.h"
#include "base/temporary_folder.h"
#include "runner/runtime_choice.h"
#include "tensor/weight.h"

// The one place that starts Python. It runs resources/bridge.py, which describes the exchange.
namespace opscope {

struct PythonAnswer {
  std::map<size_t, Weight> results;  // By position. What is no tensor is left out.
  std::string about;                 // The package's version.
};

// A private folder, and the process that works in it. Not even Ctrl+C leaves either behind.
class PythonJob {
 public:
  PythonJob();
  PythonJob(const PythonJob&) = delete;
  PythonJob& operator=(const PythonJob&) = delete;
  ~PythonJob();

  std::string pathOf(std::string_view name) const { return folder_->pathOf(name); }
  // Once. Throws if the job fails, crashes or takes too long. The results outlast the folder.
  PythonAnswer run(const nlohmann::json& job, const std::vector<Tensor>& inputs, const PythonChoice& python,
                   const Task& task);

 private:
  void start(std::string program);
  int wait(double seconds, const Task& task);
  std::string lastWords() const;

  std::unique_ptr<TemporaryFolder> folder_ = std::make_unique<TemporaryFolder>();
  int process_ = 0;
};

}  // namespace opscope
