#include "analysis/runtimes/runtimes.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/diff/metrics.h"
#include "analysis/diff/wording.h"
#include "analysis/extract/extract.h"
#include "analysis/repair/edits.h"
#include "analysis/sources/tensor_source.h"
#include "base/data_files.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/text.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

// Of a graph other than the first, LiteRT takes only its signature's keys.
void addKeys(nlohmann::json& job, const Model& model, GraphId root, const std::vector<ValueId>& inputs) {
  const auto signature = std::ranges::find(model.signatures, root, &Signature::graph);
  if (signature == model.signatures.end()) unsupported("it runs only the main graph or a signature");
  const auto keysOf = [](const std::vector<ValueId>& values, const std::vector<Signature::Port>& ports) {
    std::vector<std::string> keys;
    for (const ValueId value : values) {
      const auto port = std::ranges::find(ports, value, &Signature::Port::value);
      if (port == ports.end()) unsupported("the signature lacks an input or output of its graph");
      keys.push_back(port->key);
    }
    return keys;
  };
  job.update({{"signature", signature->name},
              {"inputs", keysOf(inputs, signature->inputs)},
              {"outputs", keysOf(model.graphs[root].outputs, signature->outputs)}});
}

bool isPacked(const Model& model) { return model.dataFiles && model.dataFiles->folder().isInArchive(); }

// A runtime takes a model only as a file of its own.
std::string unpackModel(const Model& model, const std::string& path) {
  constexpr size_t piece = 64 << 20;
  const FilePart part = model.dataFiles->folder().openPart(model.dataFiles->modelName());
  OutputFile copy(path, {});
  for (size_t done = 0; done < part.bytes.size(); done += piece)
    copy.append(part.file->read(part.bytes.subspan(done, std::min(piece, part.bytes.size() - done))));
  copy.commit();
  return path;
}

bool numpyLacks(DType dtype) {
  return dtype == DType::BFloat16 || (isFloat(dtype) && elementSize(dtype) < 2);
}

}  // namespace

const Runtime* runtimeFor(const Model& model) {
  const auto* found = std::ranges::find(allRuntimes, model.formatId, &Runtime::formatId);
  return found != allRuntimes.end() ? found : nullptr;
}

std::vector<TensorRef> varyingTensors(const Model& model, GraphId root) {
  const Graph& graph = model.graphs[root];
  std::vector<bool> varies(graph.values.size());
  for (const ValueId input : graph.inputs) varies[input] = !graph.values[input].weight;
  std::vector<TensorRef> tensors;
  for (const NodeId id : executionOrder(graph)) {
    const Node& node = graph.nodes[id];
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return input != noId && varies[input]; }))
      continue;
    for (const ValueId output : node.outputs) {
      if (output == noId) continue;
      varies[output] = true;
      tensors.push_back({{.root = root}, output});
    }
  }
  return tensors;
}

RuntimeRun::RuntimeRun(const ModelPtr& model, Session& session, const std::vector<TensorRef>& wanted,
                       const RuntimeChoice& choice, const Task& task)
    : model_(model), choice_(choice), scope_{.root = session.options().root} {
  const Runtime* runtime = runtimeFor(*model);
  if (runtime == nullptr || runtime->name != choice.name)
    wrongUsage("{} does not run this format ({}){}", choice.name, model->formatName,
               runtime != nullptr ? fmt::format("; {} does", runtime->name) : "");
  title_ = runtime->title;
  if (!choice.provider.empty() && model->formatId != "onnx") wrongUsage("only ONNX Runtime has providers");
  if (isPacked(*model) && model->formatId != "tflite") unsupported("{} needs the model unpacked", title_);
  if (isPacked(*model) && model->dataFiles->holdsWeights())
    unsupported("the interpreter of {} does not load weights that lie apart from their model", title_);
  const Graph& graph = model->graphs[scope_.root];
  for (const auto& [tensor, data] : session.options().feeds) {
    if (tensor.scope != scope_ || std::ranges::count(graph.inputs, tensor.value) == 0)
      unsupported("{} takes only the model's inputs, so {} cannot be fed or altered", title_,
                  inQuotes(qualifiedName(*model, tensor)));
  }
  for (const ValueId input : graph.inputs) {
    if (graph.values[input].weight && !session.options().feeds.contains({scope_, input})) continue;
    inputs_.push_back(input);
    plain.tensors.emplace(TensorRef{scope_, input}, Weight(session.run({{scope_, input}}, task)[0]));
  }
  plain.location = title_;
  exposed = plain;
  const std::string version = withContext(title_, [&] { return runInto(plain, {}, task); });
  exposed.notes = {fmt::format("the tensors of {} are from {} {}", model->path, title_, version)};
  expose(wanted, task);
  plain.notes = exposed.notes;
}

