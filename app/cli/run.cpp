#include <algorithm>

#include "base/parallel.h"
#include "cli/input_options.h"
#include "cli/python_options.h"
#include "cli/run_results.h"
#include "engine/program.h"
#include "formats/formats.h"
#include "runner/name_patterns.h"

namespace opscope::cli {
namespace {

// Where each batch ends. Together, the tensors of one take little memory.
std::vector<size_t> batchEnds(Session& session, const std::vector<NamedTensor>& tensors) {
  constexpr double batchBytes = 64 << 20;
  std::vector<size_t> ends;
  double bytes = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    try {
      if (const Slot slot = session.lower(tensors[i].ref, terminalProgress()); slot >= 0) {
        const TensorType& type = session.program().type(slot);
        bytes +=
            static_cast<double>(type.elementCount().nominal()) * static_cast<double>(elementSize(type.dtype));
      }
    } catch (const Error& error) {
      if (error.isOfTheMachine()) throw;  // Any other comes again as the tensor's result.
    }
    if (bytes < batchBytes && i + 1 < tensors.size()) continue;
    ends.push_back(i + 1);
    bytes = 0;
  }
  return ends;
}

class Runs {
 public:
  Runs(const Arguments& arguments, ModelPtr model)
      : arguments_(arguments),
        model_(std::move(model)),
        results_(arguments),
        takesMany_(arguments.has("--all") || std::ranges::any_of(arguments.all("--node"), isPattern)) {}

  int run() {
    for (const Sample& sample : samplesOf(arguments_)) withSample(sample, [&] { runSample(sample); });
    results_.finish();
    constexpr size_t mostCauses = 5;
    for (size_t i = 0; i < std::min(causes_.size(), mostCauses); ++i) printMessage(causes_[i]);
    if (failures_ > 0) printMessage(fmt::format("{} of the tensors cannot be computed", failures_));
    return failures_ > 0 ? exitError : exitSuccess;
  }

 private:
  void runSample(const Sample& sample) {
    const bool takesAll = arguments_.has("--all");
    RunRequest request =
        runRequestFrom(takesAll ? sample.arguments.with("--node", {"*"}) : sample.arguments, model_);
    request.options.iteration = arguments_.integer("--iteration", 0, 1, INT32_MAX);
    const RuntimeChoice runtime = runtimeFrom(arguments_, "--runtime");
    results_.beginSample(sample.name);
    const ThreadCount threads(request.options.execution.threads);  // For the statistics too.
    Session session(model_, request.options);
    const std::vector<TensorRef> refs = refsOf(request.tensors);
    withNotes(session, [&] {
      if (!runtime.name.empty()) return takeFromRuntime(runtime, session, request.tensors);
      size_t first = 0;
      for (const size_t end : takesMany_ ? batchEnds(session, request.tensors) : std::vector{refs.size()}) {
        const std::vector<TensorRef> batch(refs.data() + first, refs.data() + end);
        for (const DeviceResult& result : session.tryRunOnDevice(batch, terminalProgress()))
          take(request.tensors[first++], result);
      }
    });
    results_.endSample(session);
  }

  void takeFromRuntime(const RuntimeChoice& runtime, Session& session,
                       const std::vector<NamedTensor>& tensors) {
    if (arguments_.has("--iteration") || arguments_.has("--device"))
      wrongUsage("--iteration and --device are for opscope's engine, so they do not go with --runtime");
    const RuntimeRun run(model_, session, refsOf(tensors), runtime, terminalProgress());
    for (const std::string& note : run.exposed.notes) printMessage(note);
    for (const NamedTensor& tensor : tensors) take(tensor, run.resultOf(tensor.ref));
  }

  // Of many tensors, one that cannot be computed does not keep the user from the rest.
  void take(const NamedTensor& tensor, const DeviceResult& result) {
    if (result.error) {
      if (!takesMany_ || result.error->isOfTheMachine()) throw Error(*result.error);
      const std::string cause = result.error->what();
      if (result.error->node.empty() && cause.ends_with(notATensor)) return;
      if (seenCauses_.insert(cause).second) causes_.push_back(cause);
      ++failures_;
    }
    results_.add(*model_, tensor, result, takesMany_);
  }

  static constexpr std::string_view notATensor = ", not a tensor";

  const Arguments& arguments_;
  ModelPtr model_;
  RunResults results_;
  bool takesMany_;
  int64_t failures_ = 0;
  std::vector<std::string> causes_;
  std::set<std::string> seenCauses_;
};

}  // namespace

Command runCommand() {
  std::vector<Option> options = {
      modelOption(),
      {.name = "--all", .help = "Every tensor, in place of the outputs"},
      {"--iteration", "N", "Of a tensor in a loop, counted from 1; by default the last"},
      {"--save", "FILE.npz", "Save the tensors, each under the name given"}};
  for (const Option& option : TopValues::options()) options.push_back(option);
  return {"run", "Compute tensors and print their statistics",
          withRunOptions(withRuntimeOptions("--runtime", std::move(options))),
          [](const Arguments& arguments) {
            if (arguments.has("--all") && arguments.has("--node"))
              wrongUsage("give --all or --node, not both");
            ModelPtr model = openForRunning(arguments.text("MODEL"));
            if (!arguments.has("--node") && !arguments.has("--all"))
              requireGraph(*model, "a run without --node");
            Runs runs(arguments, std::move(model));
            return withContext(arguments.text("MODEL"), [&] { return runs.run(); });
          }};
}

}  // namespace opscope::cli
