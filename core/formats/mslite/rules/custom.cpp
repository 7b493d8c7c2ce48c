#include <cmath>
#include <cstring>

#include "base/text.h"
#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/recurrent.h"
#include "formats/lowering/media/sampling.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// The types of Custom node that are the runtime's own, not a vendor's.
namespace opscope::mslite {
namespace {

// Attributes go by their place, and each is the bytes of one number.
size_t choiceAt(const NodeView& node, int index, size_t count) {
  const Tensor bytes = node.weight(fmt::format("attr[{}].data", index)).load();
  uint64_t choice = count;
  if (bytes.size() > 0 && bytes.size() <= 8) {
    choice = 0;
    std::memcpy(&choice, bytes.bytes().data(), bytes.size());
  }
  if (choice >= count) unsupported("its attribute {} has a value that is not known", index);
  return choice;
}

Value lowerGridSampler(Builder& b, const NodeView& node) {
  constexpr std::array methods = {Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic};
  constexpr std::array paddings = {GridPadding::Zeros, GridPadding::Border, GridPadding::Reflection};
  constexpr std::array units = {GridUnits::Edges, GridUnits::Centres};
  return fromChannelsLast(gridSample(
      b, toChannelsLast(real(node, 0)), real(node, 1), methods.at(choiceAt(node, 0, methods.size())),
      paddings.at(choiceAt(node, 1, paddings.size())), units.at(choiceAt(node, 2, units.size()))));
}

Value lowerCustomGru(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const RecurrentLayer layer{.inputWeights = real(node, 1),
                             .recurrentWeights = real(node, 2),
                             .inputBias = b.reshape(real(node, 3), {-1}),
                             .recurrentBias = b.reshape(real(node, 4), {-1}),
                             .initialHidden = b.reshape(real(node, 5), {x.dim(1), node.input(2).dim(1)})};
  return gru(b, x, layer, {.gateOrder = "rzh", .resetAfter = true}).sequence;
}

Value lowerCustom(Builder& b, const NodeView& node) {
  const std::string type = node.text("type", "");
  if (type == "CustomGRU") return lowerCustomGru(b, node);
  if (type == "GridSampler") return lowerGridSampler(b, node);
  if (type == "IsInf") return b.compare(CompareKind::Equal, b.unary(UnaryKind::Abs, real(node, 0)), HUGE_VAL);
  if (type == "MaskedFill") return b.select(node.input(1), b.reshape(real(node, 2), {}), real(node, 0));
  if (type == "TensorScatterMax")
    return b.scatterND(real(node, 0), node.input(1), real(node, 2), ScatterKind::Max);
  if (type == "Conv3D")
    unsupported(
        "the file does not hold a Conv3D's strides and padding, and the runtime has no CPU kernel for it");
  unsupported("only a vendor's own library can run the type {}", inQuotes(type));
}

}  // namespace

void addCustomRules(RuleTable& rules) { rules.add("Custom", onReals(lowerCustom)); }

}  // namespace opscope::mslite
