#include "analysis/repair/reduction.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "analysis/extract/choice.h"
#include "base/temporary_folder.h"
#include "formats/formats.h"
#include "formats/revision/revision.h"

namespace opscope {
namespace {

using Nodes = std::vector<NodeRef>;

// Those that depend on an input, in an order of execution.
Nodes nodesOnData(const ExtractRequest& request, const Task& task) {
  const Model& model = *request.model;
  const Tracer tracer(model, formatById(model.formatId).partWriter->freezes);
  const Part whole =
      choosePart(request, tracer, inferShapes(model, request.run.root, request.run.dims, task));
  std::set<ValueId> varying(whole.graph.inputs.begin(), whole.graph.inputs.end());
  Nodes nodes;
  for (const NodeId id : executionOrder(whole.graph)) {
    const Node& node = whole.graph.nodes[id];
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return varying.contains(input); })) continue;
    varying.insert(node.outputs.begin(), node.outputs.end());
    varying.erase(noId);
    nodes.push_back(whole.nodeOrigins[id]);
  }
  return nodes;
}

class Reducer {
 public:
  Reducer(const ExtractRequest& request, const PartCheck& check, const Task& task)
      : request_(request), check_(check), task_(task) {}

  Reduction run() {
    const OutputFile unused(request_.path, {.mark = partMark});
    const Nodes all = best_ = nodesOnData(request_, task_);
    if (all.empty()) unsupported("no node of the model depends on an input");
    status_ = statusOf(all, true).value();
    if (status_ == 0)
      wrongUsage("the command passes on the whole model, so there is nothing to keep failing");
    shorten(true);
    shorten(false);
    // What remains may hold nodes between those that matter.
    for (size_t length = best_.size() / 2; length > 0 && best_.size() > 2; length /= 2) {
      for (size_t start = 1; start + 1 < best_.size();) {
        Nodes rest = best_;
        rest.erase(rest.begin() + static_cast<ptrdiff_t>(start),
                   rest.begin() + static_cast<ptrdiff_t>(std::min(start + length, rest.size() - 1)));
        stillFails(rest) ? void(best_ = rest) : void(start += length);
      }
    }
    return {write(best_, request_.path, best_.size() == all.size()), best_, all.size(), calls_};
  }

 private:
  // Without real tensors only where they lie past a node that opscope cannot run.
  Extraction write(const Nodes& nodes, const std::string& path, bool isWhole) const {
    ExtractRequest part{.model = request_.model, .run = request_.run, .path = path, .withData = true};
    isWhole ? void(part.to = request_.to) : void(part.selection = nodes);
    try {
      return extractPart(part, task_);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Unsupported) throw;
      part.withData = false;
      Extraction bare = extractPart(part, task_);
      bare.notes.push_back(fmt::format("no tensors are saved beside the part: {}", error.what()));
      return bare;
    }
  }

  // Nothing if the graph cannot be cut there.
  std::optional<int> statusOf(const Nodes& nodes, bool isWhole = false) {
    const TemporaryFolder folder;
    const std::string path = folder.pathOf("part" + partExtension(*request_.model));
    try {
      write(nodes, path, isWhole);
    } catch (const Error& error) {
      if (isWhole || error.isOfTheMachine()) throw;
      return std::nullopt;
    }
    return check_(path, fmt::format("call {}: trying {} of {} nodes", ++calls_, nodes.size(), best_.size()));
  }

  bool stillFails(const Nodes& nodes) { return statusOf(nodes) == status_; }

  // By bisection, from one end.
  void shorten(bool keepsStart) {
    for (size_t tooFew = 0; tooFew + 1 < best_.size();) {
      const auto middle = static_cast<ptrdiff_t>(tooFew + best_.size()) / 2;
      const Nodes part = keepsStart ? Nodes(best_.begin(), best_.begin() + middle)
                                    : Nodes(best_.end() - middle, best_.end());
      stillFails(part) ? void(best_ = part) : void(tooFew = middle);
    }
  }

  const ExtractRequest& request_;
  const PartCheck& check_;
  const Task& task_;
  Nodes best_;
  int status_ = 0;
  int calls_ = 0;
};

}  // namespace

Reduction reduceModel(const ExtractRequest& request, const PartCheck& check, const Task& task) {
  partExtension(*request.model);  // It refuses a format that opscope does not write.
  return Reducer(request, check, task).run();
}

}  // namespace opscope
