#pragma once

#include <QTextBrowser>

#include "window/models/property_table.h"

namespace opscope::gui {

// Shows a PropertyTable as text that can be selected, with links that the Tab key reaches. It parses no
// markup.
class PropertyView : public QTextBrowser {
  Q_OBJECT

 public:
  explicit PropertyView(QWidget* parent = nullptr);

  void setSheet(PropertyTable properties);

 Q_SIGNALS:
  void followed(const SheetLink& link);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void typeset();
  void write(QTextCursor& cursor, const std::string& text, QTextCharFormat format,
             const SheetLink& link = {});
  void writeWarning(QTextCursor& cursor, const PropertyTable::Row& warning);
  void writeValue(QTextCursor& cell, const PropertyTable::Row& row);
  void writeSection(QTextCursor& cursor, const PropertyTable::Section& section);

  PropertyTable properties_;
  std::vector<SheetLink> links_;  // By the number in an anchor.
};

}  // namespace opscope::gui
