#include "analysis/nan/element_trace.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/cpu/compute.h"
#include "engine/primitive_traits.h"
#include "tensor/flat_index.h"

namespace opscope {
namespace {

// Positions along one axis.
struct Stretch {
  int64_t first = 0;
  int64_t count = 1;
  int64_t step = 1;
};
using Region = std::vector<Stretch>;

class Tracer {
 public:
  Tracer(const Element& element, const Program& program, std::vector<Tensor> operands)
      : element_(element),
        instruction_(program.producer(element.slot)),
        operands_(std::move(operands)),
        shape_(toInts(*program.type(element.slot).shape)),
        index_(unflatten(shape_, element.index)) {}

  std::vector<Element> trace() {
    using namespace prim;
    if (is<Reshape>()) return {{instruction_.operands[0], element_.index, element_.value}};
    if (const auto* transpose = std::get_if<Transpose>(&instruction_.primitive)) {
      Region region(index_.size());
      for (size_t i = 0; i < index_.size(); ++i) region[transpose->permutation[i]] = {index_[i]};
      return search(0, region);
    }
    if (is<Broadcast, Slice, Concat, Pad>()) return moved(-1);
    if (is<Gather, GatherElements, GatherND>()) return moved(1);
    if (is<Select>()) {
      const size_t chosen = search(0, aligned(0)).at(0).value != 0 ? 1 : 2;
      return search(chosen, aligned(chosen));
    }
    const auto* byCoordinates = std::get_if<ScatterND>(&instruction_.primitive);
    const auto* alongAxis = std::get_if<ScatterElements>(&instruction_.primitive);
    if ((byCoordinates != nullptr && byCoordinates->kind == ScatterKind::Replace) ||
        (alongAxis != nullptr && alongAxis->kind == ScatterKind::Replace)) {
      return moved(1);
    }
    std::vector<Element> found;
    for (size_t operand = 0; operand < operands_.size(); ++operand) {
      for (const Element& element : search(operand, regionOf(operand))) found.push_back(element);
    }
    return found;
  }

  Terms terms(size_t most) {
    using namespace prim;
    Terms terms;
    const auto offer = [&](std::vector<Element> term, const auto& precedes) {
      ++terms.count;
      terms.largest.insert(std::ranges::upper_bound(terms.largest, term, precedes), term);
      if (terms.largest.size() > most) terms.largest.pop_back();
    };
    if (is<MatMul, Conv>()) {
      std::vector<Element> weights;
      walk(1, regionOf(1), [&](const Element& weight) { weights.push_back(weight); });
      auto weight = weights.begin();
      walk(0, regionOf(0), [&](const Element& x) {
        if (const Element& factor = *weight++; x.index >= 0) {
          offer({x, factor}, [](const auto& a, const auto& b) {
            return isMoreSuspect(a[0].value * a[1].value, b[0].value * b[1].value);
          });
        }
      });
    } else if (is<Pool, Reduce, Softmax, Normalize>()) {
      walk(0, regionOf(0), [&](const Element& x) {
        if (x.index >= 0)
          offer({x}, [&](const auto& a, const auto& b) { return weightOf(a[0]) > weightOf(b[0]); });
      });
    } else {
      std::vector<Element> elements = trace();
      std::ranges::stable_sort(elements, isMoreSuspect, &Element::value);
      for (const Element& element : elements) terms.largest.push_back({element});
      terms.isRough = !isElementwise(instruction_.primitive) &&
                      !is<Reshape, Transpose, Broadcast, Slice, Concat, Pad>() &&
                      !is<Gather, GatherElements, GatherND>();
    }
    return terms;
  }

 private:
  template <class... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(instruction_.primitive) || ...);
  }

  // The real kernel, run on positions, shows where the element came from.
  std::vector<Element> moved(int indexOperand) const {
    std::vector<Tensor> numbered = operands_;
    Ints starts;
    int64_t next = 0;
    for (int i = 0; i < std::ssize(operands_); ++i) {
      starts.push_back(next);
      if (i == indexOperand) continue;
      numbered[i] = Tensor::uninitialized(DType::Int64, operands_[i].shape());
      const std::span<int64_t> positions = numbered[i].mutableValues<int64_t>();
      std::iota(positions.begin(), positions.end(), next);
      next += operands_[i].size();
    }
    const TensorType type{DType::Int64, toDims(shape_)};
    const int64_t position =
        cpu::compute(instruction_.primitive, numbered, {&type, 1})[0].values<int64_t>()[element_.index];
    const size_t operand = std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
    return {{instruction_.operands[operand], position - starts[operand],
             operands_[operand].at(position - starts[operand])}};
  }

  Region whole(size_t operand) const {
    Region region;
    for (const int64_t size : operands_[operand].shape()) region.push_back({0, size});
    return region;
  }

  // The one element that broadcasting pairs with the result's.
  Region aligned(size_t operand) const {
    const Ints& shape = operands_[operand].shape();
    Region region;
    for (size_t i = 0; i < shape.size(); ++i)
      region.push_back({shape[i] == 1 ? 0 : index_[index_.size() - shape.size() + i]});
    return region;
  }

  Region across(size_t operand, const Ints& axes) const {
    Region region = aligned(operand);
    for (const int64_t axis : axes) region[axis] = {0, operands_[operand].shape()[axis]};
    return region;
  }

