#pragma once

#include "formats/lowering/layers/recurrent.h"
#include "formats/tflite/rules/operands.h"

namespace opscope::tflite {

// Where an LSTM's tensors stand among an operator's inputs. Each group has the gates in the order input,
// forget, cell, output; the peepholes lack the cell's.
struct LstmInputs {
  int first = 1;
  int state = 18;       // The hidden state, then the cell's.
  int normScales = 20;  // -1 if the operator has none.

  int inputWeights(int gate) const { return first + gate; }
  int recurrentWeights(int gate) const { return first + 4 + gate; }
  int peephole(int index) const { return first + 8 + index; }
  int bias(int gate) const { return first + 11 + gate; }
  int projectionWeights() const { return first + 15; }
  int projectionBias() const { return first + 16; }
};

// An LSTM over int8 x: [time, batch, input], with a cell state of int16.
LstmResult integerLstm(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs);

}  // namespace opscope::tflite
