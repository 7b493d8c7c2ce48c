#pragma once

#include "analysis/sources/dump_files.h"
#include "analysis/sources/tensor_source.h"
#include "runner/session.h"

namespace opscope {

// The tensors that a real runtime wrote. The model is only read, so it may hold ops that opscope cannot run.
class DumpSource : public TensorSource {
 public:
  DumpSource(const ModelPtr& model, const Signature* signature, const Dump& dump);

  TensorReader read(const std::vector<size_t>& indices, const Task& task) override;

  // What opscope says when it runs the nodes of these tensors on the dump's values.
  std::vector<RunNote> notesOn(const std::vector<size_t>& indices, const Task& task) const;

 private:
  // What is known of a value once all that it is computed from has been visited.
  struct Visit {
    std::optional<size_t> tensor;           // Nothing for a constant,
    Precision precision = Precision::Full;  // which has this.
  };

  std::vector<TensorRef> sourcesOf(const TensorRef& ref) const;
  const Weight* recordOf(const TensorRef& ref) const;
  void visit(const TensorRef& end);
  void finishVisit(const TensorRef& ref, const std::vector<TensorRef>& sources);

  std::map<TensorRef, Weight> recorded_;
  std::map<TensorRef, Visit> visits_;
  std::vector<Weight> data_;
};

}  // namespace opscope
