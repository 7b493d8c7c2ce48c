#include "formats/lowering/layers/recurrent.h"

#include "formats/lowering/control/scan_rows.h"

namespace opscope {
namespace {

Value plus(Value x, Value optional) { return optional ? x + optional : x; }

Value bounded(Value x, double bound) { return bound > 0 ? x.builder().clamp(x, -bound, bound) : x; }

Value activate(const RecurrentLayer::Activation& activation, UnaryKind byDefault, Value x) {
  return activation ? activation(x) : x.builder().unary(byDefault, x);
}

// Walks one layer over its sequence. A cell says how a step's input and the state give the next state.
class Recurrence {
 public:
  // Gives the new state, the hidden one first, followed by whatever else is to be kept of each step.
  using Cell = std::function<Values(Value projectedInput, const Values& state)>;

  Recurrence(Builder& b, Value x, const RecurrentLayer& layer, std::string gateOrder)
      : b_(b), x_(x), layer_(layer), gateOrder_(std::move(gateOrder)) {
    if (x.rank() != 3) malformed("a sequence needs 3 axes, but has the shape {}", toString(x.shape()));
    if (layer.inputWeights.rank() != 2 || layer.recurrentWeights.rank() != 2) {
      malformed("the weights of a recurrent layer must be matrices");
    }
    const Dim rows = layer.inputWeights.dim(0);
    hiddenSize_ = rows / std::ssize(gateOrder_);
    if (rows.differsFrom(hiddenSize_ * std::ssize(gateOrder_)) ||
        rows.differsFrom(layer.recurrentWeights.dim(0))) {
      malformed("the weights {} and {} do not fit {} gates", toString(layer.inputWeights.shape()),
                toString(layer.recurrentWeights.shape()), gateOrder_.size());
    }
  }

  bool hasGate(char gate) const { return gateOrder_.find(gate) != std::string::npos; }

  // The part of `all` that belongs to one gate.
  Value block(Value all, char gate, int64_t axis = -1) const {
    return b_.narrow(all, axis, hiddenSize_ * static_cast<int64_t>(gateOrder_.find(gate)), hiddenSize_);
  }

  Value gate(Value x) const {
    return activate(layer_.gateActivation, UnaryKind::Sigmoid, bounded(x, layer_.gateClip));
  }
  Value candidate(Value x) const {
    return activate(layer_.candidateActivation, UnaryKind::Tanh, bounded(x, layer_.gateClip));
  }
  Value weigh(Value hidden, Value weights) const {
    return b_.matMul(layer_.adjustHidden ? layer_.adjustHidden(hidden) : hidden, weights, false, true);
  }
  Value recur(Value hidden) const { return weigh(hidden, layer_.recurrentWeights); }

  Value firstHidden() const { return firstState(layer_.initialHidden, layer_.recurrentWeights.dim(1)); }
  Value firstCell(Value given) const { return firstState(given, hiddenSize_); }

  // Gives each of the cell's results for all steps, and leaves the last state in `state`.
  Values run(Value bias, Values& state, const Cell& cell) const {
    const Value projected = plus(b_.matMul(x_, layer_.inputWeights, false, true), bias);
    const Dim length = x_.dim(0);
    if (!length.isInteger() || length.is(0)) return shapesOnly(projected, state, cell);
    Values sequences = {projected};
    if (const Value lengths = unevenLengths(length.value())) {
      const Value times = b_.reshape(b_.iota(lengths.dtype(), length), {length, 1, 1});
      sequences.push_back(b_.compare(CompareKind::Greater, lengths, times));
    }
    ScannedRows scanned =
        scanRows(b_, sequences, state, layer_.reverse, [&](const Values& rows, const Values& old) {
          const Values results = cell(rows[0], old);
          const auto ifLive = [&](Value result, Value otherwise) {
            return rows.size() > 1 ? b_.select(rows[1], result, otherwise) : result;
          };
          Values next = old;
          for (size_t k = 0; k < old.size(); ++k) next[k] = ifLive(results[k], old[k]);
          for (const Value result : results) next.push_back(ifLive(result, b_.scalarLike(x_, 0)));
          return next;
        });
    state = std::move(scanned.state);
    return std::move(scanned.stacks);
  }

 private:
  Value firstState(Value given, Dim size) const {
    const Dims shape = {x_.dim(1), size};
    return given ? b_.broadcast(given, shape) : b_.full(x_.dtype(), shape, 0);
  }

  // [batch, 1], or a false Value when every sequence is whole.
  Value unevenLengths(int64_t steps) const {
    if (!layer_.lengths) return {};
    const Value column = b_.reshape(layer_.lengths, {x_.dim(1), 1});
    const std::optional<Tensor> known = b_.tryEvaluate(column);
    if (!known) return column;
    bool whole = true;
    for (const int64_t length : known->toInts()) {
      if (length < 0 || length > steps)
        malformed("a sequence length of {} is not within {} steps", length, steps);
      whole = whole && length == steps;
    }
    return whole ? Value() : column;
  }