  Region underWindow(const Window& window) const {
    Region region = aligned(0);
    for (size_t i = 0; i < window.size.size(); ++i) {
      region[i + 1] = {index_[i + 1] * window.strides[i] - window.before[i], window.size[i],
                       window.dilations[i]};
    }
    return region;
  }

  Region ofConvolution(size_t operand, const prim::Conv& conv) const {
    const int64_t perGroup = operands_[0].shape().back() / conv.groups;
    Region region = operand == 0 ? underWindow(conv.window) : whole(1);
    region.back() = operand == 0 ? Stretch{index_.back() / (shape_.back() / conv.groups) * perGroup, perGroup}
                                 : Stretch{index_.back()};
    return region;
  }

  Region ofProduct(size_t operand, const prim::MatMul& product) const {
    const size_t rank = shape_.size();
    const bool innerIsLast = operand == 0 ? !product.transposeA : product.transposeB;
    Region region = across(operand, {static_cast<int64_t>(rank - (innerIsLast ? 1 : 2))});
    region[rank - (innerIsLast ? 2 : 1)] = {index_[rank - 2 + operand]};
    return region;
  }

  Region regionOf(size_t operand) const {
    using namespace prim;
    const Primitive& primitive = instruction_.primitive;
    if (isElementwise(primitive)) return aligned(operand);
    if (const auto* product = std::get_if<MatMul>(&primitive)) return ofProduct(operand, *product);
    if (const auto* conv = std::get_if<Conv>(&primitive)) return ofConvolution(operand, *conv);
    if (const auto* pool = std::get_if<Pool>(&primitive)) return underWindow(pool->window);
    if (const auto* reduce = std::get_if<Reduce>(&primitive)) return across(0, reduce->axes);
    if (const auto* softmax = std::get_if<Softmax>(&primitive)) return across(0, {softmax->axis});
    if (const auto* cumulative = std::get_if<Cumulative>(&primitive)) return across(0, {cumulative->axis});
    if (const auto* resample = std::get_if<Resample>(&primitive); resample != nullptr && operand == 0)
      return across(0, {resample->axis});
    if (const auto* normalize = std::get_if<Normalize>(&primitive)) {
      Ints axes(shape_.size() - normalize->firstAxis);
      std::iota(axes.begin(), axes.end(), normalize->firstAxis);
      return across(0, axes);
    }
    return whole(operand);
  }

  // Calls `visit` with each element of the region in turn, whose index is -1 if it lies outside the operand.
  void walk(size_t operand, const Region& region, const std::function<void(const Element&)>& visit) const {
    const Tensor& tensor = operands_[operand];
    Ints counts;
    for (const Stretch& stretch : region) counts.push_back(stretch.count);
    for (int64_t n = 0, total = product(counts); n < total; ++n) {
      const Ints offsets = unflatten(counts, n);
      int64_t flat = 0;
      bool inside = true;
      for (size_t axis = 0; axis < region.size(); ++axis) {
        const int64_t position = region[axis].first + offsets[axis] * region[axis].step;
        inside = inside && position >= 0 && position < tensor.shape()[axis];
        flat = flat * tensor.shape()[axis] + (inside ? position : 0);
      }
      visit({instruction_.operands[operand], inside ? flat : -1, inside ? tensor.at(flat) : 0});
    }
  }

  // The most suspect element of the region, if any of it lies within the operand.
  std::vector<Element> search(size_t operand, const Region& region) const {
    std::vector<Element> best;
    walk(operand, region, [&](const Element& element) {
      if (element.index >= 0 && (best.empty() || isMoreSuspect(element.value, best[0].value)))
        best = {element};
    });
    return best;
  }

  // How much an element of a row or window has to say in the result.
  std::pair<int, double> weightOf(const Element& element) const {
    const auto* reduce = std::get_if<prim::Reduce>(&instruction_.primitive);
    const auto* pool = std::get_if<prim::Pool>(&instruction_.primitive);
    const bool picks =
        (pool != nullptr && pool->kind == PoolKind::Max) ||
        (reduce != nullptr && (reduce->kind == ReduceKind::Max || reduce->kind == ReduceKind::Min));
    const bool isOwn = picks ? element.value == element_.value
                             : is<prim::Softmax, prim::Normalize>() && element.index == element_.index;
    const double size = is<prim::Softmax>() ? element.value : std::abs(element.value);
    if (std::isnan(size)) return {3, 0};
    return {size == HUGE_VAL && !picks ? 2 : isOwn ? 1 : 0, size};
  }

  const Element& element_;
  const Instruction& instruction_;
  std::vector<Tensor> operands_;
  Ints shape_;
  Ints index_;
};

}  // namespace

bool isMoreSuspect(double a, double b) {
  const auto level = [](double x) { return std::isnan(x) ? 3 : !std::isinf(x) ? 0 : x > 0 ? 2 : 1; };
  return level(a) != level(b) ? level(a) > level(b) : std::abs(a) > std::abs(b);
}

std::vector<Element> contributorsTo(const Element& element, const Program& program,
                                    std::vector<Tensor> operands) {
  if (operands.empty()) return {};
  return Tracer(element, program, std::move(operands)).trace();
}

Terms termsOf(const Element& element, const Program& program, std::vector<Tensor> operands, size_t most) {
  if (operands.empty()) return {};
  return Tracer(element, program, std::move(operands)).terms(most);
}

}  // namespace opscope
