#include "runner/session.h"

#include <algorithm>

#include "base/text.h"
#include "engine/builder/program_writer.h"
#include "engine/device.h"
#include "engine/executor.h"
#include "formats/lowering/control/tensor_list.h"
#include "model/describe.h"
#include "runner/feeds.h"
#include "runner/interpreter/interpreter.h"
#include "runner/iterations.h"

namespace opscope {
namespace {

// A node that refuses its operands may only need other sizes than those that opscope chose.
Error withAdviceOnSizes(const Error& error, const InputPlan& plan) {
  const std::string sizes = plan.chosenSizes();
  constexpr std::string_view advice = ", so set other sizes with --dim NAME=SIZE";
  if (sizes.empty() || error.kind != ErrorKind::Malformed || error.node.empty() ||
      std::string_view(error.what()).ends_with(advice))
    return error;
  Error advised(error.kind, fmt::format("{}; the model may not take {}{}", error.what(), sizes, advice));
  advised.node = error.node;
  return advised;
}

// What lowers the model into the program, from nothing.
struct Trace {
  Trace(const Model& model, const RunOptions& options, Program& program, Executor& executor)
      : executor(executor),
        builder(program, [this](Slot slot) { return evaluateForRule(slot); }),
        interpreter(model, options, builder, program) {
    program.blame = [this, &model](StepNumber origin, const Error& error) {
      const Interpreter::Step& step = interpreter.steps()[origin];
      return withAdviceOnSizes(atNode(model, {step.place->scope, step.node}, error), interpreter.inputPlan());
    };
  }

  Tensor evaluateForRule(Slot slot) {
    try {
      Tensor value = executor.evaluate({&slot, 1}, interpreter.task())[0];
      deciding.push_back(slot);
      return value;
    } catch (const Error& error) {
      // The message names the node that failed, not the one whose rule asked.
      throw UpstreamFailure{interpreter.failure(error)};
    }
  }

  // Gives whether what has been lowered so far is in that form already.
  bool setUnrolling(Unrolling unrolling) {
    interpreter.rollsGraphs = unrolling == Unrolling::AsNeeded;
    if (unrolling == Unrolling::Everything) builder.writer().loopAllowance = 0;
    return !(unrolling >= Unrolling::Graphs && interpreter.hasTriedRolling) &&
           !(unrolling == Unrolling::Everything && builder.writer().hasTracedLoops);
  }

  std::vector<TensorRef> requested;
  std::vector<Slot> deciding;
  Executor& executor;
  Builder builder;
  Interpreter interpreter;
};

struct Lowered {
  Slot slot = -1;
  int64_t iterations = 1;
};

Lowered lowerTensor(Trace& trace, const TensorRef& ref) {
  Interpreter& interpreter = trace.interpreter;
  CallFrame* frame = &interpreter.root();
  if (ref.scope.root != frame->place.scope.root)
    malformed("the tensor is not in the graph that is being run");
  int64_t iterations = 1;
  for (const Call& call : ref.scope.calls) {
    interpreter.lowerNode(*frame, call.node);
    interpreter.unrollNode(*frame, call.node);
    const auto inner = frame->calls.find(call);
    const Value obstacle = frame->nodes.at(call.node).obstacle;
    const bool ran = inner != frame->calls.end() && inner->second;
    // After a loop has failed, its last instance is not its last iteration.
    if (obstacle && !(ran && frame->graph.nodes[call.node].role == Role::Call))
      throw UpstreamFailure{obstacle};
    if (!ran) return {};
    frame = inner->second.get();
    iterations = std::max(iterations, frame->instance);
  }
  const NodeId producer = frame->graph.values.at(ref.value).producer;
  interpreter.lowerValue(*frame, ref.value);
  if (producer != noId) iterations = std::max(iterations, frame->nodes[producer].iterations);
  Value value = interpreter.read(frame->values[ref.value], Interpreter::writesAt(*frame, ref.value));
  if (const auto* list = value.as<TensorList>()) value = list->stack(trace.builder);
  if (value.object() != nullptr) unsupported("it is {}, not a tensor", value.object()->kind());
  return {value.slot(), iterations};
}

// It may be there although a later iteration failed, or did not reach the tensor.
Lowered lowerIteration(Trace& trace, const Model& model, const RunOptions& options, const TensorRef& ref) {
  Interpreter& interpreter = trace.interpreter;
  if (ref.scope.root == options.root && !ref.scope.calls.empty()) {
    interpreter.lowerNode(interpreter.root(), ref.scope.calls[0].node);
  } else {
    lowerTensor(trace, ref);
  }
  const std::vector<Slot> slots = slotsByIteration(model, options, interpreter, ref);
  if (options.iteration <= std::ssize(slots)) return {slots[options.iteration - 1], std::ssize(slots)};
  if (lowerTensor(trace, ref).slot < 0 && slots.empty()) return {};
  if (slots.empty()) unsupported("it has no iterations to choose from");
  wrongUsage("it is computed {}, so there is no iteration {}",
             slots.size() == 1 ? "once" : fmt::format("{} times", slots.size()), options.iteration);
}

// Each different remark once, at its first node.
void addOpNotes(const std::vector<std::string>& texts, std::vector<std::string>& lines) {
  std::map<std::string_view, std::pair<size_t, int64_t>>
      remarks;  // Its line, and how many more nodes have it.
  for (const std::string& text : texts) {
    const std::string_view remark = std::string_view(text).substr(std::min(text.find("): "), text.size()));
    const auto [entry, isNew] = remarks.try_emplace(remark, lines.size(), 0);
    isNew ? lines.push_back(text) : void(++entry->second.second);
  }
  for (const auto& [remark, place] : remarks) {
    if (place.second > 0) lines[place.first] += fmt::format("; likewise at {} more", place.second);
  }
}

// The many inputs of a cache share a line.
void addInputNotes(const std::vector<std::string>& texts, std::vector<std::string>& lines) {
  constexpr int64_t mostAlike = 3;
  const auto remarkIn = [](std::string_view text) {
    return text.substr(std::min(text.rfind("; "), text.size()));
  };
  std::map<std::string_view, int64_t> counts;
  for (const std::string& text : texts) ++counts[remarkIn(text)];
  for (const std::string& text : texts) {
    int64_t& count = counts[remarkIn(text)];
    if (count > mostAlike) {
      lines.push_back(fmt::format("{}; likewise for {} more", text, std::exchange(count, 0) - 1));
    } else if (count > 0) {
      lines.push_back(text);
    }
  }
}

}  // namespace

struct Session::State {
  ModelPtr model;
  RunOptions options;
  std::vector<RunNote> feedNotes;
  std::vector<RunNote> notes;
  Program program;
  std::unique_ptr<Executor> executor;
  std::unique_ptr<Trace> trace;
  Unrolling unrolling = options.iteration > 0 ? Unrolling::Graphs : Unrolling::AsNeeded;

