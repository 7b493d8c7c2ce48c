#include "window/models/workbench.h"

#include <cmath>
#include <thread>

#include "analysis/tensor_stream.h"
#include "base/text.h"

namespace opscope::gui {
namespace {

// As summarizeNotes, but several generated inputs share one line.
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
  const size_t count = generated.size();
  generated.resize(std::min<size_t>(count, 4));
  lines.insert(lines.begin(),
               fmt::format("{} inputs were generated from seed {}: {}{}", count, session.options().seed,
                           joined(generated, ", "), count > generated.size() ? ", …" : ""));
  return lines;
}

void lowerEveryNode(Session& session, const Task& task) {
  const Scope scope{.root = session.options().root};
  for (const Node& node : session.model().graphs[scope.root].nodes) {
    if (node.role == Role::Plumbing || node.role == Role::Initializer || node.role == Role::Constant)
      continue;
    try {
      if (!node.outputs.empty() && node.outputs[0] != noId) session.lower({scope, node.outputs[0]}, task);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Limit) throw;  // Other nodes that cannot run just get no mark.
    }
  }
}

}  // namespace

Workbench::Workbench(ModelPtr model, RunOptions options, std::vector<InputChoice> choices,
                     std::vector<TensorRef> outputs)
    : model_(std::move(model)),
      options_(std::move(options)),
      choices_(std::move(choices)),
      outputs_(std::move(outputs)) {}

const Workbench::Inputs& Workbench::inputs() {
  const std::lock_guard lock(reading_);
  if (inputs_) return *inputs_;
  Inputs read{options_};
  std::vector<ChosenInput> chosen;
  for (const InputChoice& choice : choices_) {
    if (!choice.source) continue;
    if (!choice.fault.empty()) malformed("input {}: {}", inQuotes(choice.name), choice.fault);
    chosen.push_back({choice.name, choice.tensor, *choice.source});
  }
  read.notes = loadInputs(chosen, *model_, read.options);
  return inputs_.emplace(std::move(read));
}

// A plain lock could not be cancelled.
std::unique_lock<std::mutex> Workbench::takeTurn(const Task& task) {
  std::unique_lock lock(turn_, std::defer_lock);
  while (!lock.try_lock()) {
    task.report("Waiting for another run");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (!session_) session_ = std::make_unique<Session>(model_, inputs().options);
  return lock;
}

Workbench::Results Workbench::resultsOf(Session& session, const std::vector<TensorRef>& tensors,
                                        const Task& task) {
  const std::vector<DeviceResult> computed = session.tryRunOnDevice(tensors, task);
  Results results{.notes = inputs().notes};
  for (const std::string& note : briefNotes(session)) results.notes.push_back(note);
  for (size_t i = 0; i < tensors.size(); ++i) {
    ViewerEntry& entry =
        results.entries.emplace_back(ViewerEntry{.name = qualifiedName(*model_, tensors[i])});
    if (computed[i].error) {
      entry.message = computed[i].error->what();
    } else if (!computed[i].reached) {
      entry.message = "With these inputs it has no value: its branch was not taken, or its loop never ran.";
    } else {
      entry = {entry.name, computed[i].tensor, valueAt(*model_, tensors[i]).quantization, computed[i].remark};
    }
  }
  const auto hasFailed = [](const DeviceResult& result) { return result.error.has_value(); };
  if (!computed.empty() && std::ranges::all_of(computed, hasFailed))
    results.failedNode = computed[0].error->node;
  return results;
}

Workbench::Results Workbench::run(const std::vector<TensorRef>& tensors, const Task& task) {
  const auto turn = takeTurn(task);
  ranOnlyOutputs_ = ranOnlyOutputs_ && tensors == outputs_;
  return resultsOf(*session_, tensors, task);
}

std::vector<TensorMark> Workbench::marks(bool ofEveryNode, const Task& task) {
  constexpr int bins = 16;
  const auto turn = takeTurn(task);
  if (ofEveryNode) {
    ranOnlyOutputs_ = false;
    lowerEveryNode(*session_, task);
  }
  const auto isWanted = [&](const TensorRef& tensor, const NodeRef& node) {
    const Role role = nodeAt(*model_, node).role;
    return !marks_.contains(tensor) && role != Role::Read && role != Role::Initializer &&
           role != Role::Constant;
  };
  streamResults(*session_, isWanted, task, [&](const TensorRef& ref, const DeviceTensor& stored) {
    const Quantization& quantization = valueAt(*model_, ref).quantization;
    const DeviceTensor tensor = quantization.empty() ? stored : stored.dequantized(quantization);
    TensorMark mark{ref, tensor.statistics(), {}};
    if (!std::isnan(mark.statistics.min))
      mark.histogram = tensor.histogram(mark.statistics.min, mark.statistics.max, bins);
    marks_[ref] = std::move(mark);
  });
  hasGeneratedInputs_ =
      std::ranges::count(session_->notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
  std::vector<TensorMark> all;
  all.reserve(marks_.size());
  for (const auto& [tensor, mark] : marks_) all.push_back(mark);
  return all;
}

Workbench::NanResults Workbench::findNan(DType roundTo, const Task& task) {
  auto turn = takeTurn(task);
  // Rounding makes another program. And the hunt counts every value that has chosen a branch or a size in its
  // session, so it would blame one that only a click beside the way to the outputs has asked for.
  std::optional<Session> apart;
  if (roundTo != options_.roundTo || (!ranOnlyOutputs_ && !session_->decidingSlots().empty())) {
    turn.unlock();
    RunOptions options = inputs().options;
    options.roundTo = roundTo;
    apart.emplace(model_, std::move(options));
  }
  Session& session = apart ? *apart : *session_;
  NanReport report = huntNan(session, outputs_, task);
  std::vector<TensorRef> tensors;
  if (report.culprit) tensors.push_back(report.culprit->tensor);
  if (report.culprit && report.culprit->computed) {
    const NodeRef& node = report.culprit->node;
    for (const ValueId input : nodeAt(*model_, node).inputs) {
      if (input != noId) tensors.push_back({node.scope, input});
    }
  }
  return {std::move(report), resultsOf(session, tensors, task)};
}

}  // namespace opscope::gui
