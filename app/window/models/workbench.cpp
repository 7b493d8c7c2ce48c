#include "window/models/workbench.h"

#include <cmath>
#include <thread>

#include "analysis/diff/wording.h"
#include "analysis/sources/tensor_source.h"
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
                     std::vector<TensorRef> outputs, std::shared_ptr<const Inference> inference,
                     RuntimeChoice runtime)
    : model_(std::move(model)),
      options_(std::move(options)),
      choices_(std::move(choices)),
      outputs_(std::move(outputs)),
      inference_(std::move(inference)),
      runtime_(std::move(runtime)) {}

void Workbench::requireEngine(std::string_view purpose) const {
  if (!runtime_.name.empty())
    unsupported("{} needs opscope's own engine; choose CPU or CUDA above the inputs", purpose);
}

const RuntimeRun* Workbench::runtimeRun(const Task& task) {
  if (runtime_.name.empty()) return nullptr;
  if (!runtimeRun_)
    runtimeRun_.emplace(model_, *session_, varyingTensors(*model_, options_.root), runtime_, task);
  return &*runtimeRun_;
}

const Workbench::Inputs& Workbench::inputs(const Task& task) {
  const std::lock_guard lock(reading_);
  if (inputs_) return *inputs_;
  Inputs read{options_};
  std::vector<ChosenInput> chosen;
  for (const InputChoice& choice : choices_) {
    if (!choice.source) continue;
    if (!choice.fault.empty()) malformed("input {}: {}", inQuotes(choice.name), choice.fault);
    chosen.push_back({choice.name, choice.tensor, *choice.source});
  }
  read.notes = loadInputs(chosen, model_, read.options, task);
  return inputs_.emplace(std::move(read));
}