  // What has been computed stays in the cache.
  void startTrace() {
    trace.reset();
    program = {};
    executor->forgetProgram();
    trace = std::make_unique<Trace>(*model, options, program, *executor);
    trace->setUnrolling(unrolling);
  }

  // Throws Error for this tensor alone, and Abort or Cancelled after starting the trace afresh.
  Lowered lower(const TensorRef& ref, const Task& task) {
    trace->interpreter.setTask(task);
    trace->requested.push_back(ref);
    try {
      return options.iteration > 0 ? lowerIteration(*trace, *model, options, ref) : lowerTensor(*trace, ref);
    } catch (const UpstreamFailure& upstream) {
      if (const auto* failure = upstream.failure.as<Failure>())
        throw withAdviceOnSizes(failure->error, trace->interpreter.inputPlan());
      return {};
    } catch (const Error& error) {
      throw inContext("tensor " + inQuotes(qualifiedName(*model, ref)), error);
    } catch (...) {
      startTrace();
      throw;
    }
  }

  void evaluate(const std::vector<Slot>& slots, const std::vector<DeviceResult*>& results, const Task& task) {
    try {
      const std::vector<DeviceTensor> tensors = executor->evaluateOnDevice(slots, task);
      for (size_t i = 0; i < slots.size(); ++i) results[i]->tensor = tensors[i];
    } catch (const Error& error) {
      if (slots.size() == 1 || error.kind == ErrorKind::Limit) {
        for (DeviceResult* result : results) result->error = error;
        return;
      }
      for (size_t i = 0; i < slots.size(); ++i) evaluate({slots[i]}, {results[i]}, task);
    }
  }
};

Session::Session(ModelPtr model, RunOptions options)
    : state_(std::make_unique<State>(State{.model = std::move(model), .options = std::move(options)})) {
  state_->feedNotes = fitFeeds(*state_->model, state_->options);
  state_->executor = std::make_unique<Executor>(state_->program, state_->options.execution,
                                                state_->options.device, state_->model);
  state_->startTrace();
}

Session::~Session() = default;

const Model& Session::model() const { return *state_->model; }
const RunOptions& Session::options() const { return state_->options; }
const Program& Session::program() const { return state_->program; }
Executor& Session::executor() { return *state_->executor; }
int32_t Session::stepCount() const { return static_cast<int32_t>(state_->trace->interpreter.steps().size()); }

Session::Step Session::step(int32_t origin) const {
  const Interpreter::Step& step = state_->trace->interpreter.steps().at(origin);
  return {{step.place->scope, step.node}, step.inputSlots, step.outputSlots};
}

const std::vector<RunNote>& Session::notes() const {
  const std::vector<RunNote>& lowering = state_->trace->interpreter.notes();
  state_->notes = state_->feedNotes;
  state_->notes.insert(state_->notes.end(), lowering.begin(), lowering.end());
  return state_->notes;
}

void Session::unroll(Unrolling unrolling, const Task& task) {
  if (unrolling <= state_->unrolling) return;
  state_->unrolling = unrolling;
  if (state_->trace->setUnrolling(unrolling)) return;
  const std::vector<TensorRef> requested = std::move(state_->trace->requested);
  state_->startTrace();
  for (const TensorRef& tensor : requested) {
    try {
      lower(tensor, task);
    } catch (const Error& error) {
      if (error.isOfTheMachine()) throw;  // Any other was reported when the tensor was asked for.
    }
  }
}

void Session::chooseIteration(int64_t iteration, const Task& task) {
  if (iteration > 0) unroll(Unrolling::Graphs, task);
  state_->options.iteration = iteration;
}

int32_t Session::lower(const TensorRef& tensor, const Task& task) {
  try {
    return state_->lower(tensor, task).slot;
  } catch (const Abort& abort) {
    throw abort.error;
  }
}

const std::vector<int32_t>& Session::decidingSlots() const { return state_->trace->deciding; }

std::vector<TensorResult> Session::tryRun(const std::vector<TensorRef>& tensors, const Task& task) {
  std::vector<TensorResult> results;
  results.reserve(tensors.size());
  for (const auto& [tensor, error, reached, iterations, remark] : tryRunOnDevice(tensors, task))
    results.push_back({tensor.valid() ? tensor.download() : Tensor(), error, reached, iterations, remark});
  return results;
}

std::vector<DeviceResult> Session::tryRunOnDevice(const std::vector<TensorRef>& tensors, const Task& task) {
  std::vector<DeviceResult> results(tensors.size());
  std::vector<Slot> slots;
  std::vector<DeviceResult*> pending;
  for (size_t i = 0; i < tensors.size(); ++i) {
    try {
      const Lowered lowered = state_->lower(tensors[i], task);
      results[i].reached = lowered.slot >= 0;
      if (!results[i].reached) continue;
      results[i].iterations = lowered.iterations;
      if (const int64_t iteration = state_->options.iteration; lowered.iterations > 1) {
        results[i].remark = iteration > 0 ? fmt::format("iteration {} of {}", iteration, lowered.iterations)
                                          : fmt::format("last of {} iterations", lowered.iterations);
      }
      slots.push_back(lowered.slot);
      pending.push_back(&results[i]);
    } catch (const Error& error) {
      results[i].error = error;
    } catch (const Abort& abort) {
      for (DeviceResult& result : results) result = {.error = abort.error};
      return results;
    }
  }
  if (!slots.empty()) state_->evaluate(slots, pending, task);
  return results;
}

std::vector<Tensor> Session::run(const std::vector<TensorRef>& tensors, const Task& task) {
  std::vector<Tensor> values;
  for (const TensorResult& result : tryRun(tensors, task)) {
    if (result.error) throw Error(*result.error);
    if (!result.reached) {
      malformed("tensor {} has no value: it is in a branch that was not taken, or a loop that never ran",
                inQuotes(qualifiedName(model(), tensors[values.size()])));
    }
    values.push_back(result.tensor);
  }
  return values;
}

std::vector<std::string> summarizeNotes(const std::vector<RunNote>& notes) {
  std::map<RunNote::Kind, std::vector<std::string>> byKind;
  for (const RunNote& note : notes) byKind[note.kind].push_back(note.text);
  const std::map<RunNote::Kind, std::string> inBulk = {
      {RunNote::Kind::DefaultInput, "inputs have the model's default values"},
      {RunNote::Kind::StoredVariable, "variables have their stored values"},
      {RunNote::Kind::InitializedVariable, "variables have their initializers' values, not trained ones"}};
  std::vector<std::string> lines;
  for (const auto& [kind, texts] : byKind) {
    if (texts.size() > 1 && inBulk.contains(kind)) {
      lines.push_back(fmt::format("{} {}", texts.size(), inBulk.at(kind)));
    } else if (kind == RunNote::Kind::Op) {
      addOpNotes(texts, lines);
    } else if (kind == RunNote::Kind::GeneratedInput || kind == RunNote::Kind::SampleInput) {
      addInputNotes(texts, lines);
    } else {
      lines.insert(lines.end(), texts.begin(), texts.end());
    }
  }
  return lines;
}

}  // namespace opscope
