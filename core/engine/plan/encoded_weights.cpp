#include "engine/plan/encoded_weights.h"

#include <algorithm>
#include <utility>

#include "engine/plan/matrix_walks.h"
#include "tensor/block_codec.h"
#include "tensor/half_floats.h"
#include "tensor/packed.h"

namespace opscope::plan {
namespace {

constexpr int64_t mostFloatsExpanded =
    32768;                          // So few are quicker to expand once than to decode on each run.
constexpr int64_t leastBlock = 16;  // Parameters of shorter blocks would outweigh the codes.

// The weights, or something that they are computed from element by element.
struct Matrix {
  OperationId node;
  MatrixWalk walk;
};

using Found = std::optional<Matrix>;

class EncodingFinder {
 public:
  EncodingFinder(std::vector<Operation>& nodes, int64_t terms) : nodes_(nodes), terms_(terms) {}

  bool findFloats(Matrix weights) {
    const Found narrow = typeOf(weights) == DType::Float32 ? castFrom(weights) : std::nullopt;
    if (narrow && isHalf(typeOf(*narrow))) weights = *narrow;
    if (!isHalf(typeOf(weights))) return findScaled(weights);
    const Found wide = castFrom(weights);
    if (wide && findScaled(*wide)) {
      encoding.roundedTo = typeOf(weights);
      return true;
    }
    return take(weights, {}, {});
  }

  // The product must sum along the rows of the stored weight, as its blocks lie.
  bool findBlocks(const Matrix& weights) {
    const BlockCodec* codec = codecOf(nodes_[weights.node]);
    if (codec == nullptr || codec->decode == nullptr) return false;
    const auto& [terms, columns] = weights.walk;
    const auto isWhole = [&](int64_t elements) { return elements % codec->elements == 0; };
    if (terms.strides != Ints{1} || columns.strides.size() != 1 || !isWhole(terms_) ||
        !isWhole(columns.strides[0]) || !isWhole(terms.offset + columns.offset))
      return false;
    encoding.codeType = DType::UInt8;
    encoding.codes = weights.walk;
    encoding.blocks = codec;
    sources = {addStoredBytes(weights.node)};
    return true;
  }

  bool findIntegers(const Matrix& weights) {
    if (isByte(typeOf(weights))) return take(weights, {}, {});
    if (typeOf(weights) != DType::Int16) return false;
    const Found zeroPoints = operandIf(BinaryKind::Sub, weights, 1);
    const Found codes = castFrom(zeroPoints ? operandIf(BinaryKind::Sub, weights, 0) : weights);
    if (zeroPoints && (blockOf(*zeroPoints) < terms_ || !cannotWrap(*zeroPoints))) return false;
    return codes && isByte(typeOf(*codes)) && take(*codes, zeroPoints, {});
  }

  Matrix uncopied(Matrix matrix) const {
    while (nodes_[matrix.node].kind == Operation::Kind::Copy && !nodes_[matrix.node].input) {
      const View& view = nodes_[matrix.node].operands[0];
      std::optional<MatrixWalk> walk = walkThrough(matrix.walk, view.layout);
      if (!walk) break;
      matrix = {view.node, std::move(*walk)};
    }
    return matrix;
  }

  WeightEncoding encoding;
  std::vector<OperationId> sources;  // The codes, then the parameters.

 private:
  static bool isByte(DType dtype) { return isInteger(dtype) && elementSize(dtype) == 1; }
  DType typeOf(const Matrix& matrix) const { return nodes_[matrix.node].dtype; }

  bool isBinary(OperationId id, BinaryKind kind) const {
    const auto* binary = std::get_if<prim::Binary>(&nodes_[id].primitive);
    return binary != nullptr && binary->kind == kind;
  }

  // An operand of an elementwise node, from before any copies of it.
  Found operand(const Matrix& result, int index) const {
    const View& view = nodes_[result.node].operands[index];
    std::optional<MatrixWalk> walk = walkThrough(result.walk, view.layout);
    if (!walk) return std::nullopt;
    return uncopied({view.node, std::move(*walk)});
  }

