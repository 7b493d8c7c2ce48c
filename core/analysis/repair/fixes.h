#pragma once

#include "analysis/repair/ranking.h"

// Writes an ONNX model that is as narrow as it can be while its outputs stay within a bound.
namespace opscope {

struct FixRequest {
  ModelPtr source;                  // In float32.
  ModelPtr quantized;               // Null to make a float16 model.
  std::vector<RunOptions> samples;  // For the source.
  std::optional<double> maxError;
  std::string path;
};

struct Fix {
  std::vector<std::string> kept;  // The source's nodes that are in float32.
  double bound = 0;
  double errorBefore = 0;   // Of the quantized model, or of one that is all float16.
  double error = 0;         // Of the file that was written, as it runs.
  int64_t bytesBefore = 0;  // Of the quantized model, or else the source.
  int64_t bytes = 0;
  double narrowShare = 0;  // Of the weights' elements.
  int masks = 0;           // That were clamped.
  std::vector<std::string> files;
  std::vector<std::string> notes;
};

Fix fixToFloat16(const FixRequest& request, const Task& task = Task::none());
Fix fixQuantized(const FixRequest& request, const Task& task = Task::none());

class Revision;
class TrialRuns;

// For both of them.
Ranking rankOver(const TrialRuns& runs, const ModelPtr& a, const ModelPtr& b, const Task& task);
// Writes it, then opens and runs what it wrote.
void finishFix(const Revision& revision, const FixRequest& request, const TrialRuns& runs,
               Precision precision, Fix& fix, const Task& task);

}  // namespace opscope
