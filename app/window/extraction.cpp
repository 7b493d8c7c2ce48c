#include "window/extraction.h"

#include <QCheckBox>
#include <QMessageBox>
#include <QPushButton>

#include "analysis/extract/extract.h"
#include "base/text.h"
#include "window/models/property_table.h"

namespace opscope::gui {

std::optional<ExtractChoice> askHowToExtract(QWidget* parent) {
  QMessageBox box(QMessageBox::NoIcon, "Extract the Selection", "Which weights should the part hold?",
                  QMessageBox::Cancel, parent);
  box.setInformativeText(
      "With random weights, and without inner names or the exporter's notes, the part can go to someone "
      "who must not have the model.");
  box.setCheckBox(new QCheckBox("Also save the part's real &inputs, and its expected outputs"));
  const QPushButton* real = box.addButton("R&eal Weights", QMessageBox::AcceptRole);
  QPushButton* random = box.addButton("&Random Weights", QMessageBox::AcceptRole);
  box.setDefaultButton(random);
  box.exec();
  if (box.clickedButton() != real && box.clickedButton() != random) return std::nullopt;
  return ExtractChoice{.randomWeights = box.clickedButton() == random,
                       .withData = box.checkBox()->isChecked()};
}

std::vector<std::string> extractSelection(const Document& document, const std::vector<Target>& selection,
                                          Workbench& bench, const std::string& path, ExtractChoice choice,
                                          const Task& task) {
  const auto& [options, notes] = bench.inputs(task);
  ExtractRequest request{.model = document.model,
                         .run = options,
                         .selection = document.nodesIn(selection),
                         .path = path,
                         .withData = choice.withData,
                         .randomWeights = choice.randomWeights};
  if (request.selection.empty()) request.to = document.resultsOf(selection);
  const Extraction part = extractPart(request, task);
  std::vector<std::string> lines = {
      fmt::format("Wrote {} to {}.", counted(part.nodes, "node"), printable(path))};
  if (!part.inputsFile.empty()) lines.push_back("Its inputs are in " + printable(part.inputsFile) + ".");
  if (!part.expectedFile.empty())
    lines.push_back("Its expected outputs are in " + printable(part.expectedFile) + ".");
  lines.insert(lines.end(), notes.begin(), notes.end());
  lines.insert(lines.end(), part.notes.begin(), part.notes.end());
  return lines;
}

}  // namespace opscope::gui
