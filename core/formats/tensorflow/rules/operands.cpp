#include "formats/tensorflow/rules/operands.h"

#include "base/text.h"
#include "formats/lowering/arrays/indexing.h"

namespace opscope::tensorflow {
namespace {

// A list without its entries for the batch and the channels, which must be `neutral`.
Ints spatialEntries(const Ints& list, int rank, ChannelOrder order, int64_t neutral, std::string_view what) {
  if (static_cast<int>(list.size()) != rank)
    malformed("{} {} do not fit an input of rank {}", what, toString(list), rank);
  const int channels = order == ChannelOrder::First ? 1 : rank - 1;
  if (list.front() != neutral || list[channels] != neutral) {
    unsupported("{} {} reach across the batch or the channels", what, toString(list));
  }
  Ints spatial = list;
  spatial.erase(spatial.begin() + channels);
  spatial.erase(spatial.begin());
  return spatial;
}

}  // namespace

Value inputOfRank(const NodeView& node, int index, int rank) {
  const Value x = node.input(index);
  if (!x.type().shape) return x.builder().reshape(x, Dims(rank));  // The op tells the rank.
  if (x.rank() != rank)
    malformed("input {} has shape {}, but must have rank {}", index, toString(x.shape()), rank);
  return x;
}

Dims imageSize(Value size) {
  Dims sizes = size.builder().dims(size);
  if (sizes.size() != 2) malformed("the size {} is not a height and a width", toString(sizes));
  return sizes;
}

Dim dimOf(Value scalar) {
  if (!scalar.size().isInteger()) return Dim::unknown();
  if (!scalar.size().is(1)) malformed("expected one number, but got shape {}", toString(scalar.shape()));
  return scalar.builder().dims(scalar).front();
}

Dim checkedCount(Dim count, std::string_view what) {
  if (count.isInteger() && count.value() < 0)
    malformed("{} is {}, but must not be negative", what, count.value());
  return count;
}

DType dtypeOr(const NodeView& node, std::string_view name, DType fallback) {
  return node.has(name) ? node.dtype(name) : fallback;
}

ChannelOrder channelOrderOf(const NodeView& node) {
  const std::string format = node.text("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC" || format == "CHANNELS_LAST") return ChannelOrder::Last;
  if (format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST") return ChannelOrder::First;
  unsupported("the data format {} is not supported", inQuotes(format));
}

WindowSpec windowOf(const NodeView& node, int rank, const Ints& sizes, const Ints& strides,
                    const Ints& dilations) {
  if (rank < 3) malformed("the input has rank {}, too low for an image", rank);
  const ChannelOrder order = channelOrderOf(node);
  WindowSpec window;
  window.strides = spatialEntries(strides, rank, order, 1, "the strides");
  if (!sizes.empty()) window.size = spatialEntries(sizes, rank, order, 1, "the window sizes");
  if (!dilations.empty()) window.dilations = spatialEntries(dilations, rank, order, 1, "the dilations");

  const std::string padding = node.text("padding");
  if (padding == "SAME") {
    window.padding = Padding::SameUpper;
  } else if (padding == "EXPLICIT") {
    Ints before;
    Ints after;
    for (const int64_t amount : node.ints("explicit_paddings")) {
      (before.size() == after.size() ? before : after).push_back(amount);
    }
    window.before = spatialEntries(before, rank, order, 0, "the paddings");
    window.after = spatialEntries(after, rank, order, 0, "the paddings");
  } else if (padding != "VALID") {
    malformed("the padding {} is unknown", inQuotes(padding));
  }
  return window;
}

Value padded(const NodeView& node, Value x, Value paddings, Value fill) {
  const Margins margins = marginsOf(paddings);
  for (const Dims& side : {margins.before, margins.after}) {
    for (const Dim amount : side) checkedCount(amount, "a padding");
  }
  PadMode mode = PadMode::Constant;
  if (node.op() != "Pad" && node.op() != "PadV2") {
    const std::string name = node.text("mode");
    if (name != "REFLECT" && name != "SYMMETRIC") malformed("the mode {} is unknown", inQuotes(name));
    mode = name == "REFLECT" ? PadMode::Reflect : PadMode::Symmetric;
  }
  return x.builder().pad(x, margins.before, margins.after, mode, fill ? fill : numberLike(x, 0));
}

Value numberLike(Value x, double number) {
  Builder& b = x.builder();
  if (!isComplex(x.dtype())) return b.scalarLike(x, number);
  const DType part = partType(x.dtype());
  return complexOf(b.scalar(part, number), b.scalar(part, 0));
}

}  // namespace opscope::tensorflow
