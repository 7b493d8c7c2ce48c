#include "window/models/overlay_sources.h"

#include "analysis/overlays/overlay_sources.h"
#include "analysis/run_overlays.h"
#include "base/text.h"

namespace opscope::gui {
namespace {

using diagram::Overlay;

Overlay parameters(const Document& document, Workbench& /*bench*/, const Task& /*task*/) {
  return diagram::parametersOverlay(*document.tree);
}

Overlay flops(const Document& document, Workbench& /*bench*/, const Task& /*task*/) {
  return diagram::flopsOverlay(*document.tree, *document.inference);
}

OverlayMaker ofARun(bool timed) {
  return [timed](const Document& document, Workbench& bench, const Task& task) {
    bench.requireEngine("profiling");
    RunOptions options = bench.inputs(task).options;
    Session session(document.model, std::move(options));
    const std::vector<TensorRef> outputs = document.outputTensors();
    return timed ? profileOverlay(profileRun(session, outputs, 0, task))
                 : planOverlay(planExecution(session, outputs, Fusion::All, task));
  };
}

}  // namespace

const std::vector<OverlaySource>& overlaySources() {
  static const std::vector<OverlaySource> sources{{"Parameters", "parameters", parameters},
                                                  {"FLOPs", "flops", flops},
                                                  {"Fusion plan", "plan", ofARun(false)},
                                                  {timeOverlayName, "profile", ofARun(true)}};
  return sources;
}

OverlayMaker overlayFromFile(const std::string& path) {
  return [path](const Document& document, Workbench& /*bench*/, const Task& /*task*/) {
    const diagram::OverlayFile file = diagram::readOverlayFile(path);
    return withContext(printable(path), [&] { return diagram::matchOverlay(file, *document.tree); });
  };
}

}  // namespace opscope::gui
