#include "window/models/graph_state.h"

namespace opscope::gui {

using diagram::BoxId;
using diagram::GroupId;
using diagram::Options;
using diagram::Point;
using diagram::Rect;

namespace {

constexpr double readableScale = 0.6;
constexpr size_t longestHistory = 100;

Options withoutFocus(Options options) {
  options.focusGroup = noId;
  options.focusItem = noId;
  return options;
}

// What the user chose for any model, without what they chose for one.
Options preferencesOf(const Options& options) {
  Options preferences = withoutFocus(options);
  preferences.open.clear();
  preferences.expand.reset();
  return preferences;
}

Options revealing(const Document& document, const Target& target, Options options) {
  const diagram::GroupTree& tree = *document.tree;
  if (const GroupId group = document.groupOf(target); group != noId) {
    const std::vector<diagram::GroupState> states = diagram::groupStates(tree, options);
    for (const GroupId outer : tree.pathTo(group)) {
      if (outer != group && states[outer] == diagram::GroupState::Closed)
        options.open[tree.groups[outer].key] = true;
    }
  } else if (const diagram::ItemId item = document.itemOf(target); item != noId) {
    diagram::reveal(tree, item, options);
  }
  return options;
}

// Where reading starts: the first input, or else the first box.
const Rect& startOf(const diagram::Diagram& diagram) {
  const auto order = [&](const diagram::Box& box) {
    const bool isOutput = box.item != noId && diagram.tree->items[box.item].kind == diagram::ItemKind::Output;
    return std::pair(box.category != diagram::Category::Terminal || isOutput,
                     diagram.options.horizontal ? box.rect.x : box.rect.y);
  };
  return std::min_element(diagram.boxes.begin(), diagram.boxes.end(),
                          [&](const diagram::Box& a, const diagram::Box& b) { return order(a) < order(b); })
      ->rect;
}

}  // namespace

GraphState::GraphState(QObject* parent) : QObject(parent) {
  connect(&job_, &Job::failed, this, &GraphState::cancel);
}

void GraphState::setDocument(const DocumentPtr& document, const View& view) {
  job_.cancel();
  past_.clear();
  future_.clear();
  Q_EMIT historyChanged();
  adopt(document);
  if (!document) return;
  Options options = preferencesOf(options_);
  options.expand = view.expand;
  options.open = view.open;
  select(view.selection);
  layOut(options, [this, view] { goTo(view); });
}

GraphState::View GraphState::view() const {
  View view{options_.expand, options_.open, selection_};
  const BoxId box = scene_ && !atHome_ ? scene_->nearestBox(camera_.visible().center()) : noId;
  if (box == noId) return view;
  const Point screen = camera_.toScreen(scene_->boxes.rect(box).center());
  view.anchor = scene_->targetOfBox(box);
  view.offset = {screen.x - camera_.width / 2, screen.y - camera_.height / 2};
  view.scale = camera_.scale;
  return view;
}

void GraphState::goTo(const View& view) {
  const std::optional<Rect> rect = view.anchor ? scene_->rectOf(*view.anchor) : std::nullopt;
  if (!rect) return selection_.empty() ? goHome() : bringIntoView(selection_.front());
  camera_.scale = view.scale;
  camera_.pin(rect->center(), view.offset + Point{camera_.width / 2, camera_.height / 2});
  setCamera(camera_);
}

void GraphState::adopt(const DocumentPtr& document) {
  const bool sameGraph =
      document && document_ && document->model == document_->model && document->entry == document_->entry;
  document_ = document;
  scene_ = nullptr;
  shading_ = nullptr;
  overlay_ = nullptr;
  boxMarks_.clear();
  marks_ = {};
  matches_.clear();
  failedNode_.reset();
  if (!sameGraph) {
    selection_.clear();
    options_ = preferencesOf(options_);
  }
  Q_EMIT documentChanged();
  Q_EMIT overlayChanged();
  Q_EMIT sceneChanged();
  Q_EMIT selectionChanged();
  Q_EMIT viewChanged();
}

void GraphState::load(const Entry& entry, const DimSizes& dims, const Then& then) {
  job_.start([from = document_, entry,
              dims](const Task& task) { return makeDocument(from->path, from->model, entry, dims, task); },
             [this, then](const DocumentPtr& document) {
               remember();
               adopt(document);
               then();
             });
}

void GraphState::showEntry(const Entry& entry) {
  if (entry != document_->entry) load(entry, {}, [this] { layOut(options_, [this] { goHome(); }); });
}

void GraphState::setDims(const DimSizes& dims) {
  if (dims == document_->dims) return;
  load(document_->entry, dims,
       [this] { layOut(options_, [this] { atHome_ ? goHome() : setCamera(camera_); }); });
}

void GraphState::layOut(Options options, const Then& then) {
  options.noteRow = overlay_ != nullptr;
  options_ = options;
  if (!document_) return;
  const ScenePtr reusable = scene_ && scene_->diagram.options == options ? scene_ : nullptr;
  if (reusable && shadedOverlay_ == overlay_) {
    job_.cancel();
    then();
    return;
  }
  using Result = std::pair<ScenePtr, ShadingPtr>;
  job_.start(
      [document = document_, overlay = overlay_, options, reusable, earlier = scene_](const Task& task) {
        task.report("Laying out");
        Result result{reusable, nullptr};
        if (!reusable) {
          diagram::Diagram drawn =
              diagram::buildDiagram(document->tree, document->inference.get(), options, task);
          if (earlier) keepSides(drawn, earlier->diagram);
          result.first = std::make_shared<Scene>(document, std::move(drawn));
        }
        if (overlay)
          result.second = std::make_shared<diagram::Shading>(diagram::shade(result.first->diagram, *overlay));
        return result;
      },
      [this, then, options, overlay = overlay_](Result result) {
        std::tie(scene_, shading_) = std::move(result);
        shadedOverlay_ = overlay;
        options_ = options;
        boxMarks_ = marks_.byBox(*scene_);
        refresh();
        Q_EMIT sceneChanged();
        then();
      });
  Q_EMIT viewChanged();
}

void GraphState::cancel() {
  job_.cancel();
  if (!scene_) return;
  options_ = scene_->diagram.options;
  if (std::exchange(overlay_, shadedOverlay_) != shadedOverlay_) Q_EMIT overlayChanged();
  Q_EMIT sceneChanged();
}

void GraphState::refresh() {
  if (scene_) highlights_ = Highlights(*scene_, selection_, matches_, trace_);
  Q_EMIT highlightsChanged();
  Q_EMIT viewChanged();
}

void GraphState::setOptions(const Options& options) {
  BoxId anchor = scene_ && !atHome_ ? scene_->nearestBox(camera_.visible().center()) : noId;
  if (anchor == noId) return layOut(options, [this] { goHome(); });
  const BoxId selected = selection_.empty() ? noId : scene_->boxOf(selection_.front());
  if (selected != noId && camera_.shows(scene_->boxes.rect(selected))) anchor = selected;
  const Point screen = camera_.toScreen(scene_->boxes.rect(anchor).center());
  layOut(options, [this, screen, target = scene_->targetOfBox(anchor)] {
    const std::optional<Rect> rect = scene_->rectOf(target);
    if (!rect) return goHome();
    camera_.pin(rect->center(), screen);
    setCamera(camera_);
  });
}

void GraphState::toggleGroup(GroupId group, Point pointer) {
  const Target target = document_->targetOfGroup(group);
  const std::optional<Rect> before = scene_ ? scene_->rectOf(target) : std::nullopt;
  if (!before) return;
  const bool opening = scene_->boxOfGroup[group] != noId;
  const Point at = camera_.toScene(pointer);
  const double across = std::clamp((at.x - before->x) / before->width, 0.0, 1.0);
  Options options = options_;
  options.open[document_->tree->groups[group].key] = opening;
  remember();
  layOut(options, [this, target, pointer, across] {
    // The pointer ends on the title either way, so the next double click undoes this one.
    constexpr double titleMiddle = 11;
    if (const std::optional<Rect> after = scene_->rectOf(target)) {
      camera_.pin({after->x + across * after->width, after->y + titleMiddle}, pointer);
    }
    setCamera(camera_);
  });
}

void GraphState::expand(std::optional<int> depth) {
  Options options = options_;
  options.open.clear();
  options.expand = depth;
  remember();
  layOut(options, [this] { goHome(); });
}

void GraphState::focusOn(const std::optional<Target>& target) {
  Options options = withoutFocus(options_);
  if (target) {
    options.focusGroup = document_->groupOf(*target);
    if (options.focusGroup == noId) options.focusItem = document_->itemOf(*target);
  }
  remember();
  layOut(options, [this] { goHome(); });
}

void GraphState::select(std::vector<Target> selection) {
  if (selection == selection_) return;
  selection_ = std::move(selection);
  atHome_ = false;
  refresh();
  Q_EMIT selectionChanged();
}

void GraphState::reveal(const Target& target) {
  const auto show = [this, target] {
    select({target});
    const bool inFocus = scene_ && scene_->rectOf(target);
    layOut(revealing(*document_, target, inFocus ? options_ : withoutFocus(options_)),
           [this, target] { bringIntoView(target); });
  };
  if (document_->rootOf(target) != document_->entry.root) return load({document_->rootOf(target)}, {}, show);
  remember();
  show();
}

void GraphState::bringIntoView(const Target& target) {
  const std::optional<Rect> rect = scene_->rectOf(target);
  if (!rect) return setCamera(camera_);
  const double wanted = camera_.scale < 0.8 ? 1 : camera_.scale;
  const double scale = std::min(wanted, std::max(camera_.scaleToFit(*rect), readableScale));
  if (scale != camera_.scale || !camera_.shows(*rect)) {
    camera_.scale = scale;
    camera_.centerOn(rect->center());
    if (!camera_.shows(*rect)) camera_.origin.y = std::min(camera_.origin.y, rect->y - 24);
  }
  setCamera(camera_);
}

void GraphState::revealSubject(const Statement& statement) {
  if (statement.subject) std::visit([this](const auto& subject) { reveal(subject); }, *statement.subject);
}

void GraphState::glanceAt(const Target& target) {
  select({target});
  if (scene_) bringIntoView(target);
}

void GraphState::setMatches(std::vector<Target> matches) {
  if (matches.empty() && matches_.empty()) return;
  matches_ = std::move(matches);
  refresh();
}

void GraphState::setFailedNode(const std::optional<NodeRef>& node) {
  failedNode_ = node;
  Q_EMIT viewChanged();
}

void GraphState::step(Heading step) {
  if (!scene_) return;
  const BoxId from = selection_.empty() ? noId : scene_->boxOf(selection_.back());
  const BoxId to =
      from == noId ? scene_->nearestBox(camera_.visible().center()) : scene_->neighbour(from, step);
  if (to == noId) return;
  select({scene_->targetOfBox(to)});
  camera_.scrollTo(scene_->boxes.rect(to));
  setCamera(camera_);
}

void GraphState::setTrace(bool trace) {
  trace_ = trace;
  refresh();
}

void GraphState::setOverlay(OverlayPtr overlay) {
  overlay_ = std::move(overlay);
  Q_EMIT overlayChanged();
  setOptions(options_);
}

void GraphState::addMarks(const std::vector<TensorMark>& marks, bool fromGeneratedInputs) {
  marks_.add(*document_, marks, fromGeneratedInputs);
  if (scene_) boxMarks_ = marks_.byBox(*scene_);
  Q_EMIT marksChanged();
  Q_EMIT viewChanged();
}

void GraphState::clearMarks() {
  failedNode_.reset();
  marks_ = {};
  std::fill(boxMarks_.begin(), boxMarks_.end(), nullptr);
  Q_EMIT marksChanged();
  Q_EMIT viewChanged();
}

void GraphState::setCamera(const Camera& camera) {
  camera_.origin = camera.origin;
  camera_.scale = camera.scale;
  if (scene_) camera_.keepInSight(scene_->diagram.bounds);
  atHome_ = false;
  Q_EMIT viewChanged();
}

void GraphState::resize(double width, double height) {
  const BoxId selected = scene_ && !selection_.empty() ? scene_->boxOf(selection_.back()) : noId;
  const bool shrinks = width < camera_.width || height < camera_.height;
  const bool showed = shrinks && selected != noId && camera_.shows(scene_->boxes.rect(selected));
  camera_.width = width;
  camera_.height = height;
  if (showed && !camera_.shows(scene_->boxes.rect(selected)))
    camera_.centerOn(scene_->boxes.rect(selected).center());
  if (scene_ && atHome_) goHome();
  Q_EMIT viewChanged();
}

// The whole picture if it can be read so; else its start, at a size that can.
void GraphState::goHome() {
  const diagram::Diagram& diagram = scene_->diagram;
  camera_.fit(diagram.bounds);
  if (camera_.scale < readableScale && !diagram.boxes.empty()) {
    camera_.scale = 0.9;
    const Rect& start = startOf(diagram);
    const Rect view = camera_.visible();
    const Rect& all = diagram.bounds;
    camera_.centerOn({all.width < view.width ? all.center().x : start.center().x,
                      all.height < view.height ? all.center().y : start.center().y});
    if (diagram.options.horizontal && all.width > view.width) camera_.origin.x = start.x - 40;
    if (!diagram.options.horizontal && all.height > view.height) camera_.origin.y = start.y - 40;
  }
  atHome_ = true;
  Q_EMIT viewChanged();
}

void GraphState::remember() {
  if (!scene_) return;
  if (past_.size() == longestHistory) past_.erase(past_.begin());
  past_.push_back({document_, scene_->diagram.options, selection_, camera_});
  future_.clear();
  Q_EMIT historyChanged();
}

void GraphState::travel(std::vector<Place>& from, std::vector<Place>& to) {
  if (from.empty()) return;
  const Place place = std::move(from.back());
  from.pop_back();
  to.push_back({document_, options_, selection_, camera_});
  Q_EMIT historyChanged();
  if (place.document != document_) adopt(place.document);
  select(place.selection);
  layOut(place.options, [this, camera = place.camera] { setCamera(camera); });
}

}  // namespace opscope::gui
