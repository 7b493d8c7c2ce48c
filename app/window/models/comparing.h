#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/repair/ranking.h"
#include "window/compare_settings.h"
#include "window/models/graph_state.h"
#include "window/models/workbench.h"

// Comparing two documents, off the UI thread.
namespace opscope::gui {

struct ComparisonOutcome {
  DocumentPtr a;
  DocumentPtr b;
  Comparison comparison;
  OverlayPtr errorsOfA;
  OverlayPtr errorsOfB;
  std::string commandLine;
  std::shared_ptr<const PairedModels> models;
  mutable std::mutex turn;  // At the models.

  std::vector<Finding> findings() const;
  std::vector<ViewerEntry> tensorsOf(const TensorPair& pair, const Task& task) const;
  std::string report(const Task& task) const;
};

// `inputs` are those that `bench` has.
std::shared_ptr<const ComparisonOutcome> compareDocuments(const DocumentPtr& a, const DocumentPtr& b,
                                                          Workbench& bench,
                                                          const std::vector<ChosenInput>& inputs,
                                                          const CompareSettings& settings, const Task& task);

Ranking rankDocuments(const DocumentPtr& a, const DocumentPtr& b, Workbench& bench,
                      const std::vector<ChosenInput>& inputs, const CompareSettings& settings,
                      const Task& task);

// A headline, with a detail for each change.
std::vector<Finding> compareStructureOf(const Document& a, const Document& b, const Task& task);

}  // namespace opscope::gui
