#include "analysis/extract/extract.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "analysis/extract/choice.h"
#include "analysis/extract/disguise.h"
#include "base/changed_files.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/formats.h"
#include "model/origin.h"
#include "runner/names.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

const PartWriter& writerFor(const Model& model) {
  const PartWriter* writer = formatById(model.formatId).partWriter;
  if (writer == nullptr) unsupported("opscope does not write {} files", model.formatName);
  return *writer;
}

// Loose, since fusion differs between the part and the whole. It is to catch a part that lost some state.
bool agrees(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type()) return false;
  if (!isReal(a.dtype())) return true;
  const std::vector<double> x = a.toDoubles();
  const std::vector<double> y = b.toDoubles();
  double largest = 0;
  for (const double value : x) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::equal(x.begin(), x.end(), y.begin(), [&](double p, double q) {
    return p == q || (std::isnan(p) && std::isnan(q)) || std::abs(p - q) <= 0.01 * largest;
  });
}

// part.onnx, and with data part.inputs.npz and part.expected.npz.
class PartFiles {
 public:
  explicit PartFiles(const ExtractRequest& request) : model_(checkedName(request), {.mark = partMark}) {
    if (!request.withData) return;
    std::filesystem::path path = request.path;
    inputs_.emplace(path.replace_extension(".inputs.npz"), Replaces{.mark = partMark});
    path = request.path;
    expected_.emplace(path.replace_extension(".expected.npz"), Replaces{.mark = partMark});
  }

  void write(const std::string& model, const NamedTensors& inputs, const NamedTensors& expected,
             Extraction& result) {
    std::vector<OutputFile*> files;
    const auto add = [&](std::optional<OutputFile>& file, const NamedTensors& tensors, std::string& written) {
      if (!file) return;
      files.push_back(&*file);
      if (tensors.empty()) return;
      appendNpz(*file, tensors, partMark);
      written = file->path();
    };
    add(inputs_, inputs, result.inputsFile);
    add(expected_, expected, result.expectedFile);
    model_.append(model);
    files.push_back(&model_);
    OutputFile::commit(files);
  }

 private:
  static std::string checkedName(const ExtractRequest& request) {
    const std::string own = partExtension(*request.model);
    const std::string extension = lowerExtension(request.path);
    bool misleads = extension == ".pbtxt" || extension == ".npz";
    for (const Format& format : allFormats())
      misleads = misleads || (format.extensions[0] == extension && extension != own);
    if (misleads)
      malformed("the part is a binary file of the model's own format, so end its name in {}, not {}", own,
                extension);
    return request.path;
  }

  OutputFile model_;
  std::optional<OutputFile> inputs_;
  std::optional<OutputFile> expected_;
};

class Extractor {
 public:
  Extractor(const ExtractRequest& request, const Task& task)
      : request_(request),
        model_(*request.model),
        task_(task),
        writer_(writerFor(model_)),
        tracer_(model_, writer_.freezes),
        files_(request),
        session_(request.model, withFeedsAtSources(request.run)) {}

  Extraction run() {
    part_ =
        choosePart(request_, tracer_, inferShapes(model_, request_.run.root, session_.options().dims, task_));
    if (writer_.freezes) freezeVariables();
    checkSize();
    const std::vector<TensorResult> inputs = settleTypes(part_.graph.inputs, true);
    std::vector<TensorResult> outputs = settleTypes(part_.graph.outputs, false);

    task_.report("Writing the part");
    std::optional<SeededDisguise> disguise;
    if (request_.randomWeights) {
      part_.disguise = &disguise.emplace(model_, request_.run.seed);
      for (const auto* ports : {&part_.graph.inputs, &part_.graph.outputs}) {
        for (const ValueId port : *ports) {
          if (!tellsModule(port)) disguise->keepName(part_.graph.values[port].name);
        }
      }
    }
    WrittenPart written;
    walkMapping(*model_.file, [&] { written = writer_.write(model_, part_); });
    if (std::ssize(written.bytes) > largestPartBytes) refuseSize();
    const ModelPtr reopened = withContext(
        "the part", [&] { return readModel(MappedFile::inMemory(request_.path, written.bytes), task_); });

    result_ = {.nodes = std::ssize(reopened->graphs[0].nodes),
               .bytes = std::ssize(written.bytes),
               .inputs = portsOf(part_.graph.inputs, written),
               .outputs = portsOf(part_.graph.outputs, written)};
    if (request_.withData) result_.notes = summarizeNotes(session_.notes());
    if (disguise) {
      for (const std::string& line : disguise->describeRemains(*reopened)) result_.notes.push_back(line);
      if (request_.withData)
        result_.notes.emplace_back(
            "the saved inputs are real: what was fed, or what the true weights made of it");
    }
    if (request_.withData) {
      std::vector<TensorResult> alone = runAlone(reopened, inputs);
      if (!request_.randomWeights) noteDisagreements(outputs, alone);
      if (request_.randomWeights) outputs = std::move(alone);
    }
    task_.throwIfCancelled();
    files_.write(written.bytes, named(result_.inputs, inputs), named(result_.outputs, outputs), result_);
    return result_;
  }

 private:
  // The part is cut at a fed tensor's source, so that is where its data must be.
  RunOptions withFeedsAtSources(RunOptions options) const {
    std::map<TensorRef, Tensor> feeds;
    for (const auto& [ref, tensor] : options.feeds) feeds.emplace(tracer_.source(ref), tensor);
    options.feeds = std::move(feeds);
    return options;
  }

  std::string nameOf(ValueId value) const {
    return inQuotes(qualifiedName(model_, part_.valueOrigins[value]));
  }

