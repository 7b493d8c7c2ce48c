#include "engine/program.h"

#include "engine/loop_body.h"

namespace opscope {
namespace {

double countElements(const TensorType& type, size_t skipFromEnd = 0) {
  if (!type.shape) return 0;
  double count = 1;
  for (size_t i = 0; i + skipFromEnd < type.shape->size(); ++i) {
    count *= static_cast<double>((*type.shape)[i].nominal());
  }
  return count;
}

}  // namespace

double countFlops(const Program& program, const Instruction& instruction) {
  using namespace prim;
  const Primitive& primitive = instruction.primitive;
  const auto operand = [&](int index) -> const TensorType& {
    return program.type(instruction.operands[index]);
  };
  const double results = countElements(program.type(instruction.results[0]));
  switch (familyOf(primitive)) {
    case Family::Product:
      if (const auto* product = std::get_if<MatMul>(&primitive)) {
        const Dims shape = operand(0).shape.value_or(Dims{1, 1});
        return 2 * results *
               countElements({.shape = Dims{shape[shape.size() - (product->transposeA ? 2 : 1)]}});
      }
      return 2 * (holds<Conv>(primitive) ? results : countElements(operand(0))) *
             countElements(operand(1), 1);
    case Family::Mixing:
      if (const auto* pool = std::get_if<Pool>(&primitive))
        return results * countElements({.shape = toDims(pool->window.size)});
      if (holds<Resample>(primitive))
        return 2 * results * countElements(operand(1)) / std::max(countElements(operand(1), 1), 1.0);
      if (holds<Sort, Fft>(primitive)) return 0;
      return holds<Softmax, Normalize>(primitive) ? 5 * results : countElements(operand(0));
    case Family::Elementwise: return holds<Select, Cast>(primitive) ? 0 : results;
    case Family::Loop: {
      const auto& loop = std::get<Loop>(primitive);
      double flops = 0;
      for (const Instruction& inner : loop.body->program.instructions)
        flops += countFlops(loop.body->program, inner);
      return flops * static_cast<double>(loop.count);
    }
    case Family::Placeholder:
    case Family::Load:
    case Family::Generator:
    case Family::View:
    case Family::Copy:
    case Family::Pick:
    case Family::Reinterpretation:
    case Family::Selection: break;
  }
  return 0;
}

}  // namespace opscope