  Values shapesOnly(Value projected, Values& state, const Cell& cell) const {
    const Dim length = x_.dim(0);
    Values results = cell(b_.full(x_.dtype(), {projected.dim(1), projected.dim(2)}, 0), state);
    for (size_t k = 0; k < results.size(); ++k) {
      const Dims shape = {length, results[k].dim(0), results[k].dim(1)};
      if (k < state.size() && !length.is(0)) state[k] = b_.unknown(state[k].type());
      results[k] = length.is(0) ? b_.full(x_.dtype(), shape, 0) : b_.unknown({x_.dtype(), shape});
    }
    return results;
  }

  Builder& b_;
  Value x_;
  const RecurrentLayer& layer_;
  std::string gateOrder_;
  Dim hiddenSize_;
};

Value bothBiases(const RecurrentLayer& layer) {
  return layer.inputBias ? plus(layer.inputBias, layer.recurrentBias) : layer.recurrentBias;
}

LstmInternals lstmStep(const Recurrence& recurrence, const LstmOptions& options, Value sums, Value oldCell) {
  const auto enter = [&](char gate, Value peephole, Value cell) {
    Value sum = recurrence.block(sums, gate);
    if (peephole) sum = sum + peephole * cell;
    if (gate == 'f' && options.forgetBias != 0) sum = sum + options.forgetBias;
    return options.adjustGate ? options.adjustGate(gate, sum) : sum;
  };
  LstmInternals step;
  if (recurrence.hasGate('i')) step.inputGate = recurrence.gate(enter('i', options.inputPeephole, oldCell));
  step.forgetGate = recurrence.hasGate('f') ? recurrence.gate(enter('f', options.forgetPeephole, oldCell))
                                          : 1.0 - step.inputGate;
  if (!step.inputGate) step.inputGate = 1.0 - step.forgetGate;
  step.candidate = recurrence.candidate(enter('c', {}, {}));
  step.cell = bounded(step.forgetGate * oldCell + step.inputGate * step.candidate, options.cellClip);
  step.outputGate = recurrence.gate(enter('o', options.outputPeephole, step.cell));
  step.activatedCell = activate(options.cellActivation, UnaryKind::Tanh, step.cell);
  return step;
}

}  // namespace

RecurrentResult simpleRnn(Builder& b, Value x, const RecurrentLayer& layer) {
  const Recurrence recurrence(b, x, layer, "h");
  Values state = {recurrence.firstHidden()};
  const Values sequences = recurrence.run(bothBiases(layer), state, [&](Value input, const Values& old) {
    return Values{recurrence.candidate(input + recurrence.recur(old[0]))};
  });
  return {sequences[0], state[0]};
}

RecurrentResult gru(Builder& b, Value x, const RecurrentLayer& layer, const GruOptions& options) {
  const Recurrence recurrence(b, x, layer, options.gateOrder);
  const Value candidateWeights = recurrence.block(layer.recurrentWeights, 'h', 0);
  const Value bias = options.resetAfter ? layer.inputBias : bothBiases(layer);
  Values state = {recurrence.firstHidden()};
  const Values sequences = recurrence.run(bias, state, [&](Value input, const Values& old) {
    const Value hidden = old[0];
    const Value recurred = plus(recurrence.recur(hidden), options.resetAfter ? layer.recurrentBias : Value());
    const Value sums = input + recurred;
    const Value update = recurrence.gate(recurrence.block(sums, 'z'));
    const Value reset = recurrence.gate(recurrence.block(sums, 'r'));
    const Value remembered = options.resetAfter ? reset * recurrence.block(recurred, 'h')
                                                : b.matMul(reset * hidden, candidateWeights, false, true);
    const Value candidate = recurrence.candidate(recurrence.block(input, 'h') + remembered);
    return Values{(1.0 - update) * candidate + update * hidden};
  });
  return {sequences[0], state[0]};
}

LstmResult lstm(Builder& b, Value x, const RecurrentLayer& layer, const LstmOptions& options) {
  const Recurrence recurrence(b, x, layer, options.gateOrder);
  Values state = {recurrence.firstHidden(), recurrence.firstCell(options.initialCell)};
  const Values sequences = recurrence.run(bothBiases(layer), state, [&](Value input, const Values& old) {
    const LstmInternals step = lstmStep(recurrence, options, input + recurrence.recur(old[0]), old[1]);
    Value hidden = step.outputGate * step.activatedCell;
    if (options.projectionWeights) {
      hidden = plus(recurrence.weigh(hidden, options.projectionWeights), options.projectionBias);
      hidden = bounded(hidden, options.projectionClip);
    }
    if (!options.keepInternals) return Values{hidden, step.cell};
    return Values{hidden,         step.cell,       step.inputGate,    step.forgetGate,
                  step.candidate, step.outputGate, step.activatedCell};
  });
  LstmResult result{{sequences[0], state[0]}, state[1]};
  if (options.keepInternals) {
    result.internals = {sequences[2], sequences[3], sequences[4], sequences[5], sequences[1], sequences[6]};
  }
  return result;
}

}  // namespace opscope