  // The TorchScript exporter names an inner tensor after its module's path.
  bool tellsModule(ValueId port) const {
    const ValueInfo& value = valueAt(model_, part_.valueOrigins[port]);
    return value.producer != noId && value.name.starts_with('/') && hasOrigins(model_);
  }

  void freezeVariables() {
    std::vector<ValueId> variables;
    std::vector<TensorRef> refs;
    for (ValueId id = 0; id < std::ssize(part_.graph.values); ++id) {
      const ValueInfo& value = part_.graph.values[id];
      const bool isAsStored = value.weight && !session_.options().feeds.contains(part_.valueOrigins[id]);
      if (!value.isVariable() || value.producer != noId || isAsStored) continue;
      variables.push_back(id);
      refs.push_back(part_.valueOrigins[id]);
    }
    const std::vector<Tensor> tensors = session_.run(refs, task_);
    for (size_t i = 0; i < variables.size(); ++i)
      part_.graph.values[variables[i]].weight = Weight(tensors[i]);
  }

  [[noreturn]] static void refuseSize() {
    overLimit("the part is past the 2 GB that one file of this format can hold; choose fewer nodes");
  }

  void checkSize() const {
    double bytes = 0;
    for (const ValueInfo& value : part_.graph.values) {
      if (!value.weight || value.weight->repeatedElement().valid()) continue;
      bytes +=
          static_cast<double>(value.weight->size()) * static_cast<double>(elementSize(value.weight->dtype()));
    }
    if (bytes > largestPartBytes) refuseSize();
  }

  // With data, the ports take its very shapes and it is returned. Without, only a run tells what inference
  // could not.
  std::vector<TensorResult> settleTypes(const std::vector<ValueId>& ports, bool areInputs) {
    std::vector<ValueId> needed;
    std::vector<TensorRef> refs;
    for (const ValueId id : ports) {
      const TensorType& type = part_.graph.values[id].declared;
      if (!isPlainTensor(type.dtype))
        unsupported("{} is a list or a handle, so a part cannot start or end there", nameOf(id));
      if (!request_.withData && (!areInputs || (type.dtype != DType::Unknown && type.shape))) continue;
      needed.push_back(id);
      refs.push_back(part_.valueOrigins[id]);
    }
    std::vector<TensorResult> results = session_.tryRun(refs, task_);
    for (size_t i = 0; i < needed.size(); ++i) {
      TensorType& type = part_.graph.values[needed[i]].declared;
      if (results[i].tensor.valid()) {
        type = results[i].tensor.type();
      } else if (areInputs && (request_.withData || type.dtype == DType::Unknown)) {
        unsupported("the part's input {} cannot be computed: {}", nameOf(needed[i]), whyMissing(results[i]));
      }
    }
    if (!request_.withData) results.clear();
    return results;
  }

  static std::string whyMissing(const TensorResult& result) {
    return result.error ? result.error->what()
                        : "it is in a branch that was not taken, or a loop that never ran";
  }

  std::vector<Extraction::Port> portsOf(const std::vector<ValueId>& values,
                                        const WrittenPart& written) const {
    std::vector<Extraction::Port> ports;
    ports.reserve(values.size());
    for (const ValueId id : values) {
      const ValueInfo& value = part_.graph.values[id];
      const std::string& name = written.valueNames.empty() ? value.name : written.valueNames[id];
      ports.push_back({part_.disguise != nullptr && tellsModule(id) ? part_.disguise->alias(name) : name,
                       part_.valueOrigins[id], value.declared});
    }
    return ports;
  }

  std::vector<TensorResult> runAlone(const ModelPtr& part, const std::vector<TensorResult>& inputs) const {
    const auto find = [&](const Extraction::Port& port) {
      return resolveName(*part, 0, nullptr, port.name)[0].ref;
    };
    RunOptions options{.seed = request_.run.seed, .execution = request_.run.execution};
    for (size_t i = 0; i < inputs.size(); ++i)
      options.feeds.emplace(find(result_.inputs[i]), inputs[i].tensor);
    std::vector<TensorRef> outputs(result_.outputs.size());
    std::transform(result_.outputs.begin(), result_.outputs.end(), outputs.begin(), find);
    return Session(part, options).tryRun(outputs, task_);
  }

  void noteDisagreements(const std::vector<TensorResult>& whole, const std::vector<TensorResult>& alone) {
    for (size_t i = 0; i < whole.size(); ++i) {
      if (!whole[i].tensor.valid() || (alone[i].tensor.valid() && agrees(whole[i].tensor, alone[i].tensor)))
        continue;
      result_.notes.push_back(fmt::format(
          "the part alone does not give the expected {}: {}", inQuotes(result_.outputs[i].name),
          alone[i].tensor.valid() ? "it draws random numbers, or reads state that nodes outside it write"
                                  : whyMissing(alone[i])));
    }
  }

  NamedTensors named(const std::vector<Extraction::Port>& ports, const std::vector<TensorResult>& results) {
    NamedTensors tensors;
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].tensor.valid()) {
        tensors.emplace_back(ports[i].name, results[i].tensor);
      } else {
        result_.notes.push_back(
            fmt::format("{} has no expected value: {}", inQuotes(ports[i].name), whyMissing(results[i])));
      }
    }
    return tensors;
  }

  const ExtractRequest& request_;
  const Model& model_;
  const Task& task_;
  const PartWriter& writer_;
  Tracer tracer_;
  PartFiles files_;
  Session session_;
  Part part_;
  Extraction result_;
};

}  // namespace

Extraction extractPart(const ExtractRequest& request, const Task& task) {
  return Extractor(request, task).run();
}

std::string partExtension(const Model& model) {
  writerFor(model);
  return std::string(formatById(model.formatId).extensions[0]);
}

}  // namespace opscope
