#pragma once

#include <map>

#include "model/model.h"

namespace opscope::pt2 {

// Output `output` of `node` shows part or all of the memory of that node's first input.
struct ViewStep {
  NodeId node = noId;
  int32_t output = 0;
};

// PyTorch's nodes overwrite tensors, and other tensors may be views of the same memory. A Model's values
// never change. So a node that writes gains an output for each tensor that is read after it has changed it,
// and those readers get that output. rules/views_after_write.cpp computes these from the attribute `_afterK`
// of output K:
//   which output was written, which input is the whole memory, and the count of steps from that memory to the
//   written view; then these steps, and those to the view that is read, each as node and output.
//
// Tell it of the nodes in the order in which they run, always by the values that the file names.
class Aliases {
 public:
  explicit Aliases(Graph& graph) : graph_(graph) {}

  void addSame(ValueId value, ValueId original);  // One tensor under two names.
  void addView(ValueId view, ValueId of, ViewStep step);
  // `output` of the node holds the target's new content; noId if that is not known.
  void addWrite(NodeId writer, ValueId target, int32_t output);

  // The value that holds what this one shows by now.
  ValueId current(ValueId value);

  ValueId original(ValueId value) const;
  ValueId memoryOf(ValueId value) const;  // The tensor that owns it.
  bool isWritten(ValueId value) const { return writes_.contains(memoryOf(value)); }

 private:
  struct View {
    ValueId of;
    ValueId memory;
    ViewStep step;
  };
  struct Write {
    NodeId writer;
    ValueId target;
    int32_t output;
    std::map<ValueId, ValueId> after;  // By original value.
  };

  Ints stepsTo(ValueId view, NodeId writer);
  ValueId memoryAfter(ValueId memory, size_t writeCount);
  ValueId addOutput(Write& write, ValueId memoryBefore, ValueId seen);
  int64_t addInput(NodeId writer, ValueId input, const char* name);

  Graph& graph_;
  std::map<ValueId, ValueId> originals_;
  std::map<ValueId, View> views_;
  std::map<ValueId, size_t> writesSeen_;  // How often its memory had been written when a value was made.
  std::map<ValueId, std::vector<Write>> writes_;  // By memory.
};

}  // namespace opscope::pt2
