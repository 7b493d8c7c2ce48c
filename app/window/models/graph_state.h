#pragma once

#include <QObject>

#include "analysis/finding.h"
#include "diagram/overlay.h"
#include "window/models/camera.h"
#include "window/models/highlights.h"
#include "window/models/job.h"
#include "window/models/marks.h"

namespace opscope::gui {

using OverlayPtr = std::shared_ptr<const diagram::Overlay>;
using ShadingPtr = std::shared_ptr<const diagram::Shading>;

// One view of one model: its layout, selection, overlay, camera and history. It knows no widget.
class GraphState : public QObject {
  Q_OBJECT

 public:
  // How the user has arranged one document.
  struct View {
    std::optional<int> expand;
    std::map<std::string, bool> open;
    std::vector<Target> selection;
    std::optional<Target> anchor;  // Nothing if they have not moved.
    diagram::Point offset;         // Of the anchor's middle from the view's, in pixels.
    double scale = 1;
  };

  explicit GraphState(QObject* parent = nullptr);

  const DocumentPtr& document() const { return document_; }
  const ScenePtr& scene() const { return scene_; }  // Null until the document has been laid out.
  const diagram::Options& options() const { return options_; }
  const std::vector<Target>& selection() const { return selection_; }
  const Camera& camera() const { return camera_; }
  const Highlights& highlights() const { return highlights_; }
  const OverlayPtr& overlay() const { return overlay_; }
  const ShadingPtr& shading() const { return shading_; }  // Null without an overlay.
  const Marks& marks() const { return marks_; }
  const std::vector<const Marks::Mark*>& boxMarks() const { return boxMarks_; }
  Job& job() { return job_; }  // Lays out, and works out other entries and sizes.

  View view() const;
  const std::optional<NodeRef>& failedNode() const { return failedNode_; }

  // Null closes the model.
  void setDocument(const DocumentPtr& document) { setDocument(document, {}); }
  void setDocument(const DocumentPtr& document, const View& view);
  void showEntry(const Entry& entry);
  void setDims(const DimSizes& dims);

  // What is in the middle of the view stays there.
  void setOptions(const diagram::Options& options);
  // Opens or closes a group, which stays under `pointer`.
  void toggleGroup(diagram::GroupId group, diagram::Point pointer);
  void expand(std::optional<int> depth);
  void focusOn(const std::optional<Target>& target);  // Nothing shows the whole graph again.
  void cancel();

  void select(std::vector<Target> selection);
  // Selects a target and brings it into view, opening groups and changing to another graph if need be.
  void reveal(const Target& target);
  void revealSubject(const Statement& statement);  // If it has one.
  void glanceAt(
      const Target& target);  // Selects it and moves there, but opens nothing and leaves no history.
  void step(Heading step);
  void setMatches(std::vector<Target> matches);
  void setFailedNode(const std::optional<NodeRef>& node);
  void setTrace(bool trace);
  void setOverlay(OverlayPtr overlay);
  void addMarks(const std::vector<TensorMark>& marks, bool fromGeneratedInputs);
  void clearMarks();

  void setCamera(const Camera& camera);
  void resize(double width, double height);

  bool canGoBack() const { return !past_.empty(); }
  bool canGoForward() const { return !future_.empty(); }
  void back() { travel(past_, future_); }
  void forward() { travel(future_, past_); }

 Q_SIGNALS:
  void documentChanged();
  void sceneChanged();  // The layout, or the overlay's shading of it.
  void selectionChanged();
  void highlightsChanged();
  void overlayChanged();
  void marksChanged();
  void historyChanged();
  void viewChanged();  // Anything that the canvas shows.

 private:
  struct Place {
    DocumentPtr document;
    diagram::Options options;
    std::vector<Target> selection;
    Camera camera;
  };
  using Then = std::function<void()>;

  void adopt(const DocumentPtr& document);
  void load(const Entry& entry, const DimSizes& dims, const Then& then);
  void layOut(diagram::Options options, const Then& then);
  void refresh();
  void goHome();
  void goTo(const View& view);
  void bringIntoView(const Target& target);
  void remember();
  void travel(std::vector<Place>& from, std::vector<Place>& to);

  DocumentPtr document_;
  ScenePtr scene_;
  diagram::Options options_;
  std::vector<Target> selection_;
  std::vector<Target> matches_;
  std::optional<NodeRef> failedNode_;
  Camera camera_;
  bool atHome_ = true;  // The user has not touched the view yet, so it follows the widget's size.
  bool trace_ = false;
  Highlights highlights_;
  OverlayPtr overlay_;
  OverlayPtr shadedOverlay_;
  ShadingPtr shading_;
  Marks marks_;
  std::vector<const Marks::Mark*> boxMarks_;
  std::vector<Place> past_;
  std::vector<Place> future_;
  Job job_{this};
};

}  // namespace opscope::gui
