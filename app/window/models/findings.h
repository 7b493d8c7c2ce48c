#pragma once

#include <QObject>

#include "analysis/finding.h"
#include "window/models/property_table.h"

namespace opscope::gui {

// What has been found out about the open model. A topic's findings stay until it has newer ones.
class FindingList : public QObject {
  Q_OBJECT

 public:
  // In the order in which they are listed.
  enum class Topic : uint8_t { Nan, Ranking, Comparison, Structure, WhatIf, Run, Marks, File };

  // Those of one cause.
  struct Group {
    Severity severity = Severity::Note;
    std::string title;
    std::vector<Finding> findings;
    std::string commandLine;  // That gives the same.
    bool isStale = false;     // The inputs have changed since.
  };

  using QObject::QObject;

  void set(Topic topic, std::vector<Group> groups);
  void report(Topic topic, Group group);  // Sets it, and tells of it.
  void markStale();
  void clear();

  int alarmCount() const;  // Of the groups that are more than a note.
  PropertyTable table() const;

 Q_SIGNALS:
  void changed();
  void reported(const std::string& headline);

 private:
  std::map<Topic, std::vector<Group>> groups_;
};

// Faults in the file, and nodes that cannot run.
std::vector<FindingList::Group> findingsInFile(const Document& document);
// Tensors that are not finite, huge, dead or saturated.
std::vector<FindingList::Group> findingsInMarks(const Document& document, const Marks& marks);

}  // namespace opscope::gui
