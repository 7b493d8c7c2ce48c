#include "formats/lowering/arrays/space_depth.h"
#include "formats/pt2/rules/rules.h"

// Ops that move an image's pixels into its channels, and back.
namespace opscope::pt2 {
namespace {

Value shufflePixels(const Operator& op) {
  Builder& b = op.b;
  const Value x = op.self();
  const Value images = b.reshape(x, {product(x.shape(), 0, x.axis(-3)), x.dim(-3), x.dim(-2), x.dim(-1)});
  const Value y = op.name() == "pixel_shuffle"
                      ? depthToSpace(images, op.integer("upscale_factor"), ChannelOrder::First,
                                     BlockOrder::ChannelThenBlock)
                      : spaceToDepth(images, op.integer("downscale_factor"), ChannelOrder::First,
                                     BlockOrder::ChannelThenBlock);
  Dims shape = x.shape();
  std::copy(y.shape().begin() + 1, y.shape().end(), shape.end() - 3);
  return b.reshape(y, shape);
}

Value shuffleChannels(const Operator& op) {
  const Value x = op.self();
  const Value groups = op.b.reshape(x, {x.dim(0), op.size("groups"), -1, product(x.shape(), 2, x.rank())});
  return op.b.reshape(op.b.transpose(groups, {0, 2, 1, 3}), x.shape());
}

// Where each tap of each patch lies in a padded image: [taps, patches], counted in row order.
struct Patches {
  Patches(const Operator& op, Dim imageHeight, Dim imageWidth) : padding(op.intsFor("padding", 2)) {
    Builder& b = op.b;
    height = imageHeight + Dim(padding[0]) * 2;
    width = imageWidth + Dim(padding[1]) * 2;
    const auto along = [&](size_t axis, Dim size) {
      const Dim taps = op.intsFor("kernel_size", 2)[axis];
      const Dim dilation = op.intsFor("dilation", 2)[axis];
      const Dim stride = op.intsFor("stride", 2)[axis];
      if (stride.value() < 1) malformed("its stride is {}", stride.value());
      const Dim count = (size - (taps - 1) * dilation - 1) / stride + 1;
      return b.unsqueeze(b.iota(DType::Int64, taps) * b.fromDim(dilation), {1}) +
             b.iota(DType::Int64, count) * b.fromDim(stride);
    };
    const Value all =
        b.unsqueeze(along(0, height) * b.fromDim(width), {1, 3}) + b.unsqueeze(along(1, width), {0, 2});
    positions = b.reshape(all, {all.dim(0) * all.dim(1), all.dim(2) * all.dim(3)});
  }

  Ints padding;
  Dim height;
  Dim width;
  Value positions;
};

Value imageToColumns(const Operator& op) {
  Builder& b = op.b;
  const bool isBatch = op.self().rank() == 4;
  const Value x = isBatch ? op.self() : b.unsqueeze(op.self(), {0});
  const Patches patches(op, x.dim(2), x.dim(3));
  const Dims margins = {0, 0, patches.padding[0], patches.padding[1]};
  const Value flat =
      b.reshape(b.pad(x, margins, margins), {x.dim(0), x.dim(1), patches.height * patches.width});
  const Value y = b.reshape(b.gather(flat, patches.positions, 2),
                            {x.dim(0), x.dim(1) * patches.positions.dim(0), patches.positions.dim(1)});
  return isBatch ? y : b.squeeze(y, {0});
}

Value columnsToImage(const Operator& op) {
  Builder& b = op.b;
  const bool isBatch = op.self().rank() == 3;
  const Value x = isBatch ? op.self() : b.unsqueeze(op.self(), {0});
  const Ints size = op.intsFor("output_size", 2);
  const Patches patches(op, size[0], size[1]);
  const Value columns = b.reshape(x, {x.dim(0), -1, patches.positions.size()});
  const Value places = b.broadcast(b.reshape(patches.positions, {patches.positions.size()}), columns.shape());
  const Value sums =
      b.scatterElements(b.full(x.dtype(), {x.dim(0), columns.dim(1), patches.height * patches.width}, 0),
                        places, columns, 2, ScatterKind::Add);
  const Dims margins = {0, 0, -patches.padding[0], -patches.padding[1]};
  const Value y =
      b.pad(b.reshape(sums, {x.dim(0), columns.dim(1), patches.height, patches.width}), margins, margins);
  return isBatch ? y : b.squeeze(y, {0});
}

}  // namespace

void addPatches(const AtenRules& rules) {
  rules.add({"pixel_shuffle", "pixel_unshuffle"}, shufflePixels);
  rules.add("channel_shuffle", shuffleChannels);
  rules.add("im2col", imageToColumns);
  rules.add("col2im", columnsToImage);
}

}  // namespace opscope::pt2
