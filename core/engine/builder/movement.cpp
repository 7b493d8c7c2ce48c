#include <algorithm>

#include "engine/builder/program_writer.h"

// Shape rules of the primitives that rearrange a whole tensor.
namespace opscope {
namespace {

std::vector<bool> markAxes(const Ints& axes, int64_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : axes) {
    if (marked[normalizeAxis(axis, rank)]) malformed("the axes {} name one axis twice", toString(axes));
    marked[normalizeAxis(axis, rank)] = true;
  }
  return marked;
}

// Fills in the one size that is -1 or unknown from the count of elements.
Dims completeShape(Value x, Dims shape) {
  const auto refuse = [&] { malformed("cannot reshape {} to {}", x.type().toString(), toString(shape)); };
  if (std::count(shape.begin(), shape.end(), Dim(-1)) > 1) refuse();
  Dim others = 1;
  std::vector<size_t> open;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].isInteger() && shape[i].value() < -1) refuse();
    if (shape[i].isUnknown() || shape[i].isNegative()) {
      open.push_back(i);
    } else {
      others = others * shape[i];
    }
  }
  const Dim size = x.size();
  if (open.empty() && size.differsFrom(others)) refuse();
  if (open.size() == 1 && others.is(0) && shape[open[0]].is(-1)) {
    // As in TensorFlow, the sizes that are not zero decide.
    if (size.differsFrom(0)) refuse();
    Dim missing = 1;
    for (const Dim dim : x.shape()) missing = dim.is(0) ? missing : missing * dim;
    for (const Dim dim : shape) missing = dim.is(0) || dim.is(-1) ? missing : missing / dim;
    shape[open[0]] = missing;
    return shape;
  }
  const Dim missing = open.size() == 1 && !others.is(0) ? size / others : Dim::unknown();
  if ((missing * others).differsFrom(size)) refuse();
  for (const size_t axis : open) shape[axis] = missing;
  return shape;
}

void checkMirror(PadMode mode, Dim size, Dim before, Dim after) {
  if (mode != PadMode::Constant && size.is(0) && (before + after).differsFrom(0)) {
    malformed("an empty axis can be padded only with a constant");
  }
}

}  // namespace

Value Builder::reshape(Value x, const Dims& shape) {
  Dims complete = completeShape(x, shape);
  if (x.type().isConcrete() && x.shape() == complete) return x;
  return writer_->add(prim::Reshape{}, {x}, {x.type().dtype, std::move(complete)});
}

Value Builder::squeeze(Value x, const Ints& axes) {
  if (axes.empty()) return x;
  const std::vector<bool> dropped = markAxes(axes, x.rank());
  Dims shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (dropped[i] && x.dim(i).differsFrom(1))
      malformed("cannot squeeze axis {} of {}", i, toString(x.shape()));
    if (!dropped[i]) shape.push_back(x.dim(i));
  }
  return writer_->add(prim::Reshape{}, {x}, {x.type().dtype, std::move(shape)});
}

Value Builder::squeezeAll(Value x) {
  Ints sizes = toInts(x.shape());  // A named size might be 1, which would change the rank.
  std::erase(sizes, 1);
  return reshape(x, toDims(sizes));
}

Value Builder::unsqueeze(Value x, const Ints& axes) {
  if (axes.empty()) return x;
  Dims shape;
  auto next = x.shape().begin();
  for (const bool added : markAxes(axes, x.rank() + std::ssize(axes))) shape.push_back(added ? 1 : *next++);
  return writer_->add(prim::Reshape{}, {x}, {x.type().dtype, std::move(shape)});
}

Value Builder::transpose(Value x, const Ints& permutation) {
  if (!x.type().shape && x.object() == nullptr) x = unknown({x.type().dtype, Dims(permutation.size())});
  if (std::ssize(permutation) != x.rank()) {
    malformed("the permutation {} does not fit the shape {}", toString(permutation), toString(x.shape()));
  }
  markAxes(permutation, x.rank());
  Ints axes;
  Dims shape;
  for (const int64_t axis : permutation) {
    axes.push_back(x.axis(axis));
    shape.push_back(x.dim(axis));
  }
  if (std::is_sorted(axes.begin(), axes.end())) return x;
  return writer_->add(prim::Transpose{std::move(axes)}, {x}, {x.type().dtype, std::move(shape)});
}

