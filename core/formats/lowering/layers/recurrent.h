#pragma once

#include <functional>
#include <string>

#include "engine/builder.h"

// Recurrent layers in one direction, over x: [time, batch, input]. With a symbolic length only the
// shapes are given. Every Value but the two weight matrices may be left out. The functions in
// the options may be called just once, for all steps.
namespace opscope {

struct RecurrentLayer {
  using Activation = std::function<Value(Value)>;

  Value inputWeights;      // [gates * hidden, input]
  Value recurrentWeights;  // [gates * hidden, output]; output is hidden unless an LSTM projects it.
  Value inputBias;         // [gates * hidden]
  Value recurrentBias;     // [gates * hidden]
  Value initialHidden;     // [batch, output]; zeros by default.
  // [batch]. Past its length a sequence keeps its state and gives zeros. In reverse it starts at its end.
  Value lengths;
  bool reverse = false;  // Runs from the last step to the first; results keep the input's order.
  double gateClip = 0;   // If positive, bounds what goes into the gates' and the candidate's activations.
  Activation gateActivation;       // Sigmoid by default.
  Activation candidateActivation;  // Tanh by default. A plain RNN uses just this one.
  // Sees the hidden state on its way into the recurrent or the projection weights: the place to quantize it.
  Activation adjustHidden;
};

struct RecurrentResult {
  Value sequence;  // [time, batch, output]
  Value lastHidden;
};

struct LstmOptions {
  // The order of the weights' blocks: input, forget, candidate and output gate. Without 'i' the input gate
  // is 1 - forget; without 'f' the forget gate is 1 - input. A block named '-' is not used.
  std::string gateOrder = "ifco";
  Value initialCell;    // [batch, hidden]; zeros by default.
  Value inputPeephole;  // Each [hidden].
  Value forgetPeephole;
  Value outputPeephole;
  double forgetBias = 0;
  double cellClip = 0;      // If positive.
  Value projectionWeights;  // [output, hidden]
  Value projectionBias;
  double projectionClip = 0;                  // If positive.
  RecurrentLayer::Activation cellActivation;  // Tanh by default.
  // Sees each gate ('i', 'f', 'c' or 'o') just before its activation: the place for layer normalization.
  std::function<Value(char gate, Value)> adjustGate;
  bool keepInternals = false;
};

// What an LSTM computes on the way to its hidden state.
struct LstmInternals {
  Value inputGate;
  Value forgetGate;
  Value candidate;
  Value outputGate;
  Value cell;
  Value activatedCell;
};

struct LstmResult : RecurrentResult {
  Value lastCell;
  LstmInternals internals;  // Each [time, batch, hidden], if `keepInternals` is set.
};

struct GruOptions {
  std::string gateOrder = "zrh";  // The order of the weights' blocks: update, reset and candidate.
  // Applies the reset gate after the recurrent weights and bias, as cuDNN and PyTorch do.
  bool resetAfter = false;
};

RecurrentResult simpleRnn(Builder& b, Value x, const RecurrentLayer& layer);
// hidden = (1 - update) * candidate + update * hidden
RecurrentResult gru(Builder& b, Value x, const RecurrentLayer& layer, const GruOptions& options);
LstmResult lstm(Builder& b, Value x, const RecurrentLayer& layer, const LstmOptions& options);

}  // namespace opscope
