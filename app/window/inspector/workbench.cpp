#include "window/inspector/workbench.h"

#include <cmath>

#include "analysis/tensor_stream.h"
#include "base/text.h"

namespace opscope::gui {

RunOptions RunSetup::load(std::vector<std::string>& notes) const {
  RunOptions loaded = options;
  for (const Feed& feed : feeds) {
    const std::string label = "input " + inQuotes(feed.name);
    if (!feed.fault.empty()) malformed("{}: {}", label, feed.fault);
    const LoadedInput input = withContext(
        label, [&] { return loadInput(feed.source, *model, feed.tensor, feed.name, options.dims); });
    loaded.feeds[feed.tensor] = input.tensor;
    if (!input.note.empty()) notes.push_back(label + " " + input.note);
  }
  return loaded;
}

std::vector<std::string> briefNotes(const Session& session) {
  std::vector<RunNote> others;
  std::vector<std::string> generated;
  for (const RunNote& note : session.notes()) {
    if (note.kind == RunNote::Kind::GeneratedInput) {
      generated.push_back(inQuotes(qualifiedName(session.model(), note.tensor)));
    } else {
      others.push_back(note);
    }
  }
  if (generated.size() < 2) return summarizeNotes(session.notes());
  std::vector<std::string> lines = summarizeNotes(others);
  lines.insert(lines.begin(), fmt::format("{} inputs were generated from seed {}: {}", generated.size(),
                                          session.options().seed, joined(generated, ", ")));
  return lines;
}

Session& Workbench::session() {
  if (!session_) {
    inputNotes_.clear();
    session_ = std::make_unique<Session>(setup_.model, setup_.load(inputNotes_));
  }
  return *session_;
}

Workbench::Results Workbench::run(const std::vector<TensorRef>& tensors, const Task& task) {
  const std::vector<DeviceResult> computed = session().tryRunOnDevice(tensors, task);
  Results results{.notes = inputNotes_};
  for (const std::string& note : briefNotes(session())) results.notes.push_back(note);
  for (size_t i = 0; i < tensors.size(); ++i) {
    ViewerEntry& entry =
        results.entries.emplace_back(ViewerEntry{.name = qualifiedName(*setup_.model, tensors[i])});
    if (computed[i].error) {
      entry.message = computed[i].error->what();
    } else if (!computed[i].reached) {
      entry.message = "With these inputs it has no value: its branch was not taken, or its loop never ran.";
    } else {
      entry = {entry.name, computed[i].tensor, valueAt(*setup_.model, tensors[i]).quantization,
               computed[i].remark};
    }
  }
  return results;
}

void Workbench::lowerAll(const Task& task) {
  const Scope scope{.root = setup_.options.root};
  Session& running = session();
  for (const Node& node : setup_.model->graphs[scope.root].nodes) {
    if (node.role == Role::Plumbing || node.role == Role::Initializer || node.role == Role::Constant)
      continue;
    try {
      if (!node.outputs.empty() && node.outputs[0] != noId) running.lower({scope, node.outputs[0]}, task);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Limit) throw;  // Other nodes that cannot run just get no mark.
    }
  }
}

std::vector<TensorMark> Workbench::marks(const Task& task) {
  constexpr int bins = 16;
  std::multimap<int32_t, TensorRef> unmarked;
  std::vector<int32_t> slots;
  for (const NodeResult& result : lastResults(session())) {
    const Role role = nodeAt(*setup_.model, session().step(result.step).node).role;
    if (marks_.contains(result.tensor) || role == Role::Read || role == Role::Initializer ||
        role == Role::Constant)
      continue;
    unmarked.emplace(result.slot, result.tensor);
    slots.push_back(result.slot);
  }
  streamSlots(session(), slots, task, [&](int32_t slot, const DeviceTensor& stored) {
    for (auto [entry, end] = unmarked.equal_range(slot); entry != end; ++entry) {
      const Quantization& quantization = valueAt(*setup_.model, entry->second).quantization;
      const DeviceTensor tensor = quantization.empty() ? stored : stored.dequantized(quantization);
      TensorMark mark{entry->second, tensor.statistics(), {}};
      if (!std::isnan(mark.statistics.min))
        mark.histogram = tensor.histogram(mark.statistics.min, mark.statistics.max, bins);
      marks_[entry->second] = std::move(mark);
    }
  });
  std::vector<TensorMark> all;
  all.reserve(marks_.size());
  for (const auto& [tensor, mark] : marks_) all.push_back(mark);
  return all;
}

}  // namespace opscope::gui
