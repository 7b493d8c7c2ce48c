#pragma once

#include "analysis/repair/trial_runs.h"
#include "formats/revision/revision.h"

// Which nodes of a float32 ONNX model need that type, and the model with all others in float16.
namespace opscope {

class HalfRegions {
 public:
  // Clamps the masks, and measures every tensor's range on the samples.
  HalfRegions(const ModelPtr& model, const TrialRuns& runs, const Task& task);

  // Inputs and outputs stay in float32, and so do the nodes in `kept`. It has been settled.
  Revision convert(const std::set<NodeId>& kept) const;
  bool computesFloats(NodeId id) const;

  std::set<NodeId> needed;  // Nodes of the original.
  int masks = 0;

 private:
  struct Range {
    DType dtype = DType::Unknown;
    double lowest = 0;
    double highest = 0;
    bool vanishes = false;  // A weight that float16 would spoil.
  };

  void clampMasks();
  void measure(const TrialRuns& runs, const Task& task);
  void findOverflows();
  void findSumsOfSquares();
  void findExactArithmetic();
  bool isFloat32(ValueId value) const { return value != noId && ranges_[value].dtype == DType::Float32; }
  bool takesHalves(const Node& node) const;

  Revision clamped_;
  std::vector<Range> ranges_;  // By value.
  std::set<ValueId> masks_;
};

}  // namespace opscope