  Found operandIf(BinaryKind kind, const Found& result, int index) const {
    return result && isBinary(result->node, kind) ? operand(*result, index) : std::nullopt;
  }

  Found castFrom(const Found& result) const {
    return result && holds<prim::Cast>(nodes_[result->node].primitive) ? operand(*result, 0) : std::nullopt;
  }

  // What a rule wrote into the program itself; otherwise not valid().
  Tensor writtenValues(OperationId id) const {
    const auto* constant = std::get_if<prim::Constant>(&nodes_[id].primitive);
    return constant != nullptr ? constant->data.heldTensor() : Tensor();
  }

  // Whether a byte less these zero points stays within Int16.
  bool cannotWrap(const Matrix& zeroPoints) const {
    if (const Found narrow = castFrom(zeroPoints)) return isByte(typeOf(*narrow));
    const Tensor values = writtenValues(zeroPoints.node);
    return values.valid() &&
           std::ranges::all_of(values.toInts(), [](int64_t value) { return std::abs(value) < 1 << 14; });
  }

  int64_t blockOf(const Matrix& parameter) const {
    const StridedLayout& terms = parameter.walk.terms;
    return terms.strides.back() == 0 ? std::min(terms.sizes.back(), terms_) : 1;
  }

  bool findScaled(const Matrix& weights) {
    if (typeOf(weights) != DType::Float32) return false;
    const Found scales = operandIf(BinaryKind::Mul, weights, 1);
    const Found steps = scales ? operandIf(BinaryKind::Mul, weights, 0) : weights;
    const Found zeroPoints = operandIf(BinaryKind::Sub, steps, 1);
    const Found codes = castFrom(zeroPoints ? operandIf(BinaryKind::Sub, steps, 0) : steps);
    const auto suits = [&](const Found& parameter) {
      return !parameter || blockOf(*parameter) >= std::min(leastBlock, terms_);
    };
    if (!codes || !isByte(typeOf(*codes)) || !suits(scales) || !suits(zeroPoints) ||
        !take(*codes, zeroPoints, scales))
      return false;
    if (!takeUnpacking(*codes)) takePackedWeight(*codes);
    return true;
  }

  bool take(const Matrix& codes, const Found& zeroPoints, const Found& scales) {
    if (!nodes_[codes.node].isFixed()) return false;
    const DType dtype = typeOf(codes);
    encoding.codeType = !isByte(dtype) ? dtype : isSignedInteger(dtype) ? DType::Int8 : DType::UInt8;
    encoding.codes = codes.walk;
    sources = {codes.node};
    const auto parameter = [&](const Matrix& matrix) {
      sources.push_back(matrix.node);
      return WeightEncoding::Parameter{static_cast<int>(sources.size()), matrix.walk, blockOf(matrix)};
    };
    if (zeroPoints) encoding.zeroPoints = parameter(*zeroPoints);
    if (scales) encoding.scales = parameter(*scales);
    return true;
  }

  // The first operand, if the view is all of a node that combines that with the written number.
  const View* combinedWith(const View& view, BinaryKind kind, int number) const {
    const Operation& node = nodes_[view.node];
    if (!isBinary(view.node, kind) || !view.layout.isDense(node.size())) return nullptr;
    const Tensor values = writtenValues(node.operands[1].node);
    return values.size() == 1 && values.at(0) == number ? node.operands.data() : nullptr;
  }

