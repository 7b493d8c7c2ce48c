#include "formats/lowering/control/list_ops.h"

#include <algorithm>

#include "formats/lowering/control/rolled_loop.h"

namespace opscope {
namespace {

Shape withFirstAxis(Dim size, Shape shape) {
  if (shape) shape->insert(shape->begin(), size);
  return shape;
}

Value zerosOf(Builder& b, const TensorType& type) {
  if (!b.running()) return b.unknown(type);
  if (!type.isConcrete())
    malformed("it reads an element that was never written, and whose shape is not known");
  return b.full(type.dtype, *type.shape, 0);
}

TensorType elementType(const TensorList& list, const Shape& hint) {
  return {list.elementType().dtype, mergeShapes(list.elementType().shape, hint)};
}

}  // namespace

Shape mergeShapes(const Shape& a, const Shape& b) {
  if (!a || !b) return a ? a : b;
  Dims merged = *a;
  bool fits = a->size() == b->size();
  for (size_t axis = 0; fits && axis < merged.size(); ++axis) {
    fits = !merged[axis].differsFrom((*b)[axis]);
    if (merged[axis].isUnknown()) merged[axis] = (*b)[axis];
  }
  if (!fits) malformed("the shape {} does not fit {}", toString(*a), toString(*b));
  return merged;
}

Shape withoutFirstAxis(Shape shape) {
  if (!shape || shape->empty()) return std::nullopt;
  shape->erase(shape->begin());
  return shape;
}

Dim scalarDim(Builder& b, Value x) {
  if (x.size().differsFrom(1)) malformed("expected one integer, but got {}", x.type().toString());
  return x.type().isConcrete() ? b.dims(x)[0] : Dim::unknown();
}

Value elementAt(Builder& b, const TensorList& list, Dim index, const Shape& hint) {
  const Value element = list.get(b, index);
  return element ? element : zerosOf(b, elementType(list, hint));
}

Value blankStack(Builder& b, const TensorList& list, Dim count, const Shape& hint) {
  const TensorType type = elementType(list, hint);
  return zerosOf(b, {type.dtype, withFirstAxis(count, type.shape)});
}

Value gatherList(Builder& b, const TensorList& list, Value indices, const Shape& hint) {
  if (!b.running() || indices.size().is(0)) return blankStack(b, list, indices.size(), hint);
  Values parts;
  for (const int64_t index : b.ints(indices)) parts.push_back(elementAt(b, list, index, hint));
  return b.stack(parts, 0);
}

Values concatList(Builder& b, const TensorList& list, const Shape& trailing) {
  const TensorType type = list.elementType();
  if (!b.running() || list.length().is(0)) {
    const Dim rows = b.running() ? Dim(0) : Dim::unknown();
    const Shape shape = withFirstAxis(rows, mergeShapes(withoutFirstAxis(type.shape), trailing));
    return {zerosOf(b, {type.dtype, shape}), zerosOf(b, {DType::Int64, Dims{list.length()}})};
  }
  Values parts = list.elements(b);
  Dims lengths;
  for (Value& part : parts) {
    if (!part) part = zerosOf(b, list.declaredType());
    lengths.push_back(part.dim(0));
  }
  return {b.concat(parts, 0), b.fromDims(lengths)};
}

TensorList storeElement(const TensorList& list, Dim index, Value element, bool grows) {
  mergeShapes(element.type().shape, list.declaredType().shape);
  const DType held = list.declaredType().dtype;
  if (const DType given = element.type().dtype; isReal(held) && isReal(given) && given != held)
    malformed("a list of {} cannot hold {}", dtypeName(held), dtypeName(given));
  if (!grows) return list.set(index, element);
  const bool known = index.isInteger() && list.length().isInteger();
  const Dim length = known ? Dim(std::max(list.length().value(), index.value() + 1)) : Dim::unknown();
  return list.resize(length).set(index, element);
}

TensorList scatterRows(Builder& b, TensorList list, Value indices, Value rows, bool grows) {
  if (!b.running()) {
    return storeElement(list, Dim::unknown(),
                        b.unknown({rows.type().dtype, withoutFirstAxis(rows.type().shape)}), grows);
  }
  const Ints places = b.ints(indices);
  const int64_t count = std::ssize(places);
  if (!rows.dim(0).is(count)) malformed("there are {} indices for {} rows", count, rows.dim(0).toString());
  if (list.length().is(count) && places == axisRange(0, count)) return TensorList::unstack(rows);
  for (int64_t row = 0; row < count; ++row)
    list = storeElement(list, places[row], b.pick(rows, 0, row), grows);
  return list;
}

TensorList splitIntoList(Builder& b, Value x, Value lengths) {
  const TensorType type = {x.dtype(), withFirstAxis(Dim::unknown(), withoutFirstAxis(x.shape()))};
  return b.running() ? TensorList::of(b.split(x, 0, b.dims(lengths)), type)
                     : TensorList::ofLength(lengths.size(), type);
}

Value storeInList(Builder& b, Value list, Value index, Value element, bool grows) {
  if (list.as<ListInLoop>() == nullptr) {
    const TensorList& known = TensorList::from(list);
    return storeElement(known, scalarDim(b, index), element, grows).toValue(b);
  }
  const auto apply = [&b, grows](Value first, const Ints& places, Value rows, Value last) {
    TensorList filled = TensorList::from(first);
    const int64_t count = std::ssize(places);
    if (std::ranges::count(places, places[0]) == count)
      return storeElement(filled, places[0], last, grows).toValue(b);
    const bool coversAll = filled.length().is(count) || (grows && filled.length().value() < count);
    if (coversAll && places == axisRange(0, count)) return filled.withRows(rows).toValue(b);
    for (int64_t row = 0; row < count; ++row)
      filled = storeElement(filled, places[row], b.pick(rows, 0, row), grows);
    return filled.toValue(b);
  };
  return b.object(std::make_shared<Deposit>(list, b.reshape(index, {}), element, apply));
}

Value appendToList(Builder& b, Value list, Value element) {
  if (list.as<ListInLoop>() == nullptr) return TensorList::from(list).append(element).toValue(b);
  const auto apply = [&b](Value first, const Ints& /*places*/, Value rows, Value /*last*/) {
    TensorList filled = TensorList::from(first);
    if (filled.length().is(0)) return filled.withRows(rows).toValue(b);
    for (int64_t row = 0; row < rows.dim(0).value(); ++row) filled = filled.append(b.pick(rows, 0, row));
    return filled.toValue(b);
  };
  return b.object(std::make_shared<Deposit>(list, Value(), element, apply));
}

Value elementInLoop(Builder& b, const TensorList& list, Value index, bool wrap) {
  if (!list.elementType().isConcrete()) throw NotRollable();
  return b.gather(list.stack(b), b.reshape(index, {}), 0, 0, wrap);
}

}  // namespace opscope
