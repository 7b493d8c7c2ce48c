#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/device_tensor.h"
#include "engine/execution_options.h"
#include "runner/shapes.h"

namespace opscope {

class Executor;
struct Program;

struct RunOptions {
  GraphId root = 0;
  // Any tensor can be fed, which cuts the graph there. Numbers of another type are converted where
  // that loses nothing but float precision; real numbers fed to a quantized tensor are quantized.
  std::map<TensorRef, Tensor> feeds;
  // Whether real values far outside a quantized tensor's range are clipped. Else they are refused.
  bool mayClipFeeds = false;
  // For inputs that have no sample of their own: those of the model that this one is compared with.
  std::map<ValueId, Weight> samples;
  DimSizes dims;  // For inputs that are not fed. A name that neither this nor a feed sizes gets a default.
  uint64_t seed = 0;  // For generated inputs and for random ops that have no seed.
  ExecutionOptions execution;
  // Every float32 input, weight and node result is rounded to this type, as a half-precision runtime stores
  // them.
  DType roundTo = DType::Float32;
  // Which of the times that a tensor is computed is wanted, counted from 1; 0 is the last.
  int64_t iteration = 0;
  std::shared_ptr<Device> device;  // Null opens the one that `execution` names.
};

template <class AnyTensor>
struct RunResult {
  AnyTensor tensor;            // Not valid() if there is an error or the tensor was not reached.
  std::optional<Error> error;  // Names the node and the cause.
  bool reached = true;         // False in a branch that was not taken or a loop that never ran.
  int64_t iterations = 1;      // How often it is computed.
  std::string remark;          // "last of 12 iterations"
};

using TensorResult = RunResult<Tensor>;
using DeviceResult = RunResult<DeviceTensor>;

// Where numbers came from that the user did not give.
struct RunNote {
  enum class Kind : uint8_t {
    GeneratedInput,
    ChosenSizes,
    SampleInput,
    DefaultInput,
    ConvertedInput,
    StoredVariable,
    InitializedVariable,
    Op
  };

  Kind kind;
  TensorRef tensor;
  std::string text;  // A whole sentence without its full stop.
};

// Which loops are lowered once for each iteration, rather than as one primitive. Each includes those before.
enum class Unrolling : uint8_t {
  AsNeeded,    // Those that do not fit the primitive, or hold a tensor that was asked for.
  Graphs,      // All whose bodies are graphs of the model, so that each tensor has a slot for each iteration.
  Everything,  // Recurrent ops too.
};

// One model with one set of inputs. It lowers and runs only what the requested tensors depend on, and
// keeps both for the next request. Variables start afresh for each tensor: it sees just the writes among its
// own ancestors. Use a session from one thread at a time.
class Session {
 public:
  // Throws if a feed does not fit its tensor, or if the device is not available.
  Session(ModelPtr model, RunOptions options);
  ~Session();

  const Model& model() const;
  const RunOptions& options() const;

  // One result for each request. A tensor that fails does not stop the others.
  std::vector<TensorResult> tryRun(const std::vector<TensorRef>& tensors, const Task& task = Task::none());
  // The same, but leaves the tensors where they were computed.
  std::vector<DeviceResult> tryRunOnDevice(const std::vector<TensorRef>& tensors,
                                           const Task& task = Task::none());
  // Throws the first failure, and for a tensor that was not reached.
  std::vector<Tensor> run(const std::vector<TensorRef>& tensors, const Task& task = Task::none());

  // As RunOptions::iteration, for the requests from now on.
  void chooseIteration(int64_t iteration, const Task& task = Task::none());

  // About everything that has been lowered so far.
  const std::vector<RunNote>& notes() const;

  // For analyses that work on the program itself.

  // If a loop was lowered in another way, all is lowered anew, and earlier slots and steps are void.
  void unroll(Unrolling unrolling, const Task& task = Task::none());
  // Lowers a tensor and gives its slot, or -1 if it was not reached. Throws if it cannot be lowered.
  int32_t lower(const TensorRef& tensor, const Task& task = Task::none());
  // The slots whose values chose a branch, ended a loop or gave a size in what has been lowered so far.
  const std::vector<int32_t>& decidingSlots() const;
  const Program& program() const;
  Executor& executor();

  // One lowering of one node. A node in an unrolled loop has one for each iteration.
  struct Step {
    NodeRef node;
    std::vector<int32_t> inputSlots;  // By position; -1 where there is no tensor.
    std::vector<int32_t> outputSlots;
  };
  // Steps are numbered in the order in which their lowering began; an Instruction's origin is such a number.
  int32_t stepCount() const;
  Step step(int32_t origin) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The notes as lines for users, with those about variables summed up.
std::vector<std::string> summarizeNotes(const std::vector<RunNote>& notes);

}  // namespace opscope
