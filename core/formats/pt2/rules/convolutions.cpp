#include "formats/pt2/rules/images.h"
#include "formats/pt2/rules/rules.h"

namespace opscope::pt2 {
namespace {

WindowSpec convolutionWindow(const Operator& op, size_t axes) {
  WindowSpec window{.strides = op.intsFor("stride", axes), .dilations = op.intsFor("dilation", axes)};
  if (const auto* word = std::get_if<std::string>(op.node.node().attribute("padding"))) {
    if (op.node.text("padding") != "valid" && *word != "same") malformed("it has an unknown padding");
    if (*word == "same") window.padding = Padding::SameUpper;
  } else {
    window.before = window.after = op.intsFor("padding", axes);
  }
  return window;
}

Value convolve(const Operator& op) {
  const Value weights = op.operand("weight", op.resultType());
  if (weights.rank() < 3) malformed("its weights are {}", weights.type().toString());
  const size_t axes = weights.rank() - 2;
  const Images images(op.asResult(op.self()), axes);
  WindowSpec window = convolutionWindow(op, axes);
  const int64_t groups = op.integer("groups");
  Value y;
  if (op.name().starts_with("conv_transpose") || (op.has("transposed") && op.flag("transposed"))) {
    const Ints extra = op.intsFor("output_padding", axes);
    for (size_t i = 0; i < window.after.size(); ++i)
      window.after[i] = (Dim(window.after[i]) - extra[i]).value();
    y = op.b.convTranspose(images.channelsLast, spatialAxesFirst(weights), window, groups);
  } else {
    op.ignore("output_padding");
    if ((weights.dim(1) * groups).differsFrom(images.channelsLast.dim(-1))) {
      malformed("the input has {} channels, but the weights take {}", images.channelsLast.dim(-1).toString(),
                (weights.dim(1) * groups).toString());
    }
    y = op.b.conv(images.channelsLast, spatialAxesFirst(weights), window);
  }
  y = op.asResult(y);
  return images.restore(op.has("bias") ? y + op.operand("bias", y.dtype()) : y);
}

}  // namespace

void addConvolutions(const AtenRules& rules) {
  rules.add({"conv1d", "conv2d", "conv3d", "convolution", "conv_transpose1d", "conv_transpose2d",
             "conv_transpose3d"},
            convolve);
}

}  // namespace opscope::pt2