  // Codes as unpackCodes writes them: each byte's fields, shifted and masked, side by side.
  bool takeUnpacking(const Matrix& codes) {
    const Operation& node = nodes_[codes.node];
    const auto* concat = std::get_if<prim::Concat>(&node.primitive);
    const auto perByte = static_cast<int>(node.operands.size());
    if (concat == nullptr || node.dtype != DType::UInt8 || (perByte != 1 && perByte != 2 && perByte != 4) ||
        concat->axis != std::ssize(node.shape) - 1 || node.shape.back() != perByte)
      return false;
    const int bits = 8 / perByte;
    const View* bytes = nullptr;
    for (int i = 0; i < perByte; ++i) {
      const View* shifted = combinedWith(node.operands[i], BinaryKind::And, (1 << bits) - 1);
      const View* own =
          shifted != nullptr ? combinedWith(*shifted, BinaryKind::ShiftRight, i * bits) : nullptr;
      if (own == nullptr || product(own->layout.sizes) * perByte != node.size()) return false;
      if (i > 0 && (own->node != bytes->node || own->layout != bytes->layout)) return false;
      bytes = own;
    }
    StridedLayout fields = bytes->layout;
    for (int64_t& stride : fields.strides) stride *= perByte;
    fields.offset *= perByte;
    fields.sizes.push_back(perByte);
    fields.strides.push_back(1);
    std::optional<MatrixWalk> walk = walkThrough(codes.walk, fields);
    if (!walk) return false;
    encoding.codeType = bits == 8 ? DType::UInt8 : bits == 4 ? DType::UInt4 : DType::UInt2;
    encoding.codes = std::move(*walk);
    sources[0] = bytes->node;
    return true;
  }

  // A weight of 2 or 4 bits is read as the file packs it, not with a byte for each element.
  void takePackedWeight(const Matrix& codes) {
    const auto* constant = std::get_if<prim::Constant>(&nodes_[codes.node].primitive);
    if (constant == nullptr || constant->data.packedBytes() == nullptr) return;
    encoding.codeType = typeOf(codes);
    sources[0] = addStoredBytes(codes.node);
  }

  OperationId addStoredBytes(OperationId weight) {
    Operation load = nodes_[weight];
    const Weight bytes = *std::get<prim::Constant>(load.primitive).data.packedBytes();
    load.dtype = DType::UInt8;
    load.primitive = prim::Constant{bytes};
    load.shape = bytes.shape();
    load.order.clear();  // Which also gives it a key of its own in the cache.
    load.kept = false;
    nodes_.push_back(std::move(load));
    return static_cast<OperationId>(nodes_.size()) - 1;
  }

  std::vector<Operation>& nodes_;
  int64_t terms_;
};

}  // namespace

const BlockCodec* codecOf(const Operation& node) {
  const auto* constant = std::get_if<prim::Constant>(&node.primitive);
  return constant != nullptr ? constant->data.codec() : nullptr;
}

bool takeEncodedWeights(std::vector<Operation>& nodes, Operation& product, const View& weights) {
  auto* matMul = std::get_if<prim::MatMul>(&product.primitive);
  const auto* conv = std::get_if<prim::Conv>(&product.primitive);
  const size_t rank = weights.layout.sizes.size();
  const int64_t size = opscope::product(weights.layout.sizes);
  const bool isFloats = isFloat(nodes[weights.node].dtype);
  const bool isInBlocks = matMul != nullptr && codecOf(nodes[weights.node]) != nullptr;
  if (size <= (isFloats && !isInBlocks ? mostFloatsExpanded : 0) ||
      opscope::product(product.operands[0].layout.sizes) == 0)
    return false;
  if (matMul != nullptr && AxisSplit(weights.layout.sizes, std::ssize(weights.layout.sizes) - 2).outer > 1)
    return false;
  // A group of a few columns fills little of a panel.
  if (conv != nullptr && conv->groups > 1 && weights.layout.sizes.back() / conv->groups < 4) return false;
  if (conv != nullptr && conv->groups > 1 && weights.layout.sizes[rank - 2] == 1) return false;

  const StridedLayout layout = matMul != nullptr && matMul->transposeB
                                   ? weights.layout.transposed(lastTwoSwapped(rank))
                                   : weights.layout;
  EncodingFinder finder(nodes, size / layout.sizes.back());
  const Matrix matrix = finder.uncopied({weights.node, matrixWalk(layout)});
  const bool isFound = isInBlocks ? finder.findBlocks(matrix)
                       : isFloats ? finder.findFloats(matrix)
                                  : finder.findIntegers(matrix);
  if (!isFound) return false;
  if (matMul != nullptr) matMul->transposeB = false;
  finder.encoding.shape = layout.sizes;
  product.encoding = std::make_shared<WeightEncoding>(std::move(finder.encoding));
  for (const OperationId id : finder.sources)
    product.operands.push_back({id, StridedLayout::dense(nodes[id].shape)});
  return true;
}

}  // namespace opscope::plan
