#include <span>

#include "formats/pt2/rules/rules.h"

// A view's own rule, given the positions of a tensor's elements, tells which of them the view shows.
namespace opscope::pt2 {
namespace {

// A node that made a view, on another tensor. Its other inputs are among those of the node that writes.
class RetakenView : public NodeView {
 public:
  RetakenView(const NodeView& writer, NodeId id, Value viewed) : writer_(writer), id_(id), viewed_(viewed) {}

  const Model& model() const override { return writer_.model(); }
  const Graph& graph() const override { return writer_.graph(); }
  const Node& node() const override { return graph().nodes.at(id_); }
  Value read(Value raw) const override { return writer_.read(raw); }
  Values call(GraphId graph, const Values& arguments) const override {
    return writer_.call(graph, arguments);
  }
  void assign(Value handle, Value value) const override { writer_.assign(handle, value); }
  bool isVariable(Value raw) const override { return writer_.isVariable(raw); }
  bool isInitialized(Value handle) const override { return writer_.isInitialized(handle); }
  uint64_t seed() const override { return writer_.seed(); }
  int64_t repetition() const override { return writer_.repetition(); }
  void note(const std::string& text) const override { writer_.note(text); }

 private:
  Value valueOfInput(int index) const override {
    if (index == 0) return viewed_;
    const std::vector<ValueId>& held = writer_.node().inputs;
    return writer_.rawInput(static_cast<int>(std::ranges::find(held, node().inputs[index]) - held.begin()));
  }

  const NodeView& writer_;
  NodeId id_;
  Value viewed_;
};

Value takeSteps(Builder& b, const NodeView& writer, Value x, std::span<const int64_t> steps) {
  for (size_t i = 0; i + 1 < steps.size(); i += 2) {
    const RetakenView view(writer, static_cast<NodeId>(steps[i]), x);
    const auto output = static_cast<int>(steps[i + 1]);
    const Rule* rule = plainRules().find(view.node().domain, view.op());
    if (rule == nullptr || output == noId ||
        view.inputInfo(0).declared.dtype != view.outputInfo(output).declared.dtype) {
      unsupported("it writes memory that is also seen through {}, which opscope cannot follow",
                  describeNode(view.graph(), static_cast<NodeId>(steps[i])));
    }
    x = (*rule)(b, view).at(output);
  }
  return x;
}

}  // namespace

Value positionsIn(Value x) {
  return x.builder().reshape(x.builder().iota(DType::Int64, x.size()), x.shape());
}

Value replacedAt(Value x, Value positions, Value values) {
  Builder& b = x.builder();
  const Value flat = b.scatterElements(b.reshape(x, {x.size()}), b.reshape(positions, {positions.size()}),
                                       b.reshape(values, {positions.size()}), 0, ScatterKind::Replace);
  return b.reshape(flat, x.shape());
}

Value viewAfterWrite(Builder& b, const NodeView& node, const Values& results, size_t output) {
  const Ints recipe = node.ints(fmt::format("_after{}", output));
  const auto steps = std::span(recipe).subspan(std::min<size_t>(3, recipe.size()));
  if (recipe.size() < 3 || recipe[2] < 0 || recipe[2] > std::ssize(steps) / 2)
    malformed("its views are damaged");
  const auto toWritten = steps.first(2 * recipe[2]);
  Value memory = node.read(results.at(recipe[0]));
  if (!toWritten.empty()) {
    const Value before = node.input(static_cast<int>(recipe[1]));
    memory = replacedAt(before, takeSteps(b, node, positionsIn(before), toWritten), memory);
  }
  return takeSteps(b, node, memory, steps.subspan(toWritten.size()));
}

}  // namespace opscope::pt2
