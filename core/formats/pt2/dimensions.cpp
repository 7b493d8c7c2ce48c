#include "formats/pt2/dimensions.h"

#include "formats/pt2/argument_reader.h"
#include "formats/pt2/guards.h"

namespace opscope::pt2 {
namespace {

const Json::array_t& guardsOf(const Json& program) {
  static const Json::array_t none;
  const Json* guards = optionalField(program, "guards_code");
  return guards == nullptr ? none : listOf(*guards);
}

const Json& tensorsOf(const Json& program) {
  return program.at("graph_module").at("graph").at("tensor_values");
}

std::optional<std::string> soleName(Dim size) {
  const std::vector<std::string> names = size.names();
  return names.size() == 1 && size == Dim::named(names[0]) ? std::optional(names[0]) : std::nullopt;
}

// A size of 4*s0 that was 32 tells that s0 was 8.
void readUsualSize(const Json& size, const SymbolSizes& symbols, Model& model) {
  const Choice choice = choiceOf(size);
  const Json* hint = choice.kind == "as_expr" ? optionalField(choice.value, "hint") : nullptr;
  const std::vector<std::string> names = readSize(size, symbols).names();
  if (hint == nullptr || names.size() != 1) return;
  const auto at = [&](Dim value) { return readSize(size, [value](std::string_view) { return value; }); };
  const Dim exported = integerOf(choiceOf(*hint).value);
  const Dim slope = at(1) - at(0);
  const Dim usual = slope.is(0) ? Dim::unknown() : (exported - at(0)) / slope;
  if (usual.isInteger() && at(usual) == exported) model.dimensionRanges[names[0]].usual = usual.value();
}

void narrowRange(DimensionRange& range, const Json& bounds) {
  // PyTorch writes 2 for any size that is dynamic, but takes 0 and 1 too.
  const Json* least = optionalField(bounds, "min_val");
  if (least != nullptr && integerOf(*least) > 2) range.least = std::max(range.least, integerOf(*least));
  if (const Json* most = optionalField(bounds, "max_val"))
    range.most = std::min(range.most.value_or(INT64_MAX), integerOf(*most));
}

}  // namespace

SymbolSizes unifiedSymbols(const Json& program) {
  const auto renamed = std::make_shared<std::map<std::string, std::string, std::less<>>>();
  SymbolSizes symbols = [renamed](std::string_view name) {
    for (auto next = renamed->find(name); next != renamed->end(); next = renamed->find(name))
      name = next->second;
    return Dim::named(name);
  };
  const InputSizes sizes = [&](const std::string& input, int64_t axis) {
    const Json* meta = optionalField(tensorsOf(program), input);
    const bool hasAxis = meta != nullptr && axis >= 0 && axis < std::ssize(meta->at("sizes"));
    return hasAxis ? readSize(listOf(meta->at("sizes")).at(axis), symbols) : Dim::unknown();
  };
  for (const Json& guard : guardsOf(program)) {
    const Dim zero = evaluateGuard(textOf(guard), sizes).mustBeZero;
    const std::vector<std::string> names = zero.names();
    if (names.size() != 2 || names[0] == names[1]) continue;
    const Dim difference = Dim::named(names[0]) - Dim::named(names[1]);
    if (zero == difference || zero == difference * -1) renamed->emplace(names[1], names[0]);
  }
  return symbols;
}

void readDimensions(const Json& program, const SymbolSizes& symbols, Model& model, Graph& graph) {
  std::map<std::string, ValueId> inputs;
  for (const ValueId input : graph.inputs) {
    inputs.emplace(graph.values[input].name, input);
    if (const Json* meta = optionalField(tensorsOf(program), graph.values[input].name)) {
      for (const Json& size : listOf(meta->at("sizes"))) readUsualSize(size, symbols, model);
    }
  }
  for (const auto& [symbol, bounds] : program.at("range_constraints").items()) {
    const auto range = model.dimensionRanges.find(soleName(symbols(symbol)).value_or(""));
    if (range != model.dimensionRanges.end()) narrowRange(range->second, bounds);
  }
  const auto ids = std::make_shared<const std::map<std::string, ValueId>>(std::move(inputs));
  for (const Json& guard : guardsOf(program)) {
    const auto isBroken = [ids, text = textOf(guard)](const InputCondition::Sizes& sizeOf) {
      const InputSizes sizes = [&](const std::string& input, int64_t axis) {
        const auto found = ids->find(input);
        return found == ids->end() ? Dim::unknown() : sizeOf(found->second, axis);
      };
      return evaluateGuard(text, sizes).holds == false;
    };
    graph.conditions.push_back({readableGuard(textOf(guard)), isBroken});
  }
}

}  // namespace opscope::pt2
