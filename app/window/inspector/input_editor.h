#pragma once

#include <QScrollArea>

#include "inputs/input_source.h"

namespace opscope::gui {

// A tensor that the user can feed, and what they chose.
struct InputChoice {
  std::string name;
  TensorRef tensor;
  std::string type;
  std::string fallback;  // What happens if they feed nothing: "Generated", "Default" or "Upstream".
  bool minor = false;    // Where there are many such, they are listed on request.
  std::optional<InputSource> source;
  std::string fault;  // Why what the user has typed cannot be used.
};

// One row for each input, and for each inner tensor at which the user cuts the graph.
class InputEditor : public QScrollArea {
  Q_OBJECT

 public:
  explicit InputEditor(QWidget* parent = nullptr);

  void setChoices(std::vector<InputChoice> choices);  // Does not signal.
  const std::vector<InputChoice>& choices() const { return choices_; }
  void setSource(size_t row, const std::optional<InputSource>& source);

 Q_SIGNALS:
  void changed();

 private:
  void rebuild();
  QWidget* makeRow(size_t row);
  QWidget* makeDetail(size_t row);
  QWidget* makeConstantField(size_t row);
  void chooseKind(size_t row, int entry);
  void chooseFile(size_t row);

  std::vector<InputChoice> choices_;
  bool listsAll_ = false;
};

}  // namespace opscope::gui
