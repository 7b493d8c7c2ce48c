#include "engine/cpu/compute.h"

#include "engine/cpu/chain_runner.h"
#include "engine/cpu/kernels.h"
#include "engine/program.h"

namespace opscope::cpu {
namespace {

void runElementwise(const Primitive& primitive, Operands operands, Tensor& result) {
  Chain chain{.steps = {{primitive, {}, result.dtype()}}};
  for (int i = 0; i < std::ssize(operands); ++i) {
    const StridedLayout layout = StridedLayout::dense(operands[i].shape()).broadcastTo(result.shape());
    chain.reads.push_back({i, operands[i].dtype(), layout.merged()});
    chain.steps[0].operands.push_back(i);
  }
  ChainRunner(chain).run(operands, result);
}

std::vector<Tensor> allWidened(Operands operands) {
  std::vector<Tensor> wide;
  for (const Tensor& operand : operands) wide.push_back(widened(operand));
  return wide;
}

}  // namespace

void computeInto(const Primitive& primitive, Operands operands, Tensor& result) {
  if (result.size() == 0) return;
  if (isElementwise(primitive)) return runElementwise(primitive, operands, result);
  std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (requires { run(kind, operands, result); }) {
          run(kind, operands, result);
        } else if constexpr (requires { runWide(kind, operands, result); }) {
          withWideResult(result, [&](Tensor& wide) { runWide(kind, allWidened(operands), wide); });
        } else {
          constexpr Family family = primitiveTraits<Kind>.family;
          static_assert(family == Family::Placeholder || family == Family::Load ||
                            family == Family::Selection || family == Family::Elementwise || family == Family::Loop ||
                            std::is_same_v<Kind, prim::Reshape>,
                        "this primitive has no kernel in cpu/kernels.h");
          unsupported("a value of the kind {} cannot be computed", primitiveName(primitive));
        }
      },
      primitive);
}

std::vector<Tensor> compute(const Primitive& primitive, std::span<const Tensor> operands,
                            std::span<const TensorType> resultTypes) {
  if (const auto* input = std::get_if<prim::Input>(&primitive)) return {input->data.load()};
  if (const auto* constant = std::get_if<prim::Constant>(&primitive)) return {constant->data.load()};
  if (const auto* nonZero = std::get_if<prim::NonZero>(&primitive)) return select(*nonZero, operands);
  if (const auto* unique = std::get_if<prim::Unique>(&primitive)) return select(*unique, operands);
  if (const auto* suppression = std::get_if<prim::NonMaxSuppression>(&primitive)) {
    return select(*suppression, operands);
  }
  const TensorType& type = resultTypes[0];
  if (!type.isConcrete()) unsupported("a tensor of the type {} cannot be computed", type.toString());
  Ints shape = toInts(*type.shape);
  if (holds<prim::Reshape>(primitive)) return {operands[0].reshaped(std::move(shape))};
  Tensor result = Tensor::uninitialized(type.dtype, std::move(shape));
  computeInto(primitive, operands, result);
  return {result};
}

}  // namespace opscope::cpu
