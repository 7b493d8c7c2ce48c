#pragma once

#include <map>
#include <optional>

#include "formats/torch_save/storages.h"
#include "tensor/weight.h"

namespace opscope::torch_save {

// Makes weights of the calls by which PyTorch and NumPy would rebuild their arrays.
class TensorCalls {
 public:
  explicit TensorCalls(const SavedFile& file) : file_(file) {}

  // Nothing for another call. Equal views of one storage, as tied weights are, give one Weight.
  std::optional<Weight> ofCall(const Pickled& callee, const Pickled& arguments, const Pickled& state);
  Weight ofStorage(const Pickled& id);

  // Why the storages of some weights cannot be read: the first cause, and how many there are.
  const std::string& firstFault() const { return firstFault_; }
  int64_t faultCount() const { return faultCount_; }

 private:
  struct View {
    std::string storage;
    std::string type;  // As PyTorch names it.
    int64_t offset = 0;
    Ints shape;
    Ints strides;
    bool isNegated = false;
    bool isConjugated = false;

    auto operator<=>(const View&) const = default;
  };

  Weight ofTensor(const Pickled& arguments, const Pickled& type, size_t flagsAt);
  Weight ofView(const View& view);
  Weight stored(DType dtype, const View& view);

  const SavedFile& file_;
  std::map<View, Weight> views_;
  std::string firstFault_;
  int64_t faultCount_ = 0;
};

// Nothing for another call, or for an array of objects or of text.
std::optional<Weight> numpyArray(const Pickled& callee, const Pickled& arguments, const Pickled& state,
                                 const FilePtr& file);

}  // namespace opscope::torch_save
