#pragma once

#include <memory>
#include <optional>

#include "formats/lowering/control/control_flow.h"

namespace opscope {

// TensorFlow's tensor lists and TensorArrays, and ONNX's sequences. A list never changes: each operation
// makes another in O(log n), so a loop that fills one costs no more than its iterations.
//
// In a run, a list holds its elements; one that was never written is a false Value. In shape inference it
// does so as long as the indices are known, and after that knows only a type that holds for every element.
class TensorList : public JoinableObject {
 public:
  // `length` unwritten elements. `declared` is what the file says of their type.
  static TensorList ofLength(Dim length, const TensorType& declared);
  static TensorList of(const Values& elements, const TensorType& declared);
  // The slices of a tensor along its first axis.
  static TensorList unstack(Value tensor);
  // The list that `value` holds. Throws NotKnown if shape inference has lost track of it.
  static const TensorList& from(Value value);

  Value toValue(Builder& b) const { return b.object(std::make_shared<TensorList>(*this)); }

  Dim length() const { return length_; }
  // What holds for all elements written so far; before any is, the declared type.
  TensorType elementType() const { return written_.value_or(declared_); }
  const TensorType& declaredType() const { return declared_; }

  // Indices are not negative, and are checked against the length.
  Value get(Builder& b, Dim index) const;
  TensorList set(Dim index, Value element) const;
  TensorList append(Value element) const { return resize(length_ + 1).set(length_, element); }
  // With the slices of a tensor along its first axis in place of all its elements.
  TensorList withRows(Value rows) const;
  TensorList resize(Dim length) const;
  // Throws NotKnown if shape inference no longer follows each element.
  Values elements(Builder& b) const;
  // The elements along a new first axis. Unwritten ones are zeros, if their shape is known.
  Value stack(Builder& b) const;

  std::string kind() const override { return "a tensor list"; }
  std::shared_ptr<const Object> join(const Object& other) const override;

 private:
  struct Tree;

  void checkIndex(Dim index) const;

  Dim length_;
  TensorType declared_;
  std::optional<TensorType> written_;
  bool followsElements_ = true;
  Value source_;              // The tensor that was unstacked, whose slices are taken when they are read.
  int64_t sourceLength_ = 0;  // How many of its slices are still in the list.
  std::shared_ptr<const Tree> tree_;  // The elements that were set, by index.
};

}  // namespace opscope
