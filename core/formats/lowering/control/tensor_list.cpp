#include "formats/lowering/control/tensor_list.h"

#include <array>

#include "base/limits.h"

namespace opscope {

// A persistent binary tree: the bits of index + 1, from the lowest up, spell the way to an element.
struct TensorList::Tree {
  Value element;
  std::array<std::shared_ptr<const Tree>, 2> children;

  static Value find(const Tree* tree, int64_t index) {
    for (int64_t path = index + 1; tree != nullptr && path > 1; path /= 2)
      tree = tree->children[path % 2].get();
    return tree != nullptr ? tree->element : Value();
  }

  static std::shared_ptr<const Tree> with(const Tree* tree, int64_t path, Value element) {
    auto copy = tree != nullptr ? std::make_shared<Tree>(*tree) : std::make_shared<Tree>();
    if (path == 1) {
      copy->element = element;
    } else {
      copy->children[path % 2] = with(copy->children[path % 2].get(), path / 2, element);
    }
    return copy;
  }
};

TensorList TensorList::ofLength(Dim length, const TensorType& declared) {
  TensorList list;
  list.length_ = 0;
  list.declared_ = declared;
  return list.resize(length);
}

TensorList TensorList::of(const Values& elements, const TensorType& declared) {
  TensorList list = ofLength(0, declared);
  for (const Value element : elements) list = list.append(element);
  return list;
}

TensorList TensorList::unstack(Value tensor) {
  const Dim length = tensor.dim(0);
  TensorList list =
      ofLength(length, {tensor.dtype(), Dims(tensor.shape().begin() + 1, tensor.shape().end())});
  list.written_ = list.declared_;
  if (list.followsElements_) {
    list.source_ = tensor;
    list.sourceLength_ = length.value();
  }
  return list;
}

TensorList TensorList::withRows(Value rows) const {
  TensorList list = unstack(rows);
  list.written_ = commonType(written_.value_or(list.declared_), list.declared_);
  list.declared_ = declared_;
  return list;
}

const TensorList& TensorList::from(Value value) {
  if (const auto* list = value.as<TensorList>()) return *list;
  if (value.object() != nullptr) malformed("expected a tensor list, but got {}", value.object()->kind());
  if (!value.builder().running()) throw NotKnown();
  malformed("expected a tensor list, but got {}", value.type().toString());
}

void TensorList::checkIndex(Dim index) const {
  if (!index.isInteger()) return;
  if (index.value() < 0 || (length_.isInteger() && index.value() >= length_.value())) {
    malformed("index {} is out of range for a list of {} tensors", index.value(), length_.toString());
  }
}

Value TensorList::get(Builder& b, Dim index) const {
  checkIndex(index);
  if (!followsElements_ || !index.isInteger()) return b.unknown(elementType());
  if (const Value element = Tree::find(tree_.get(), index.value())) return element;
  return index.value() < sourceLength_ ? b.pick(source_, 0, index) : Value();
}

TensorList TensorList::set(Dim index, Value element) const {
  checkIndex(index);
  TensorList list = *this;
  if (element) list.written_ = commonType(written_.value_or(element.type()), element.type());
  list.followsElements_ = followsElements_ && index.isInteger();
  if (list.followsElements_) list.tree_ = Tree::with(tree_.get(), index.value() + 1, element);
  return list;
}

TensorList TensorList::resize(Dim length) const {
  if (length.isInteger() && length.value() < 0) malformed("a list cannot have {} elements", length.value());
  if (length.isInteger() && length.value() > limits::primitivesPerRun) {
    overLimit("a list of {} tensors is past the limit of {}", length.value(), limits::primitivesPerRun);
  }
  TensorList list = *this;
  list.length_ = length;
  list.followsElements_ = followsElements_ && length.isInteger();
  if (!list.followsElements_) return list;
  list.sourceLength_ = std::min(sourceLength_, length.value());
  for (int64_t i = length.value(); i < length_.value(); ++i) {
    if (Tree::find(list.tree_.get(), i)) list.tree_ = Tree::with(list.tree_.get(), i + 1, {});
  }
  return list;
}

Values TensorList::elements(Builder& b) const {
  if (!followsElements_) throw NotKnown();
  Values all;
  for (int64_t i = 0; i < length_.value(); ++i) all.push_back(get(b, i));
  return all;
}

Value TensorList::stack(Builder& b) const {
  if (followsElements_ && source_ && !tree_ && length_.sameAs(source_.dim(0)) && length_.is(sourceLength_))
    return source_;
  TensorType stacked = elementType();
  if (stacked.shape) stacked.shape->insert(stacked.shape->begin(), length_);
  if (!b.running()) return b.unknown(stacked);
  const auto zeros = [&](const TensorType& type) {
    if (!type.isConcrete())
      malformed("the list has elements that were never written, and their shape is not known");
    return b.full(type.dtype, *type.shape, 0);
  };
  Values parts = elements(b);
  for (Value& part : parts) part = part ? part : zeros(elementType());
  return parts.empty() ? zeros(stacked) : b.stack(parts, 0);
}

std::shared_ptr<const Object> TensorList::join(const Object& other) const {
  const auto* list = dynamic_cast<const TensorList*>(&other);
  auto joined = std::make_shared<TensorList>();
  if (list != nullptr) {
    joined->length_ = length_ == list->length_ ? length_ : Dim::unknown();
    joined->declared_ = commonType(declared_, list->declared_);
    joined->written_ = written_ && list->written_ ? commonType(*written_, *list->written_)
                       : written_                 ? written_
                                                  : list->written_;
  }
  joined->followsElements_ = false;
  const bool unchanged = !followsElements_ && joined->length_ == length_ && joined->declared_ == declared_ &&
                         joined->written_ == written_;
  return unchanged ? nullptr : joined;
}

}  // namespace opscope
