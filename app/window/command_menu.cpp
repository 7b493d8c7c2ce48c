#include "window/command_menu.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>

#include "formats/formats.h"
#include "window/comparer.h"
#include "window/panels/overlay_panel.h"

namespace opscope::gui {
namespace {

CommandLine& addTensors(CommandLine& command, const char* option, const Document& document,
                        const std::vector<TensorRef>& tensors) {
  for (const TensorRef& tensor : tensors) command.add(option, document.nameOf(tensor));
  return command;
}

std::string exportCommand(const GraphState& state, const std::string& overlay) {
  const Document& document = *state.document();
  const diagram::Options& options = state.options();
  CommandLine command("export", {document.path});
  command.add("-o graph.svg").addView(document);
  if (options.expand)
    command.add("--expand", *options.expand == diagram::expandAll ? "all" : std::to_string(*options.expand));
  for (const auto& [key, isOpen] : options.open) {
    if (isOpen) command.add("--expand", key);
  }
  if (options.focusGroup != noId) command.add("--focus", document.tree->groups[options.focusGroup].key);
  if (options.focusItem != noId) command.add("--focus", document.tree->nameOf(options.focusItem));
  for (const auto& [flag, isSet] : {std::pair("--attributes", options.showAttributes),
                                    {"--names", options.showNames},
                                    {"--no-weights", !options.showWeights},
                                    {"--horizontal", options.horizontal},
                                    {"--plumbing", options.showPlumbing}}) {
    if (isSet) command.add(flag);
  }
  const auto source = std::ranges::find(overlaySources(), overlay, &OverlaySource::name);
  if (!overlay.empty()) command.add("--overlay", source != overlaySources().end() ? source->word : overlay);
  return command.text();
}

}  // namespace

void addCommandItems(QMenu& menu, const GraphState& state, const RunLink& link, const Comparer& comparer,
                     const OverlayPanel& overlays) {
  const auto add = [&](const QString& title, const std::function<std::string()>& line) {
    return menu.addAction(title, &menu,
                          [line] { QGuiApplication::clipboard()->setText(QString::fromStdString(line())); });
  };
  add(QObject::tr("For &Run"), [&] {
    CommandLine command = link.commandLine("run");
    return addTensors(command, "--node", *state.document(), state.document()->resultsFirst(state.selection()))
        .text();
  });
  add(QObject::tr("For Find &NaN"), [&] { return link.commandLine("nan").text(); });
  QAction* compare = add(QObject::tr("For &Compare"), [&] { return comparer.commandLine(); });
  add(QObject::tr("For &Profile"), [&] { return link.commandLine("profile").text(); });
  add(QObject::tr("For &Export"), [&] { return exportCommand(state, overlays.choice()); });
  QAction* extract = add(QObject::tr("For E&xtract"), [&] {
    const Document& document = *state.document();
    CommandLine command = link.commandLine("extract");
    command.add("-o", "part" + std::string(formatById(document.model->formatId).extensions[0]));
    addTensors(command, "--from", document, document.tensorsEntering(state.selection()));
    return addTensors(command, "--to", document, document.tensorsLeavingAll(state.selection())).text();
  });
  QObject::connect(&menu, &QMenu::aboutToShow, &menu, [&state, &comparer, compare, extract] {
    compare->setEnabled(!comparer.commandLine().empty());
    extract->setEnabled(!state.selection().empty());
  });
}

}  // namespace opscope::gui
