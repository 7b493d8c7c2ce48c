#include "formats/lowering/arrays/einsum.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/lowering/layers/activations.h"

namespace opscope {
namespace {

// One for each axis: a letter's code, or for the axes of an ellipsis, -1 for the last, -2 and so on.
using Labels = Ints;
using LabelSet = std::set<int64_t>;

constexpr std::string_view ellipsis = "...";

struct Term {
  Value value;
  Labels labels;

  int64_t axisOf(int64_t label) const {
    return std::find(labels.begin(), labels.end(), label) - labels.begin();
  }
  bool has(int64_t label) const { return axisOf(label) < static_cast<int64_t>(labels.size()); }
};

Labels concatenated(Labels first, const Labels& second, const Labels& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

Labels letters(std::string_view text) {
  for (const char letter : text) {
    if ((letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z')) {
      malformed("the equation has {} where only letters can stand", inQuotes(text));
    }
  }
  return {text.begin(), text.end()};
}

Labels parseLabels(std::string_view text, int64_t ellipsisAxes) {
  const size_t dots = text.find(ellipsis);
  if (dots == std::string_view::npos) return letters(text);
  return concatenated(letters(text.substr(0, dots)), axisRange(-ellipsisAxes, 0),
                      letters(text.substr(dots + ellipsis.size())));
}

std::vector<Term> parseOperands(std::string_view text, const Values& operands) {
  const size_t count = std::count(text.begin(), text.end(), ',') + 1;
  if (count != operands.size())
    malformed("the equation has {} operands, but the node has {}", count, operands.size());
  std::vector<Term> terms;
  for (const Value operand : operands) {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const auto unnamed = operand.rank() - static_cast<int64_t>(parseLabels(part, 0).size());
    terms.push_back({widened(operand), parseLabels(part, std::max<int64_t>(unnamed, 0))});
    if (terms.back().labels.size() != operand.shape().size()) {
      malformed("{} does not fit an operand of shape {}", inQuotes(part), toString(operand.shape()));
    }
  }
  return terms;
}

// With no text, the ellipsis and then the letters that appear once, in alphabetical order.
Labels parseResult(std::optional<std::string_view> text, const std::vector<Term>& terms) {
  std::map<int64_t, int> uses;
  for (const Term& term : terms) {
    for (const int64_t label : term.labels) ++uses[label];
  }
  Labels result;
  if (!text) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) result.push_back(label);
    }
    return result;
  }
  result = parseLabels(*text, uses.empty() ? 0 : std::max<int64_t>(-uses.begin()->first, 0));
  for (const int64_t label : result) {
    if (!uses.contains(label)) malformed("no operand has the result's label '{}'", static_cast<char>(label));
    if (std::count(result.begin(), result.end(), label) > 1) {
      unsupported("the result repeats the label '{}'", static_cast<char>(label));
    }
  }
  return result;
}

Term withoutRepeats(Term term) {
  Builder& b = term.value.builder();
  for (int64_t second = term.value.rank() - 1; second > 0;) {
    const int64_t label = term.labels[second];
    const int64_t first = term.axisOf(label);
    if (first < second) {
      const Dim size = term.value.dim(first);
      if (size.differsFrom(term.value.dim(second))) {
        malformed("label '{}' has two sizes in shape {}", static_cast<char>(label),
                  toString(term.value.shape()));
      }
      const Value positions = b.iota(DType::Int64, size);
      const Value square = b.moveAxis(b.moveAxis(term.value, first, 0), second, 1);
      term.value = b.moveAxis(b.gatherND(square, b.stack({positions, positions}, 1)), 0, first);
      term.labels.erase(term.labels.begin() + second);
    }
    --second;
  }
  return term;
}

// Sums over the labels that `needed` lacks.
Term keepOnly(const Term& term, const LabelSet& needed) {
  Ints axes;
  Labels kept;
  for (const int64_t label : term.labels) {
    if (needed.contains(label)) {
      kept.push_back(label);
    } else {
      axes.push_back(term.axisOf(label));
    }
  }
  return {term.value.builder().reduce(ReduceKind::Sum, term.value, axes, false), kept};
}

// The labels of `term` that must outlast its product with `other`. An axis of size 1 that broadcasts
// against the other's need not.
LabelSet labelsToKeep(const Term& term, const Term& other, const LabelSet& later) {
  LabelSet kept;
  for (const int64_t label : term.labels) {
    if (!other.has(label)) {
      if (later.contains(label)) kept.insert(label);
    } else if (!term.value.dim(term.axisOf(label)).is(1) || other.value.dim(other.axisOf(label)).is(1)) {
      kept.insert(label);
    }
  }
  return kept;
}

Term reduceBeforeProduct(const Term& term, const Term& other, const LabelSet& later) {
  return keepOnly(term, labelsToKeep(term, other, later));
}

Dims sizesOf(const Term& term, const Labels& labels) {
  Dims sizes;
  for (const int64_t label : labels) sizes.push_back(term.value.dim(term.axisOf(label)));
  return sizes;
}

Value arranged(const Term& term, const Labels& order) {
  Ints permutation;
  for (const int64_t label : order) permutation.push_back(term.axisOf(label));
  return term.value.builder().transpose(term.value, permutation);
}

Value asMatrices(const Term& term, const Labels& batch, const Labels& rows, const Labels& columns) {
  Dims shape = sizesOf(term, batch);
  shape.insert(shape.end(), {product(sizesOf(term, rows)), product(sizesOf(term, columns))});
  return term.value.builder().reshape(arranged(term, concatenated(batch, rows, columns)), shape);
}

// `later` holds the labels of the result and of the operands still to come.
Term multiply(Term left, Term right, const LabelSet& later) {
  Builder& b = left.value.builder();
  left = reduceBeforeProduct(left, right, later);
  right = reduceBeforeProduct(right, left, later);
  left = reduceBeforeProduct(left, right, later);  // The right one may just have lost a label.

  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;
  for (const int64_t label : left.labels) {
    (!right.has(label) ? rows : later.contains(label) ? batch : inner).push_back(label);
  }
  for (const int64_t label : right.labels) {
    if (!left.has(label)) columns.push_back(label);
  }
  broadcastShapes(sizesOf(left, inner), sizesOf(right, inner));  // Throws if they differ.

  const Value matrices =
      b.matMul(asMatrices(left, batch, rows, inner), asMatrices(right, batch, inner, columns));
  Dims shape(matrices.shape().begin(), matrices.shape().end() - 2);
  for (const Dim size : sizesOf(left, rows)) shape.push_back(size);
  for (const Dim size : sizesOf(right, columns)) shape.push_back(size);
  return {b.cast(b.reshape(matrices, shape), left.value.dtype()), concatenated(batch, rows, columns)};
}

}  // namespace

Value einsum(std::string_view equation, const Values& operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const size_t arrow = text.find("->");
  const std::vector<Term> terms = parseOperands(text.substr(0, arrow), operands);
  const Labels result = parseResult(
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), terms);

  // What is still needed after each operand.
  std::vector<LabelSet> later(terms.size(), LabelSet(result.begin(), result.end()));
  for (size_t i = terms.size() - 1; i > 0; --i) {
    later[i - 1] = later[i];
    later[i - 1].insert(terms[i].labels.begin(), terms[i].labels.end());
  }
  Term total = withoutRepeats(terms.front());
  for (size_t i = 1; i < terms.size(); ++i) total = multiply(total, withoutRepeats(terms[i]), later[i]);
  return total.value.builder().cast(arranged(keepOnly(total, later.back()), result),
                                    operands.front().dtype());
}

}  // namespace opscope
