#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/einsum.h"

namespace opscope::keras {
namespace {

Values embedding(const LayerCall& call) {
  Builder& b = call.b;
  const Value table = call.weight("embeddings");
  const Value given = call.optional("input");  // A narrow float would not hold the ids.
  if (!given) malformed("it has no input");
  const Value ids = isInteger(given.dtype()) ? given : b.cast(given, DType::Int32);
  const Value rows = b.gather(table, ids, 0, 0, call.release()[0] >= 3);
  if (!call.node.flag("mask_zero")) return {rows};
  return {rows, b.compare(CompareKind::NotEqual, given, 0)};
}

// ConvNeXt's. An .h5 does not say whose class it is, so it must have that one's options.
Value layerScale(const LayerCall& call) {
  call.node.number("init_values");
  call.node.integer("projection_dim");
  return call.realInput() * call.weight("gamma");
}

}  // namespace

void addProductRules(RuleTable& rules) {
  rules.add("Dense", onCall([](const LayerCall& call) {
              const Value kernel = call.weight("kernel");
              return activationOf(call)(biased(call, call.b.matMul(call.realInput(), kernel)));
            }));
  rules.add("EinsumDense", onCall([](const LayerCall& call) {
              call.node.ignore({"output_shape", "bias_axes"});
              const Value kernel = call.weight("kernel");
              return activationOf(call)(
                  biased(call, einsum(call.node.text("equation"), {call.realInput(), kernel})));
            }));
  rules.add("Embedding", onCall(embedding));
  rules.add("LayerScale", onCall(layerScale));
}

}  // namespace opscope::keras
