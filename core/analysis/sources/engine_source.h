#pragma once

#include <map>

#include "analysis/sources/tensor_source.h"
#include "runner/names.h"
#include "runner/session.h"

namespace opscope {

class SlotWalk;

// The tensors that opscope's engine computes. Only this source can also run on values that it is handed.
class EngineSource : public TensorSource {
 public:
  // Lowers the model. An output that it cannot lower goes to `missingOutputs`.
  EngineSource(const ModelPtr& model, RunOptions options, const std::vector<NamedTensor>& wanted,
               const Task& task);

  TensorReader read(const std::vector<size_t>& indices, const Task& task) override;
  Tensor constant(const TensorRef& tensor, const Task& task) override;

  // What a tensor would be if those that it is computed from had these values.
  OrderedTensor recompute(size_t index, const std::map<size_t, OrderedTensor>& given, const Task& task);

  // Several runs side by side, in each of which tensors can be given other values. All are real values.
  class Replay {
   public:
    // A tensor must be released as often as it is listed.
    Replay(EngineSource& source, const std::vector<size_t>& indices, int runs, const Task& task);
    ~Replay();

    OrderedTensor value(size_t index, int run);
    bool isSame(size_t index, int run, int other);  // Known without looking at the elements.
    // Before anything that is computed from it has been asked for.
    void replace(size_t index, int run, const OrderedTensor& values);
    void share(size_t index, int run, int from);
    // Before it is computed: from that run on it is not, and must be replaced.
    void skip(size_t index, int firstRun);
    void release(size_t index);
    // Why a node could not run on the values that it was handed; it then gave those of the first run.
    const std::vector<std::string>& failures() const;

   private:
    EngineSource& source_;
    std::unique_ptr<SlotWalk> walk_;
  };

  Session session;
  std::vector<TensorRef> inputs;  // Those that were fed or generated.

 private:
  std::vector<int32_t> lowerOutputs(const std::vector<NamedTensor>& wanted, const Task& task);
  void listTensors(const std::vector<NamedTensor>& wanted, const std::vector<int32_t>& outputSlots);
  void linkTensors(const std::vector<int32_t>& tensorOfSlot);
  int32_t slotOf(size_t index) const { return static_cast<int32_t>(tensors[index].handle); }

  std::vector<bool> varies_;  // By slot: it depends on the inputs, and the outputs depend on it.
};

}  // namespace opscope
