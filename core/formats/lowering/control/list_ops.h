#pragma once

#include "formats/lowering/control/tensor_list.h"

// TensorFlow's operations on tensor lists and TensorArrays, which SameDiff shares. An element that was never
// written reads as zeros if its shape is known. `hint` is what the reading op says of that shape.
namespace opscope {

// The sizes that either shape knows. Throws if they contradict each other.
Shape mergeShapes(const Shape& a, const Shape& b);
Shape withoutFirstAxis(Shape shape);
Dim scalarDim(Builder& b, Value x);  // An index or a length.

Value elementAt(Builder& b, const TensorList& list, Dim index, const Shape& hint = {});
Value gatherList(Builder& b, const TensorList& list, Value indices, const Shape& hint = {});
// A stack of `count` elements, none of them read: for shape inference, and for a count of 0.
Value blankStack(Builder& b, const TensorList& list, Dim count, const Shape& hint);
// The elements joined along their first axis, and the length of each. `trailing` is a hint for the other
// axes.
Values concatList(Builder& b, const TensorList& list, const Shape& trailing = {});

// With `grows`, an index past the end lengthens the list.
TensorList storeElement(const TensorList& list, Dim index, Value element, bool grows);
TensorList scatterRows(Builder& b, TensorList list, Value indices, Value rows, bool grows);
TensorList splitIntoList(Builder& b, Value x, Value lengths);

// These also work in the body of a rolled loop, where the index may differ between iterations and the list may
// be one that the loop fills.

Value storeInList(Builder& b, Value list, Value index, Value element, bool grows);
Value appendToList(Builder& b, Value list, Value element);
// For an index that variesInLoop. With `wrap`, -1 is the last.
Value elementInLoop(Builder& b, const TensorList& list, Value index, bool wrap);

}  // namespace opscope
