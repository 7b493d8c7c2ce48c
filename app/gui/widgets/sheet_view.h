#pragma once

#include <QTextBrowser>

#include "gui/models/sheet.h"

namespace opscope::gui {

// Shows a Sheet as text that can be selected, with links that the Tab key reaches. It parses no markup.
class SheetView : public QTextBrowser {
  Q_OBJECT

 public:
  explicit SheetView(QWidget* parent = nullptr);

  void setSheet(Sheet sheet);

 signals:
  void followed(const SheetLink& link);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void typeset();
  void write(QTextCursor& cursor, const std::string& text, QTextCharFormat format,
             const SheetLink& link = {});
  void writeWarning(QTextCursor& cursor, const Sheet::Row& warning);
  void writeSection(QTextCursor& cursor, const Sheet::Section& section);

  Sheet sheet_;
  std::vector<SheetLink> links_;  // By the number in an anchor.
};

}  // namespace opscope::gui
