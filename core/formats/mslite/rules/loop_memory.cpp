#include "formats/mslite/rules/loop_memory.h"

#include "formats/lowering/runtime_notes.h"
#include "formats/mslite/rules/operands.h"

namespace opscope::mslite {
namespace {

// A rule sees nothing of the call that it runs in. Nested loops share the outermost one's.
thread_local LoopMemory* current = nullptr;

std::vector<Shape> shapesOf(const Values& values) {
  std::vector<Shape> shapes;
  for (const Value value : values)
    shapes.push_back(value && value.object() == nullptr ? value.type().shape : Shape());
  return shapes;
}

}  // namespace

LoopMemory::LoopMemory() {
  if (current == nullptr) current = this;
}

LoopMemory::~LoopMemory() {
  if (current == this) current = nullptr;
}

void LoopMemory::enter(const Graph& graph, const Values& arguments) {
  Visit& visit = current->visits_[&graph];
  if (Shapes shapes = shapesOf(arguments); shapes != visit.arguments) visit = {std::move(shapes), {}};
}

void LoopMemory::check(const NodeView& node, const Values& results) {
  if (current == nullptr) return;
  Settled now{shapesOf(node.rawInputs()), shapesOf(results)};
  if (node.op() == "StridedSlice" || node.op() == "SliceFusion") {
    for (int i = 1; i < node.inputCount(); ++i) now.results.emplace_back(dimsInput(node, i));
  }
  const Settled& first = current->visits_[&node.graph()].nodes.try_emplace(&node.node(), now).first->second;
  // Where its inputs' shapes have moved too, an earlier node has the note.
  if (first.inputs == now.inputs && first.results != now.results)
    noteDoubt(node, "in a loop it keeps the sizes and bounds of the first iteration");
}

}  // namespace opscope::mslite
