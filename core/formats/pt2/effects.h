#pragma once

#include "formats/pt2/aliases.h"
#include "formats/pt2/tensor_meta.h"

// Which tensors a node overwrites, and which of its results are views of its inputs.
namespace opscope::pt2 {

// What a body does to the tensors that it is given, for the node that calls it.
struct BodyEffects {
  struct Link {
    size_t input;
    size_t output;
  };

  std::vector<Link> writes;  // The output is the input's last state.
  std::vector<Link> same;    // The output is that input.
  std::vector<Link> views;   // The output is some view of that input.
};

// Finds them in a body whose `outputs` are still those that the file names, and brings these up to date. The
// last state of each input that it writes becomes an output.
BodyEffects finishBody(Graph& body, Aliases& aliases);

struct NodeEffects {
  Graph& graph;
  Aliases& aliases;
  NodeId id;
  std::vector<ValueId> operands;  // Its inputs as the file names them.
  std::function<MemoryLayout(ValueId)> layoutOf;

  // `isUsed`: whether anything reads one of its results.
  void addOfOperator(bool isUsed) const;
  void addOfCall(const BodyEffects& body) const;
  void addOfControlFlow(const BodyEffects& body, size_t bodyInputs) const;
};

}  // namespace opscope::pt2
