#include <cmath>

#include "analysis/value_origin.h"
#include "base/text.h"
#include "window/models/property_table.h"

namespace opscope::gui {
namespace {

std::string elementText(const Model& model, const TensorRef& tensor, const Ints& index) {
  return printable(qualifiedName(model, tensor), 60) + (index.empty() ? "" : toString(index));
}

std::string valueText(double value) { return std::isnan(value) ? "NaN" : fmt::format("{:.6g}", value); }

}  // namespace

PropertyTable whyProperties(const Model& model, const TensorRef& tensor, const ValueOrigin& origin) {
  PropertyTable table{.name = elementText(model, tensor, origin.index) + " = " + valueText(origin.value)};
  if (!origin.node) {
    table.description = "No node computes it: it is stored in the model, or is an input.";
    return table;
  }
  std::vector<PropertyTable::Row> rows;
  size_t products = 0;
  for (const ValueOrigin::Term& term : origin.terms) {
    if (term.product)
      rows.push_back(
          {.value = fmt::format("Term {} is {}, from", ++products, valueText(*term.product)), .faint = true});
    for (const ValueOrigin::Source& source : term.sources) {
      rows.push_back(
          {.value = elementText(model, source.tensor, source.index) + " = " + valueText(source.value),
           .link = source.isReachable ? SheetLink(ElementLink{source.tensor, source.flatIndex}) : SheetLink(),
           .isIndented = term.product.has_value()});
    }
  }
  const std::string op = printable(nodeAt(model, *origin.node).op, 40);
  table.description =
      rows.empty()     ? op + " makes it of no element of its inputs."
      : origin.isRough ? op + " is not traced exactly. These are the largest elements that it may read."
      : origin.termCount > 1
          ? fmt::format("{} makes it of {} terms. Those that weigh most:", op, origin.termCount)
          : op + " makes it of:";
  table.add("", rows);
  return table;
}

}  // namespace opscope::gui
