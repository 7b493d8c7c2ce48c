#include "formats/samediff/rules.h"

namespace opscope::samediff {

Value Op::indices(int index) const {
  return isFloat(input(index).dtype()) ? b.cast(input(index), DType::Int64) : input(index);
}

Dims Op::inputOrIntegers(int index) const {
  arguments.ignoreIntegers();
  return node.hasInput(index) ? b.dims(indices(index)) : toDims(arguments.integers);
}

DType Op::resultType(DType usual) const {
  if (is2018()) return isFloat(usual) ? usual : DType::Float32;
  const DType declared = node.outputInfo(0).declared.dtype;
  return declared != DType::Unknown ? declared : usual;
}

Rule positional(const OpRule& rule) {
  return [rule](Builder& b, const NodeView& node) {
    const Op op{b, node, argumentsOf(node.node())};
    Values results = rule.lower(op);
    passOnReads(op.arguments, node);
    return results;
  };
}

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      // What the inputs and outputs say too.
      "type arguments", "dataType", "fill.dtype", "unstack.num", "applyGamma", "applyBeta", "is_static_reps",
      "create_list.height",
      // ND4J's kernel takes these from the integers.
      "transposeX", "transposeY", "transposeZ",
      // How to run it, and the name of a loop.
      "inPlace", "lock", "checkIndices", "expandable", "text arguments"};
  return isAmong(node, attribute, names);
}

}  // namespace opscope::samediff