Value Builder::moveAxis(Value x, int64_t from, int64_t to) {
  Ints permutation = axisRange(0, x.rank());
  permutation.erase(permutation.begin() + x.axis(from));
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

Value Builder::broadcast(Value x, const Dims& shape) {
  if (!x.type().shape && x.object() == nullptr) return unknown({x.type().dtype, shape});
  const auto refuse = [&] { malformed("cannot broadcast {} to {}", toString(x.shape()), toString(shape)); };
  if (x.rank() > std::ssize(shape)) refuse();
  const int64_t added = std::ssize(shape) - x.rank();
  Dims result = shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (!x.dim(i).differsFrom(1)) continue;
    if (x.dim(i).differsFrom(shape[added + i])) refuse();
    result[added + i] = x.dim(i);
  }
  x = unsqueeze(x, axisRange(0, added));
  if (x.type().isConcrete() && x.shape() == result) return x;
  return writer_->add(prim::Broadcast{}, {x}, {x.type().dtype, std::move(result)});
}

Value Builder::concat(const Values& parts, int64_t axis) {
  if (parts.empty()) malformed("there is nothing to concatenate");
  if (parts.size() == 1) return parts[0];
  const int along = parts[0].axis(axis);
  Dims shape = parts[0].shape();
  for (size_t i = 1; i < parts.size(); ++i) {
    requireSameType(parts[0], parts[i]);
    const Dims& other = parts[i].shape();
    for (int k = 0; k < std::ssize(shape); ++k) {
      if (other.size() != shape.size() || (k != along && shape[k].differsFrom(other[k]))) {
        malformed("cannot concatenate {} and {} along axis {}", toString(parts[0].shape()), toString(other),
                  axis);
      }
      shape[k] = k == along ? shape[k] + other[k] : unify(shape[k], other[k], "sizes");
    }
  }
  return writer_->add(prim::Concat{along}, parts, {parts[0].dtype(), std::move(shape)});
}

Value Builder::stack(const Values& parts, int64_t axis) {
  Values expanded;
  for (const Value part : parts) expanded.push_back(unsqueeze(part, {axis}));
  return concat(expanded, axis);
}

Value Builder::tile(Value x, const Dims& repeats) {
  if (std::ssize(repeats) != x.rank()) {
    malformed("the repeats {} do not fit the shape {}", toString(repeats), toString(x.shape()));
  }
  // Each repeated axis gets an axis of size 1 before it, which is broadcast and then merged.
  Ints added;
  Dims repeated;
  Dims result;
  for (int i = 0; i < x.rank(); ++i) {
    if (!repeats[i].is(1)) {
      added.push_back(std::ssize(repeated));
      repeated.push_back(repeats[i]);
    }
    repeated.push_back(x.dim(i));
    result.push_back(x.dim(i) * repeats[i]);
  }
  return added.empty() ? x : reshape(broadcast(unsqueeze(x, added), repeated), result);
}

Value Builder::pad(Value x, const Dims& before, const Dims& after, PadMode mode, Value fill) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    malformed("paddings for {} axes do not fit the shape {}", before.size(), toString(x.shape()));
  }
  Dims shape;
  for (int i = 0; i < x.rank(); ++i) shape.push_back(x.dim(i) + (before[i] + after[i]));
  const auto isInteger = [](Dim dim) { return dim.isInteger(); };
  if (!std::all_of(before.begin(), before.end(), isInteger) ||
      !std::all_of(after.begin(), after.end(), isInteger)) {
    return unknown({x.dtype(), shape});
  }
  Ints leading;
  bool grows = false;
  for (int i = 0; i < x.rank(); ++i) {
    const Dim front = Dim(std::min<int64_t>(before[i].value(), 0)) * -1;
    const Dim back = Dim(std::min<int64_t>(after[i].value(), 0)) * -1;
    if (!front.is(0) || !back.is(0)) x = narrow(x, i, front, x.dim(i) - front - back);
    checkMirror(mode, x.dim(i), before[i] + front, after[i] + back);
    leading.push_back((before[i] + front).value());
    grows = grows || before[i].value() > 0 || after[i].value() > 0;
  }
  if (!grows) return x;
  fill = fill ? reshape(fill, {}) : scalarLike(x, 0);
  requireSameType(x, fill);
  return writer_->add(prim::Pad{mode, std::move(leading)}, {x, fill}, {x.dtype(), std::move(shape)});
}

Value Builder::bitcast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const auto from = static_cast<int64_t>(elementSize(x.dtype()));
  const auto to = static_cast<int64_t>(elementSize(dtype));
  if (from == 0 || to == 0) unsupported("cannot bitcast {} to {}", dtypeName(x.dtype()), dtypeName(dtype));
  Dims shape = x.shape();
  if (from > to) shape.emplace_back(from / to);
  if (from < to) {
    unify(x.dim(-1) * from, to, "the byte counts of the last axis and the new type");
    shape.pop_back();
  }
  return writer_->add(prim::Bitcast{}, {x}, {dtype, std::move(shape)});
}

}  // namespace opscope
