#include "runner/generating/input_plan.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "runner/conditions.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

Weight wholeNumbers(DType dtype, const Ints& shape, const InputRole& role, uint64_t seed) {
  const auto make = [=] {
    checkedByteSize(DType::Int64, shape);
    Ints values(product(shape), role.value);
    std::mt19937_64 engine(seed);
    const int64_t length = shape.empty() ? 1 : shape.back();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (role.kind == InputRole::Kind::Ids) values[i] = static_cast<int64_t>(engine() % role.limit);
      if (role.kind == InputRole::Kind::Positions) values[i] = (role.value + i % length) % role.limit;
    }
    return Tensor::fromInts(dtype, shape, values);
  };
  // A weight of one seed is taken to hold the same data wherever it is used.
  uint64_t key = seed;
  for (const int64_t part : {static_cast<int64_t>(role.kind), role.value, role.limit})
    key = (key ^ (key >> 29) ^ static_cast<uint64_t>(part)) * 0xbf58476d1ce4e5b9;
  return Weight::seeded(dtype, shape, key, make);
}

std::string describe(const InputRole& role, uint64_t seed) {
  switch (role.kind) {
    case InputRole::Kind::Ids: return fmt::format(" from seed {}: ids below {}", seed, role.limit);
    case InputRole::Kind::Positions: return fmt::format(": positions from {} on", role.value);
    case InputRole::Kind::Mask: return fmt::format(": a mask of {}", role.value == 0 ? "zeros" : "ones");
    case InputRole::Kind::Lengths: return fmt::format(": lengths of {}", role.value);
    default: return fmt::format(" from seed {}", seed);
  }
}

}  // namespace

const DimSizes& InputPlan::sizes(const Task& task) {
  if (!sizes_) {
    sizes_ = chooseSizes(model_, options_, task);
    types_ = inputTypes(model_.graphs[options_.root], sizes_->sizes);
    openTypes_ = inputTypes(model_.graphs[options_.root], options_.dims);
    hasSizesOfSamples_ = std::ranges::all_of(types_, [&](const auto& input) {
      return sampleOf(model_, options_, input.first) == nullptr || fitsSample(input.first);
    });
  }
  return sizes_->sizes;
}

const TensorType& InputPlan::typeOf(ValueId input, const Task& task) {
  sizes(task);
  return types_.at(input);
}

InputRole InputPlan::roleOf(ValueId input, const Task& task) {
  const TensorType& type = typeOf(input, task);
  // A lone image or signal is neither a mask nor a list of ids.
  if (types_.size() == 1 && isFloat(type.dtype) && type.shape && type.shape->size() > 2) return {};
  if (!roles_) roles_ = rolesOfInputs(model_, options_, sizes(task), task);
  return roles_->contains(input) ? roles_->at(input) : InputRole();
}

bool InputPlan::fitsSample(ValueId input) const {
  const TensorType& type = types_.at(input);
  const Weight* sample = sampleOf(model_, options_, input);
  return sample != nullptr && (type.dtype == DType::Unknown || type.dtype == sample->dtype()) &&
         (!type.shape || type.shape == sample->type().shape);
}

InputPlan::Supply InputPlan::supply(ValueId input, const Task& task) {
  sizes(task);
  const auto standsAlone = [&] {
    const InputRole::Kind kind = roleOf(input, task).kind;
    return kind == InputRole::Kind::Data || kind == InputRole::Kind::Ids;
  };
  if (!fitsSample(input) || (!hasSizesOfSamples_ && !standsAlone()))
    return generate(input, options_.seed, task);
  const bool isOwn = model_.graphs[options_.root].values[input].sample.has_value();
  return {*sampleOf(model_, options_, input),
          fmt::format("it has the sample that was saved with the {}model", isOwn ? "" : "other "), true};
}

InputPlan::Supply InputPlan::generate(ValueId input, uint64_t seed, const Task& task) {
  TensorType type = typeOf(input, task);
  if (!isReal(type.dtype))
    unsupported("it is {}, which opscope cannot generate; feed it or a later tensor", type.toString());
  const bool isSwitch = type.dtype == DType::Bool && type.elementCount().is(1);
  const bool isFlag = (!type.shape || isSwitch) && decidesBranch(model_, options_.root, input);
  if (isFlag && !type.shape) type.shape = Dims();
  if (!type.shape) unsupported("the model does not give its shape, so it cannot be generated; feed it");
  const Ints shape = toInts(*type.shape);
  // It is nearly always "training" or "use the cache", and a random choice of that would help nobody.
  if (isFlag && type.dtype == DType::Bool)
    return {Weight(Tensor::zeros(DType::Bool, shape)), "taken as false, since it decides a branch"};
  hasUsedChoice_ = hasUsedChoice_ || (openTypes_.at(input).shape && !openTypes_.at(input).isConcrete());

  const InputRole role = roleOf(input, task);
  const uint64_t own = seed * 0x9e3779b97f4a7c15 + input;
  const std::string what = "generated " + type.toString() + describe(role, seed);
  if (role.kind != InputRole::Kind::Data) return {wholeNumbers(type.dtype, shape, role, own), what};
  return {Weight::seeded(type.dtype, shape, own,
                         [dtype = type.dtype, shape, own] { return generateTensor(dtype, shape, own); }),
          what};
}

std::string InputPlan::chosenSizes() const {
  constexpr size_t mostListed = 12;
  if (!hasUsedChoice_ || !sizes_) return "";
  std::vector<std::string> parts;
  for (const std::string& name : sizes_->chosen) {
    if (parts.size() == mostListed)
      return joined(parts, ", ") + fmt::format(" and {} more", sizes_->chosen.size() - mostListed);
    parts.push_back(fmt::format("{}={}", printable(name, 60), sizes_->sizes.at(name)));
  }
  return joined(parts, ", ");
}

}  // namespace opscope
