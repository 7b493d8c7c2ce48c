#include "formats/mindir/terms.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "formats/mindir/fields.h"
#include "formats/mindir/tensors.h"

namespace opscope::mindir {
namespace {

// An item of a tuple has its value in the field for lists.
AttributeValue readScalar(const wire::Message& attribute, DType dtype) {
  const auto either = [&](uint32_t single, uint32_t repeated) {
    const auto field = attribute.find(single);
    return field ? field : attribute.find(repeated);
  };
  if (dtype == DType::String) {
    const auto text = either(attribute_field::text, attribute_field::texts);
    return text ? text->string() : std::string();
  }
  if (const auto field = either(attribute_field::float32, attribute_field::floats))
    return static_cast<double>(field->float32());
  if (const auto field = either(attribute_field::float64, attribute_field::doubles)) return field->float64();
  const auto field = either(attribute_field::integer, attribute_field::integers);
  if (!field || isFloat(dtype)) return {};
  if (dtype == DType::Bool) return field->flag();
  return field->integer();
}

template <class T>
bool allHold(std::span<const Term> items) {
  return std::ranges::all_of(items, [](const Term& item) { return std::holds_alternative<T>(item.literal); });
}

template <class T>
std::vector<T> listOf(std::span<const Term> items) {
  std::vector<T> list;
  for (const Term& item : items) list.push_back(std::get<T>(item.literal));
  return list;
}

}  // namespace

Term Term::tupleOf(std::vector<Term> items) {
  Term tuple{.kind = Kind::Tuple};
  for (const Term& item : items) {
    tuple.depth = std::max(tuple.depth, item.depth + 1);
    tuple.size += item.size;
  }
  if (tuple.size > limits::outputsPerNode || tuple.depth > limits::nestingDepth)
    overLimit("a tuple has more than {} items or {} levels", limits::outputsPerNode, limits::nestingDepth);
  tuple.parts = std::make_shared<const std::vector<Term>>(std::move(items));
  return tuple;
}

Term readConstant(const wire::Message& attribute, const std::string& name, const Model& model) {
  const int64_t kind = attribute.integer(attribute_field::kind);
  if (kind == attribute_kind::none) return {};
  if (kind == attribute_kind::stateMonad || kind == attribute_kind::ioMonad) return {Term::Kind::Monad};
  if (kind == attribute_kind::tuple || kind == attribute_kind::list) {
    std::vector<Term> items;
    for (const wire::Field& field : attribute) {
      if (field.number == attribute_field::items && std::ssize(items) <= limits::outputsPerNode)
        items.push_back(readConstant(field.message(), fmt::format("{}[{}]", name, items.size()), model));
    }
    return Term::tupleOf(std::move(items));
  }
  if (kind == attribute_kind::tensors) {
    const wire::Message tensor = attribute.message(attribute_field::tensors);
    // A tensor without data names a type.
    if (!tensor.find(tensor_field::data) && !tensor.find(tensor_field::external))
      return {Term::Kind::Literal, readTensorType(tensor).dtype};
    ValueInfo info = readStoredTensor(tensor, model);
    info.name = name;
    return {.kind = Term::Kind::Stored, .info = std::make_shared<ValueInfo>(std::move(info))};
  }
  const DType dtype = dtypeFromNumber(kind);
  return {Term::Kind::Literal, dtype == DType::Unknown ? AttributeValue() : readScalar(attribute, dtype)};
}

AttributeValue asAttribute(const Term& term) {
  if (term.kind != Term::Kind::Tuple) return term.literal;
  if (allHold<int64_t>(term.items())) return listOf<int64_t>(term.items());
  if (allHold<std::string>(term.items())) return listOf<std::string>(term.items());
  std::vector<double> numbers;
  for (const Term& item : term.items()) {
    if (const auto* number = std::get_if<double>(&item.literal)) numbers.push_back(*number);
    if (const auto* whole = std::get_if<int64_t>(&item.literal))
      numbers.push_back(static_cast<double>(*whole));
  }
  if (numbers.size() != term.items().size()) return {};
  return numbers;
}

std::optional<Tensor> asTensor(const Term& term) {
  const AttributeValue value = asAttribute(term);
  if (const auto* flag = std::get_if<bool>(&value)) return Tensor::scalar(DType::Bool, *flag ? 1 : 0);
  if (const auto* whole = std::get_if<int64_t>(&value)) return Tensor::fromInts(DType::Int64, {}, {*whole});
  if (const auto* number = std::get_if<double>(&value)) return Tensor::scalar(DType::Float32, *number);
  if (const auto* list = std::get_if<Ints>(&value))
    return Tensor::fromInts(DType::Int64, {std::ssize(*list)}, *list);
  if (const auto* list = std::get_if<std::vector<double>>(&value))
    return Tensor::fromDoubles(DType::Float32, {std::ssize(*list)}, *list);
  return std::nullopt;
}

}  // namespace opscope::mindir