// Gives the runtime's version.
std::string RuntimeRun::runInto(Dump& dump, const std::vector<ValueId>& inner, const Task& task) const {
  const Graph& graph = model_->graphs[scope_.root];
  std::vector<ValueId> outputs = graph.outputs;
  outputs.insert(outputs.end(), inner.begin(), inner.end());
  const auto namesOf = [&](const std::vector<ValueId>& values) {
    std::vector<std::string> names(values.size());
    std::ranges::transform(values, names.begin(), [&](ValueId value) { return graph.valueName(value); });
    return names;
  };
  PythonJob python;
  nlohmann::json job = {
      {"kind", choice_.name},         {"model", std::filesystem::absolute(model_->file->path()).string()},
      {"provider", choice_.provider}, {"signature", ""},
      {"inputs", namesOf(inputs_)},   {"outputs", namesOf(outputs)},
      {"exposed", namesOf(inner)}};
  if (scope_.root != 0) {
    if (!inner.empty()) unsupported("only those of the first signature can be made outputs");
    addKeys(job, *model_, scope_.root, inputs_);
  }
  // An .onnx gets them added in memory, as its weights may be too large to copy.
  if (!inner.empty() && model_->formatName != "ONNX") {
    Revision revision(model_);
    revision.graph().outputs = outputs;
    revision.changesGraph = true;
    revision.settle();
    job["model"] = saveRevision(revision, python.pathOf("exposed" + partExtension(*model_)), task)[0];
    job["exposed"].clear();
  } else if (isPacked(*model_)) {
    job["model"] = unpackModel(*model_, python.pathOf("unpacked.tflite"));
  }
  std::vector<Tensor> data(inputs_.size());
  std::ranges::transform(inputs_, data.begin(), [&](ValueId input) {
    return dump.tensors.at({scope_, input}).load();
  });
  const PythonAnswer answer = python.run(job, data, choice_.python, task);
  if (!isPacked(*model_) && MappedFile::open(model_->file->path())->version() != model_->file->version())
    malformed("the model's file has changed since it was opened");
  for (const auto& [position, result] : answer.results)
    dump.tensors.insert_or_assign({scope_, outputs.at(position)}, result);
  return answer.about;
}

void RuntimeRun::expose(const std::vector<TensorRef>& wanted, const Task& task) {
  const Graph& graph = model_->graphs[scope_.root];
  std::vector<bool> isTaken(graph.values.size());
  for (const ValueId output : graph.outputs) isTaken[output] = true;
  std::vector<ValueId> inner;
  for (const TensorRef& tensor : wanted) {
    const ValueInfo& info = valueAt(*model_, tensor);
    if (tensor.scope != scope_ || info.weight || info.producer == noId || isTaken[tensor.value]) continue;
    isTaken[tensor.value] = true;
    inner.push_back(tensor.value);
  }
  if (!inner.empty()) {
    const Inference inference = inferShapes(*model_, scope_.root, {}, task);
    std::erase_if(inner, [&](ValueId value) { return numpyLacks(inference.types[value].dtype); });
  }
  bool hasRunAgain = false;
  try {
    if (!inner.empty()) runInto(exposed, inner, task);
    hasRunAgain = !inner.empty();
  } catch (const Error& error) {
    if (error.isOfTheMachine()) throw;
    whyNotExposed_ = fmt::format("{} gives only the outputs, as it fails with inner tensors exposed: {}",
                                 title_, error.what());
    exposed.notes.push_back(whyNotExposed_);
  }
  exposed.tensors.insert(plain.tensors.begin(), plain.tensors.end());
  if (hasRunAgain) compareOutputs();
}

void RuntimeRun::compareOutputs() {
  constexpr double float32Rounding = 1e-5;
  double worst = 0;
  for (const ValueId output : model_->graphs[scope_.root].outputs) {
    const TensorRef tensor{scope_, output};
    if (!plain.tensors.contains(tensor) || !isReal(plain.tensors.at(tensor).dtype())) continue;
    const Quantization& steps = valueAt(*model_, tensor).quantization;
    const Tensor first = realValues(plain.tensors.at(tensor).load(), steps),
                 second = realValues(exposed.tensors.at(tensor).load(), steps);
    const double change =
        first.shape() == second.shape() ? measureDifference(first, second, {}).relative() : HUGE_VAL;
    worst = std::max(worst, std::isnan(change) ? HUGE_VAL : change);
  }
  outputsChange = worst > float32Rounding;
  if (outputsChange)
    exposed.notes.push_back(
        fmt::format("exposing inner tensors changes the outputs of {}{}, so they are not quite those of a "
                    "normal run, which fuses more nodes",
                    title_, std::isfinite(worst) ? " by " + percent(worst) : " entirely"));
}

DeviceResult RuntimeRun::resultOf(const TensorRef& tensor) const {
  for (const Dump* dump : {&plain, &exposed}) {
    if (dump->tensors.contains(tensor)) return {DeviceTensor::onHost(dump->tensors.at(tensor).load())};
  }
  if (const std::optional<Weight>& stored = valueAt(*model_, tensor).weight)
    return {DeviceTensor::onHost(stored->load())};
  const std::string why = tensor.scope != scope_
                              ? title_ + " gives no tensor inside a function, branch or loop"
                          : whyNotExposed_.empty() ? title_ + " does not give it"
                                                   : whyNotExposed_;
  return {.error = Error(ErrorKind::Unsupported,
                         fmt::format("tensor {}: {}", inQuotes(qualifiedName(*model_, tensor)), why))};
}

}  // namespace opscope
