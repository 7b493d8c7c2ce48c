#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/builder/program_writer.h"

// The Builder's reading of values, and the values that it makes from nothing.
namespace opscope {
namespace {

Tensor oneElement(Builder& b, Value x) {
  if (x.size().differsFrom(1)) malformed("expected one number, but the tensor is {}", x.type().toString());
  return b.evaluate(x);
}

Dim countRange(Builder& b, Value start, Value limit, Value step) {
  if (isFloat(start.dtype()) && b.tryEvaluate(start) && b.tryEvaluate(limit) && b.tryEvaluate(step)) {
    // Counted in the tensors' own precision, as the frameworks do.
    const double count = std::ceil(b.number((limit - start) / step));
    if (!(count < 0x1p62)) malformed("the range has no end: its step is {}", b.number(step));
    return static_cast<int64_t>(std::max(count, 0.0));
  }
  // A fraction is no size, and must not be cut down to one.
  const auto size = [&](Value x) {
    const std::optional<Tensor> known = b.tryEvaluate(x);
    return known ? elementsOf(*known)[0] : b.dims(x)[0];
  };
  const Dim stride = size(step);
  if (stride.is(0)) malformed("the range has no end: its step is 0");
  const Dim count = ceilDiv(size(limit) - size(start), stride);
  return count.atLeast(0, 1) ? count : count.isNegative() ? 0 : Dim::unknown();
}

}  // namespace

Builder::Builder(Program& program, Evaluator evaluator)
    : writer_(std::make_unique<ProgramWriter>(*this, program, std::move(evaluator))) {}

Builder::~Builder() = default;

bool Builder::running() const { return writer_->running(); }
void Builder::setOrigin(int32_t origin) { writer_->setOrigin(origin); }

std::optional<Tensor> Builder::tryEvaluate(Value x) { return writer_->evaluate(x); }

Tensor Builder::evaluate(Value x) {
  std::optional<Tensor> tensor = tryEvaluate(x);
  if (!tensor) throw NotKnown();
  return *tensor;
}

Ints Builder::ints(Value x) { return evaluate(x).toInts(); }
int64_t Builder::integer(Value x) { return oneElement(*this, x).toInts()[0]; }
double Builder::number(Value x) { return oneElement(*this, x).at(0); }
std::vector<double> Builder::numbers(Value x) { return evaluate(x).toDoubles(); }

Dims Builder::dims(Value x) {
  if (const std::optional<Tensor> tensor = tryEvaluate(x)) return toDims(tensor->toInts());
  const int64_t count = x.size().value();
  if (count > KnownValues::mostElements) throw NotKnown();
  Dims elements = writer_->known().content(x.slot()).elements;
  elements.resize(count);
  return elements;
}

Value Builder::input(const Weight& data) {
  return running() ? writer_->add(prim::Input{data}, {}, data.type()) : unknown(data.type());
}

Value Builder::unknown(const TensorType& type) {
  if (running()) unsupported("the result, {}, cannot be computed", type.toString());
  return writer_->add(prim::Unknown{}, {}, type);
}

Value Builder::constant(const Weight& data) {
  const Tensor& element = data.repeatedElement();
  if (!element.valid() || element.dtype() == DType::String || data.size() <= KnownValues::mostElements) {
    return writer_->addConstant(data);
  }
  return broadcast(constant(element), toDims(data.shape()));
}

Value Builder::constant(const Tensor& data) { return writer_->addConstant(Weight(data)); }
Value Builder::scalar(DType dtype, double value) { return writer_->addScalar(dtype, value); }
Value Builder::full(DType dtype, const Dims& shape, double value) {
  return broadcast(scalar(dtype, value), shape);
}

Value Builder::fromDims(const Dims& dims, DType dtype) {
  if (std::all_of(dims.begin(), dims.end(), [](Dim dim) { return dim.isInteger(); })) {
    return constant(Tensor::fromInts(dtype, {std::ssize(dims)}, toInts(dims)));
  }
  const Value result = unknown({dtype, Dims{std::ssize(dims)}});
  writer_->known().setElements(result.slot(), dims);
  return result;
}

Value Builder::fromDim(Dim dim, DType dtype) { return reshape(fromDims({dim}, dtype), {}); }

Value Builder::shapeOf(Value x, DType dtype) {
  if (!x.type().shape && x.object() == nullptr) return unknown({dtype, Dims(1)});
  return fromDims(x.shape(), dtype);
}

Value Builder::iota(DType dtype, Dim count) {
  return writer_->add(prim::Range{}, {scalar(dtype, 0), scalar(dtype, 1)}, {dtype, Dims{count}});
}

Value Builder::range(Value start, Value limit, Value step) {
  requireReal(start);
  requireSameType(start, limit);
  requireSameType(start, step);
  start = reshape(start, {});
  step = reshape(step, {});
  const Dim count = countRange(*this, start, reshape(limit, {}), step);
  return writer_->add(prim::Range{}, {start, step}, {start.dtype(), Dims{count}});
}

Value Builder::random(Distribution distribution, DType dtype, const Dims& shape, uint64_t key,
                      const std::array<uint64_t, 2>& counter) {
  if (!isFloat(dtype) && !(isInteger(dtype) && distribution == Distribution::Uniform)) {
    unsupported("there are no such random numbers of type {}", dtypeName(dtype));
  }
  return writer_->add(prim::Random{distribution, key, counter}, {}, {dtype, shape});
}

Value Builder::object(std::shared_ptr<const Object> object) { return writer_->addObject(std::move(object)); }

Ints axisRange(int64_t first, int64_t end) {
  Ints axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace opscope
