#include <algorithm>

#include "base/limits.h"
#include "engine/builder/program_writer.h"

// Shape rules of slices and splits.
namespace opscope {
namespace {

struct Span {
  Dim start;
  Dim count;
};

Span resolveExactly(int64_t size, const SliceRange& range) {
  const bool forward = range.step > 0;
  const auto position = [&](const std::optional<Dim>& end, int64_t fallback) {
    if (!end) return fallback;
    const int64_t index = end->value() < 0 ? end->value() + size : end->value();
    return forward ? std::clamp<int64_t>(index, 0, size) : std::clamp<int64_t>(index, -1, size - 1);
  };
  const int64_t start = position(range.start, forward ? 0 : size - 1);
  const int64_t stop = position(range.stop, forward ? size : -1);
  const int64_t distance = forward ? stop - start : start - stop;
  if (distance <= 0) return {0, 0};
  return {start, 1 + (forward ? (distance - 1) / range.step : -((distance - 1) / range.step))};
}

Dim smaller(Dim wanted, Dim there) {
  return wanted.isInteger() ? cappedName(there, wanted) : cappedName(wanted, there);
}

Span resolve(Builder& b, Dim size, const SliceRange& range) {
  if (range.step == 0) malformed("a slice has a step of 0");
  const auto isExact = [](const std::optional<Dim>& end) { return !end || end->isInteger(); };
  if (size.isInteger() && isExact(range.start) && isExact(range.stop))
    return resolveExactly(size.value(), range);
  // Exporters write "to the end" as a huge number.
  const auto isFar = [&](const std::optional<Dim>& end, int sign) {
    return !end ||
           (end->isInteger() && (sign > 0 ? end->value() >= INT32_MAX : end->value() <= -INT32_MAX)) ||
           (sign > 0 && end->sameAs(size));
  };
  if (range.step == -1 && (isFar(range.start, 1) || range.start->is(-1)) && isFar(range.stop, -1))
    return {{}, size};
  if (range.step < 0) return {};
  // Shapes with names are those for inputs that are not empty.
  const auto isSize = [](Dim dim) { return dim.atLeast(0, 1); };
  const auto fromFront = [&](Dim end) { return end.isNegative() ? end + size : isSize(end) ? end : Dim(); };
  const Dim start = isFar(range.start, -1) ? 0 : fromFront(*range.start);
  Dim stop = isFar(range.stop, 1) ? size : fromFront(*range.stop);
  if (start.is(0) && stop == size) return {0, ceilDiv(size, range.step)};
  if (isSize(stop - size)) stop = size;
  if (!isSize(start)) {
    const bool takesTheLast = range.step == 1 && range.start->isNegative() && stop.sameAs(size);
    return {{}, takesTheLast ? smaller(*range.start * -1, size) : Dim::unknown()};
  }
  if (!isSize(stop - start)) return {};
  if (isSize(size - stop)) return {start, ceilDiv(stop - start, range.step)};
  if (range.step != 1) return {};
  if (!size.isInteger() && !stop.isInteger()) b.writer().expectEqual(size, stop);
  return {start, smaller(stop - start, size - start)};
}

Value addSlice(Builder& b, Value x, const std::vector<Span>& spans, Ints steps) {
  Dims shape;
  Ints starts;
  bool whole = true;
  for (int i = 0; i < x.rank(); ++i) {
    shape.push_back(spans[i].count);
    if (spans[i].start.isInteger()) starts.push_back(spans[i].start.value());
    if (spans[i].count.is(1) || spans[i].count.is(0)) steps[i] = 1;  // A huge step must not reach a kernel.
    whole = whole && spans[i].start.is(0) && steps[i] == 1 && spans[i].count.sameAs(x.dim(i));
  }
  if (whole) return x;
  if (starts.size() != shape.size()) return b.unknown({x.type().dtype, shape});
  return b.writer().add(prim::Slice{std::move(starts), std::move(steps)}, {x},
                        {x.type().dtype, std::move(shape)});
}

std::vector<Span> wholeSpans(Value x) {
  std::vector<Span> spans;
  for (const Dim dim : x.shape()) spans.push_back({0, dim});
  return spans;
}

}  // namespace

Value Builder::slice(Value x, const std::vector<SliceRange>& ranges) {
  if (std::ssize(ranges) > x.rank()) {
    malformed("a slice of {} axes does not fit the shape {}", ranges.size(), toString(x.shape()));
  }
  std::vector<Span> spans = wholeSpans(x);
  Ints steps(x.rank(), 1);
  for (int i = 0; i < std::ssize(ranges); ++i) {
    spans[i] = resolve(*this, x.dim(i), ranges[i]);
    steps[i] = ranges[i].step;
  }
  return addSlice(*this, x, spans, steps);
}

Value Builder::slice(Value x, int64_t axis, const SliceRange& range) {
  std::vector<SliceRange> ranges(x.axis(axis) + 1);
  ranges.back() = range;
  return slice(x, ranges);
}

Value Builder::narrow(Value x, int64_t axis, Dim start, Dim length) {
  const auto isNegative = [](Dim dim) { return dim.isInteger() && dim.value() < 0; };
  if (isNegative(start) || isNegative(length) || isNegative(x.dim(axis) - start - length)) {
    malformed("{} elements from position {} on are not within axis {} of {}", length.toString(),
              start.toString(), axis, toString(x.shape()));
  }
  std::vector<Span> spans = wholeSpans(x);
  spans[x.axis(axis)] = {start, length};
  return addSlice(*this, x, spans, Ints(x.rank(), 1));
}

Value Builder::pick(Value x, int64_t axis, Dim index) {
  const Dim start = index.isInteger() && index.value() < 0 ? index + x.dim(axis) : index;
  return squeeze(narrow(x, axis, start, 1), {axis});
}

Values Builder::split(Value x, int64_t axis, const Dims& sizes) {
  Dim rest = x.dim(axis);
  for (const Dim size : sizes) rest = size.is(-1) ? rest : rest - size;
  const auto open = std::count(sizes.begin(), sizes.end(), Dim(-1));
  if (open > 1 || (open == 0 && rest.differsFrom(0))) {
    malformed("cannot split axis {} of {} into {}", axis, toString(x.shape()), toString(sizes));
  }
  Values parts;
  Dim start = 0;
  for (const Dim size : sizes) {
    parts.push_back(narrow(x, axis, start, size.is(-1) ? rest : size));
    start = start + parts.back().dim(axis);
  }
  return parts;
}

Values Builder::splitEvenly(Value x, int64_t axis, int64_t count) {
  if (count > limits::outputsPerNode)
    overLimit("a split into {} parts is past the limit of {}", count, limits::outputsPerNode);
  if (count <= 0 || (x.dim(axis) / count * count).differsFrom(x.dim(axis))) {
    malformed("cannot split axis {} of {} into {} equal parts", axis, toString(x.shape()), count);
  }
  return split(x, axis, Dims(count, x.dim(axis) / count));
}

}  // namespace opscope
