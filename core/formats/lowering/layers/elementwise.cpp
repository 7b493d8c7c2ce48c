#include "formats/lowering/layers/elementwise.h"

#include "formats/lowering/arrays/channel_order.h"

namespace opscope {

Value combineAll(BinaryKind kind, const Values& operands) {
  if (operands.empty()) malformed("it has no inputs");
  Value result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) result = result.builder().binary(kind, result, operands[i]);
  return result;
}

Value squaredDifference(Value x, Value y) {
  const Value difference = x - y;
  return difference * difference;
}

Value selectRows(Value condition, Value ifTrue, Value ifFalse) {
  const bool byRow = condition.rank() == 1 && ifTrue.rank() > 1;
  return condition.builder().select(byRow ? alongAxis(condition, ifTrue, 0) : condition, ifTrue, ifFalse);
}

}  // namespace opscope