// A plain lock could not be cancelled.
std::unique_lock<std::mutex> Workbench::takeTurn(const Task& task) {
  std::unique_lock lock(turn_, std::defer_lock);
  while (!lock.try_lock()) {
    task.report("Waiting for another run");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (!session_) session_ = std::make_unique<Session>(model_, inputs(task).options);
  session_->chooseIteration(0);
  return lock;
}

Workbench::Results Workbench::resultsOf(Session& session, const std::vector<TensorRef>& tensors,
                                        const Task& task) {
  std::vector<DeviceResult> computed;
  Results results{.notes = inputs().notes};
  if (const RuntimeRun* run = runtimeRun(task)) {
    for (const TensorRef& tensor : tensors) computed.push_back(run->resultOf(tensor));
    results.notes.insert(results.notes.end(), run->exposed.notes.begin(), run->exposed.notes.end());
  } else {
    computed = session.tryRunOnDevice(tensors, task);
  }
  for (const std::string& note : briefNotes(session)) {
    if (std::ranges::count(results.notes, note) == 0) results.notes.push_back(note);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    ViewerEntry& entry =
        results.entries.emplace_back(ViewerEntry{.name = qualifiedName(*model_, tensors[i])});
    if (computed[i].error) {
      entry.message = computed[i].error->what();
    } else if (!computed[i].reached) {
      entry.message = "With these inputs it has no value: its branch was not taken, or its loop never ran.";
    } else {
      entry = {entry.name, computed[i].tensor, valueAt(*model_, tensors[i]).quantization, computed[i].remark,
               lookOf(*model_, tensors[i], computed[i].tensor.shape(), inference_.get())};
      entry.isOutput = std::ranges::count(outputs_, tensors[i]) > 0;
      entry.iterations = computed[i].iterations;
      entry.iteration = session.options().iteration;
      if (&session == session_.get()) entry.tensor = tensors[i];
    }
  }
  const auto hasFailed = [](const DeviceResult& result) { return result.error.has_value(); };
  if (!computed.empty() && std::ranges::all_of(computed, hasFailed))
    results.failedNode = computed[0].error->node;
  return results;
}

std::vector<ViewerEntry> Workbench::operandsOf(Session& session, const TensorRef& tensor, const Task& task) {
  constexpr size_t mostOperands = 16;
  const NodeId producer = valueAt(*model_, tensor).producer;
  if (producer == noId) return {};
  std::vector<TensorRef> operands;
  for (const ValueId input : nodeAt(*model_, {tensor.scope, producer}).inputs) {
    if (input != noId && operands.size() < mostOperands) operands.push_back({tensor.scope, input});
  }
  return resultsOf(session, operands, task).entries;
}

std::vector<TensorRef> Workbench::altered() const {
  std::vector<TensorRef> tensors;
  for (const InputChoice& choice : choices_) {
    if (choice.source && choice.fallback == InputChoice::Fallback::Upstream) tensors.push_back(choice.tensor);
  }
  return tensors;
}

Session& Workbench::unaltered(const Task& task) {
  if (unaltered_) return *unaltered_;
  std::vector<InputChoice> choices = choices_;
  std::erase_if(choices,
                [](const InputChoice& choice) { return choice.fallback == InputChoice::Fallback::Upstream; });
  unaltered_ =
      std::make_unique<Session>(model_, Workbench(model_, options_, std::move(choices)).inputs(task).options);
  return *unaltered_;
}

void Workbench::addChange(Results& results, const Task& task) {
  ViewerEntry& entry = results.entries.front();
  const auto* now = std::get_if<DeviceTensor>(&entry.data);
  if (now == nullptr || !isReal(now->dtype())) return;
  unaltered(task).chooseIteration(session_->options().iteration, task);
  const Tensor stored = unaltered_->tryRun({entry.tensor.value()}, task)[0].tensor;
  if (!stored.valid() || stored.shape() != now->shape()) return;
  const Tensor before = realValues(stored, entry.quantization),
               after = realValues(now->download(), entry.quantization);
  const double share = measureDifference(before, after, {}).relative();
  entry.message += fmt::format("{}{}", entry.message.empty() ? "" : ", ",
                               share == 0 ? "unchanged" : "changed by " + percent(share));
  if (share == 0) return;
  std::vector<double> change = after.toDoubles();
  for (int64_t i = 0; i < before.size(); ++i)
    change[i] = change[i] == before.at(i) ? 0 : change[i] - before.at(i);
  const ViewerEntry earlier{"Before: " + entry.name, Weight(before), {}, "", entry.look};
  const ViewerEntry difference{"Change: " + entry.name,
                               Weight(Tensor::fromDoubles(DType::Float32, before.shape(), change)),
                               {},
                               "",
                               entry.look};
  results.entries.insert(results.entries.begin() + 1, {difference, earlier});
}

Workbench::Results Workbench::run(const std::vector<TensorRef>& tensors, const Extras& extras,
                                  const Task& task) {
  const auto turn = takeTurn(task);
  if (extras.explained) requireEngine("explaining a value");
  ranOnlyOutputs_ = ranOnlyOutputs_ && tensors == outputs_;
  session_->chooseIteration(extras.iteration, task);
  Results results = resultsOf(*session_, tensors, task);
  if (tensors.empty() || !results.entries[0].tensor) return results;
  if (extras.withOperands) results.operands = operandsOf(*session_, tensors[0], task);
  if (extras.explained) results.origin = explainValue(*session_, tensors[0], *extras.explained, task);
  results.entries[0].element = extras.explained;
  if (!altered().empty()) addChange(results, task);
  return results;
}

std::vector<Change> Workbench::changes(const Task& task) {
  if (altered().empty() || !runtime_.name.empty()) return {};
  const auto turn = takeTurn(task);
  session_->tryRunOnDevice(outputs_, task);
  unaltered(task).chooseIteration(0);
  return changesBetween(*unaltered_, *session_, altered(), task);
}

std::vector<TensorMark> Workbench::marks(bool ofEveryNode, const Task& task, size_t known) {
  const auto turn = takeTurn(task);
  if (ofEveryNode && runtime_.name.empty()) {
    ranOnlyOutputs_ = false;
    lowerEveryNode(*session_, task);
  }
  const auto isWanted = [&](const TensorRef& tensor, const NodeRef& node) {
    const Role role = nodeAt(*model_, node).role;
    return !marks_.contains(tensor) && role != Role::Read && role != Role::Initializer &&
           role != Role::Constant;
  };
  const auto mark = [&](const TensorRef& ref, const DeviceTensor& stored) {
    marks_[ref] = markOf(*model_, ref, stored);
  };
  if (const RuntimeRun* run = runtimeRun(task)) {
    for (const auto& [ref, data] : run->exposed.tensors) {
      if (!marks_.contains(ref) && valueAt(*model_, ref).producer != noId)
        mark(ref, run->resultOf(ref).tensor);
    }
  } else {
    streamResults(*session_, isWanted, task, mark);
  }
  hasGeneratedInputs_ =
      std::ranges::count(session_->notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
  std::vector<TensorMark> all;
  if (marks_.size() == known) return all;
  all.reserve(marks_.size());
  for (const auto& [tensor, mark] : marks_) all.push_back(mark);
  return all;
}

Workbench::NanResults Workbench::findNan(DType roundTo, const Task& task) {
  requireEngine("finding where NaN starts");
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
  Results culprit = resultsOf(
      session, report.culprit ? std::vector{report.culprit->tensor} : std::vector<TensorRef>(), task);
  if (report.culprit && report.culprit->computed)
    culprit.operands = operandsOf(session, report.culprit->tensor, task);
  return {std::move(report), std::move(culprit)};
}

}  // namespace opscope::gui
