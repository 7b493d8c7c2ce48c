#pragma once

#include <QWidget>
#include <memory>
#include <vector>

#include "window/inspector/workbench.h"

namespace opscope::gui {

// Run and inspect: the inputs, the Run button and the tensor viewer. All slow work is off the UI thread.
class RunPanel : public QWidget {
  Q_OBJECT

 public:
  explicit RunPanel(QWidget* parent = nullptr);
  ~RunPanel() override;

  // A null model empties the panel. Inputs that the user has set stay where their names still exist.
  void setModel(const ModelPtr& model, GraphId root, const Signature* signature, const DimSizes& dims);
  // What Run computes. With nothing selected, that is the model's outputs.
  void setSelection(const std::vector<TensorRef>& tensors);
  void runSelection();
  // Computes every tensor of the root graph, for the marks.
  void runAll();
  void showWeight(const QString& name, const Weight& weight, const Quantization& quantization);
  // For tensors from elsewhere, such as a comparison. `origin` says where their inputs came from.
  void showTensors(std::vector<ViewerEntry> entries, const QString& origin);
  // The model with the inputs and the device that the user has chosen.
  RunSetup setup() const;
  // Adds a tensor to the inputs, so that the user can feed it and cut the graph there.
  void offerFeed(const TensorRef& tensor);
  bool busy() const;
  void cancel();

 Q_SIGNALS:
  // More tensors have been computed under the current inputs.
  void marksAdded(const std::vector<TensorMark>& marks);
  // The inputs have changed, so earlier marks no longer hold.
  void marksCleared();
  void failed(const QString& message);  // Of something that the viewer was asked to do.

 private:
  void buildControls();
  void inputsChanged();
  void compute(const std::vector<TensorRef>& tensors, bool markAll);
  void showBusy(bool busy);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope::gui
