#include "window/opener.h"

#include "base/text.h"
#include "window/docks.h"
#include "window/panels/overlay_panel.h"
#include "window/panels/start_page.h"
#include "window/work_keeper.h"

namespace opscope::gui {

Opener::Opener(GraphState& state, RunState& run, OverlayPanel& overlays, Docks& docks, QObject* parent)
    : QObject(parent), state_(state), run_(run), overlays_(overlays), docks_(docks) {
  // So that little is lost if the process is killed.
  saving_.setSingleShot(true);
  saving_.setInterval(3000);
  connect(&saving_, &QTimer::timeout, this, &Opener::remember);
  connect(&state, &GraphState::viewChanged, &saving_, qOverload<>(&QTimer::start));
  connect(&state, &GraphState::sceneChanged, this, [this] {
    if (state_.scene() && !awaitedOverlay_.empty()) overlays_.choose(std::exchange(awaitedOverlay_, {}));
  });
}

RememberedWork Opener::currentWork() const {
  RememberedWork work = workIn(state_, run_);
  work.overlay = overlays_.choice();
  work.showsTensors = docks_.showsTensors() && !run_.onShow().entries.empty();
  return work;
}

// Work that cannot be stored is not worth interrupting for.
void Opener::remember() {
  saving_.stop();
  const DocumentPtr& document = state_.document();
  if (state_.scene() && !document->tensors && !isSample(document->path))
    storeWork(document->path, currentWork());
}

void Opener::open(const std::string& path) {
  remember();
  load(path, isSample(path)
                 ? std::optional(RememberedWork{.selection = {{"node", "edges/Relu"}}, .showsTensors = true})
                 : std::nullopt);
}

void Opener::reload() {
  if (state_.document()) load(state_.document()->path, currentWork());
}

void Opener::load(const std::string& path, const std::optional<RememberedWork>& given) {
  job_.start(
      [path, given](const Task& task) {
        const RememberedWork work = given ? *given : loadWork(path);
        return std::pair(work, resume(path, work, task));
      },
      [this](const std::pair<RememberedWork, ResumedWork>& both) {
        const auto& [work, resumed] = both;
        const std::string& path = resumed.document->path;
        if (state_.document() && state_.document()->path != path) Q_EMIT replacing();
        rememberFile(QString::fromStdString(path));
        state_.setDocument(resumed.document, resumed.view);
        awaitedOverlay_ = resumed.document->tensors ? "" : work.overlay;
        if (!resumed.inputs.empty()) run_.feed(resumed.inputs);
        if (!resumed.labels.names.empty()) run_.chooseLabels(resumed.labels);
        Q_EMIT opened();
        if (!resumed.lost.empty())
          Q_EMIT warned(shown("Could not restore " + joined(resumed.lost, ", ") + "."));
        if (!work.showsTensors || resumed.document->tensors) return;
        docks_.showTensors();
        isSample(path) ? run_.runAll() : run_.runSelection();
      });
}

void Opener::openAsSetUp(const std::string& path, const std::shared_ptr<const RunSetup>& setup) {
  const ModelPtr& model = setup->model;
  const Entry entry{
      setup->options.root,
      setup->signature == nullptr ? noId : static_cast<int32_t>(setup->signature - model->signatures.data())};
  job_.start(
      [path, setup, entry](const Task& task) {
        return makeDocument(path, setup->model, entry, setup->options.dims, task);
      },
      [this, setup](const DocumentPtr& document) {
        rememberFile(QString::fromStdString(document->path));
        state_.setDocument(document);
        run_.adopt(*setup);
        Q_EMIT opened();
        setup->tensors.size() == 1 ? state_.reveal(setup->tensors[0])
                                   : state_.select({setup->tensors.begin(), setup->tensors.end()});
        if (setup->inputs.empty() && setup->tensors.empty()) return;
        docks_.showTensors();
        run_.setSelection(setup->tensors);
        run_.runSelection();
      });
}

}  // namespace opscope::gui
