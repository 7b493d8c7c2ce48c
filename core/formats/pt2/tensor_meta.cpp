#include "formats/pt2/tensor_meta.h"

#include <map>
#include <numeric>

#include "base/limits.h"
#include "formats/pt2/text_cursor.h"

namespace opscope::pt2 {
namespace {

Dim applySympyFunction(std::string_view function, const Dims& operands) {
  if (function == "Add") return std::accumulate(operands.begin(), operands.end(), Dim(0));
  if (function == "Mul") return product(operands);
  if (operands.size() != 2) return Dim::unknown();
  const Dim a = operands[0];
  const Dim b = operands[1];
  if (function == "Pow" && (b.is(2) || b.is(3))) return product(Dims(b.value(), a));
  if (function == "FloorDiv" && !b.is(0)) return a / b;
  if ((function == "Mod" || function == "PythonMod") && !b.is(0)) return a - a / b * b;
  if (!a.isInteger() || !b.isInteger()) return Dim::unknown();
  if (function == "Max") return std::max(a.value(), b.value());
  return function == "Min" ? Dim(std::min(a.value(), b.value())) : Dim::unknown();
}

// "Mul(Integer(4), Symbol('s39', positive=True))"
Dim parseSympy(TextCursor& text, const SymbolSizes& symbols, int depth) {
  if (const std::optional<int64_t> literal = text.integer()) return *literal;
  const std::string_view function = text.word();
  if (depth > limits::nestingDepth || !text.take("(")) return Dim::unknown();
  if (function == "Symbol" && text.take("'")) {
    const Dim size = symbols(text.until('\''));
    text.until(')');
    return size;
  }
  Dims operands;
  do {
    operands.push_back(parseSympy(text, symbols, depth + 1));
  } while (text.take(","));
  if (!text.take(")")) return Dim::unknown();
  return function == "Integer" ? operands[0] : applySympyFunction(function, operands);
}

int64_t sizeAtExport(const Json& size) {
  const Choice choice = choiceOf(size);
  if (choice.kind == "as_int") return integerOf(choice.value);
  if (const Json* hint = optionalField(choice.value, "hint")) return integerOf(choiceOf(*hint).value);
  // It depends on the data. Any size that is not 0 or 1 gives the layout that the export assumed.
  constexpr int64_t anySize = 7;
  const Dim standIn = readSize(size, [](std::string_view) { return Dim(anySize); });
  return standIn.isInteger() ? standIn.value() : anySize;
}

const Json::array_t& axesOf(const Json& meta, const char* key) {
  const Json::array_t& axes = listOf(meta.at(key));
  if (std::ssize(axes) > limits::tensorRank)
    overLimit("a tensor of {} axes is past the limit of {}", axes.size(), limits::tensorRank);
  return axes;
}

}  // namespace

DType dtypeOfCode(int64_t code) {
  using enum DType;
  static const std::map<int64_t, DType> types = {
      {1, UInt8},           {2, Int8},          {3, Int16},       {4, Int32},
      {5, Int64},           {6, Float16},       {7, Float32},     {8, Float64},
      {10, Complex64},      {11, Complex128},   {12, Bool},       {13, BFloat16},
      {28, UInt16},         {29, Float8E4M3FN}, {30, Float8E5M2}, {31, Float8E4M3FNUZ},
      {32, Float8E5M2FNUZ}, {33, Float8E8M0},   {34, UInt32},     {35, UInt64}};
  const auto found = types.find(code);
  return found == types.end() ? Unknown : found->second;
}

Dim readSize(const Json& size, const SymbolSizes& symbols) {
  const Choice choice = choiceOf(size);
  if (choice.kind == "as_int") return integerOf(choice.value);
  TextCursor text(textOf(choice.value.at("expr_str")));
  const Dim parsed = parseSympy(text, symbols, 0);
  return text.atEnd() ? parsed : Dim::unknown();
}

TensorType readType(const Json& meta, const SymbolSizes& symbols) {
  Dims shape;
  for (const Json& size : axesOf(meta, "sizes")) {
    shape.push_back(readSize(size, symbols));
    if (shape.back().isInteger() && shape.back().value() < 0)
      malformed("a tensor has the size {}", shape.back().value());
  }
  return {dtypeOfCode(integerOf(meta.at("dtype"))), std::move(shape)};
}

MemoryLayout readLayout(const Json& meta) {
  MemoryLayout layout{.offset = sizeAtExport(meta.at("storage_offset"))};
  for (const Json& size : axesOf(meta, "sizes")) layout.sizes.push_back(sizeAtExport(size));
  for (const Json& stride : axesOf(meta, "strides")) layout.strides.push_back(sizeAtExport(stride));
  if (layout.strides.size() != layout.sizes.size()) unsupported("a tensor is not stored by strides");
  return layout;
}

// Axes that follow each other in memory form a run, and no new axis may span two runs.
bool MemoryLayout::canBeViewedAs(const Ints& newSizes) const {
  if (product(sizes) <= 1) return true;
  Ints cuts;  // The count of elements inside each border between new axes.
  for (auto size = newSizes.rbegin(); size != newSizes.rend(); ++size)
    cuts.push_back(product(Ints{cuts.empty() ? 1 : cuts.back(), *size}));
  int64_t inside = 1;
  int64_t nextStride = 0;
  for (auto axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    if (sizes[axis] == 1) continue;
    if (inside > 1 && strides[axis] != nextStride && std::ranges::count(cuts, inside) == 0) return false;
    inside *= sizes[axis];
    nextStride = product(Ints{strides[axis], sizes[axis]});
  }
  return true;
}

std::optional<Ints> MemoryLayout::denseOrder() const {
  Ints order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  int64_t expected = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (sizes[*axis] != 1 && strides[*axis] != expected) return std::nullopt;
    expected = product(Ints{expected, sizes[*axis]});
  }
  return offset == 0 ? std::optional(order) : std::nullopt;
}

}  // namespace opscope::pt2
