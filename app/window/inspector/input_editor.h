#pragma once

#include <QScrollArea>

#include <QFileInfo>
#include "window/models/run_state.h"

namespace opscope::gui {

// One row for each input, and for each inner tensor at which the user cuts the graph.
class InputEditor : public QScrollArea {
  Q_OBJECT

 public:
  explicit InputEditor(RunState& state, QWidget* parent = nullptr);

 Q_SIGNALS:
  void runWanted();  // The user has finished choosing an input.

 private:
  void rebuild();
  QWidget* makeRow(size_t row);
  QWidget* makeDetail(size_t row);
  QWidget* makeFileDetail(size_t row, const InputSource& source);
  QWidget* makeRangePicker(size_t row, const InputSource& source);
  bool hasRow(size_t row, const std::string& name) const;
  void takeNextFile(const QFileInfo& file);
  QWidget* makeConstantField(size_t row);
  QWidget* makeNumbersField(size_t row, const InputSource& source);
  void takeTyped(size_t row, const InputSource& source, const std::string& fault = {});
  void chooseKind(size_t row, int entry);
  void chooseFile(size_t row);

  RunState& state_;
  bool typing_ = false;  // The row that is being typed in must stay.
  bool listsAll_ = false;
};

}  // namespace opscope::gui
