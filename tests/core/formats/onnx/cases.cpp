#include "cases.h"

#include <algorithm>

#include "formats/formats.h"
#include "formats/onnx/tensor_reader.h"
#include "support/seeds.h"
#include "support/shape_checks.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

// Turns every size above 1 of the fed inputs into a name, the same name for the same size. Vectors of
// integers stay, since their lengths are often ranks.
DimSizes nameInputSizes(Graph& graph, const RunOptions& options) {
  DimSizes sizes;
  for (const auto& [input, tensor] : options.feeds) {
    Dims shape;
    for (const int64_t size : tensor.shape()) {
      const std::string name = fmt::format("n{}", size);
      sizes[name] = size;
      shape.push_back(size > 1 && (isFloat(tensor.dtype()) || tensor.rank() > 1) ? Dim::named(name) : size);
    }
    graph.values[input.value].declared.shape = shape;
  }
  return sizes;
}

// Empty if shape inference says nothing that the results belie.
std::string inferenceFault(const Model& model, const DimSizes& sizes,
                           const std::vector<TensorResult>& results) {
  const Graph& graph = model.graphs[0];
  const Inference inference = inferShapes(model, 0);
  for (ValueId value = 0; value < std::ssize(results); ++value) {
    const Tensor& computed = results[value].tensor;
    if (!computed.valid()) continue;
    if (const auto refusal = inference.refusals.find(graph.values[value].producer);
        refusal != inference.refusals.end()) {
      return fmt::format("{} is computed, but was said not to be: {}", graph.valueName(value),
                         refusal->second);
    }
    if (contradicts(inference.types[value], computed, sizes)) {
      return fmt::format("{} is inferred as {}, but is {}", graph.valueName(value),
                         inference.types[value].toString(), computed.type().toString());
    }
  }
  return "";
}

// Old test data holds bfloat16 as its bits.
Tensor asDeclared(const Tensor& tensor, const ValueInfo& value) {
  const bool holdsBits = tensor.dtype() == DType::UInt16 && value.declared.dtype == DType::BFloat16;
  return holdsBits ? Tensor(DType::BFloat16, tensor.shape(), tensor.storage()) : tensor;
}

Verdict run(const OnnxCase& onnxCase) {
  const ModelPtr model = readOnnx(onnxCase.model);
  const Graph& graph = model->graphs[0];
  Session session(model, feedsFor(graph, onnxCase.inputs));
  std::vector<TensorRef> everything;
  everything.reserve(graph.values.size());
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) everything.push_back({{}, value});
  const std::vector<TensorResult> results = session.tryRun(everything);

  Model symbolic = *model;
  const DimSizes sizes = nameInputSizes(symbolic.graphs[0], session.options());
  for (const std::string& fault :
       {inferenceFault(*model, {}, results), inferenceFault(symbolic, sizes, results)}) {
    if (!fault.empty()) return {Verdict::Wrong, fault};
  }
  if (graph.outputs.size() < onnxCase.outputs.size()) return {Verdict::Wrong, "it has too few outputs"};
  for (size_t i = 0; i < onnxCase.outputs.size(); ++i) {
    const ValueId output = graph.outputs[i];
    if (results[output].error) return {Verdict::Refused, results[output].error->what()};
    const Tensor expected = asDeclared(onnxCase.outputs[i], graph.values[output]);
    const double rtol = expected.dtype() == DType::BFloat16 ? 0x1p-6 : onnxCase.rtol;
    const testing::AssertionResult close = isClose(results[output].tensor, expected, rtol, onnxCase.atol);
    if (close) continue;
    const bool random = std::any_of(session.notes().begin(), session.notes().end(), [](const RunNote& note) {
      return note.text.find("random numbers") != std::string::npos;
    });
    return {random ? Verdict::Random : Verdict::Wrong, graph.valueName(output) + ": " + close.message()};
  }
  if (!onnxCase.note) return {};
  std::string said;
  for (const RunNote& note : session.notes()) said += note.kind == RunNote::Kind::Op ? note.text : "";
  const bool asExpected =
      onnxCase.note->empty() ? said.empty() : said.find(*onnxCase.note) != std::string::npos;
  return asExpected ? Verdict() : Verdict{Verdict::Wrong, "the run says: " + said};
}

}  // namespace

ModelPtr readOnnx(const std::string& bytes) {
  return readModel(memoryFile("model.onnx", bytes), Task::none());
}

Tensor readTensorProto(const std::string& bytes) {
  const FilePtr file = MappedFile::inMemory("tensor.pb", bytes);
  return onnx::TensorReader(Model{.file = file}).dense(wire::Message(file->bytes())).load();
}

std::vector<OnnxCase> recordedCases(const std::string& file) {
  const std::string recording = readFile(testFile("core/formats/onnx/" + file));
  std::vector<OnnxCase> cases;
  for (const wire::Field& entry : wire::Message(asBytes(recording))) {
    OnnxCase& added = cases.emplace_back();
    for (const wire::Field& field : entry.message()) {
      if (field.number == 1) added.name = field.string();
      if (field.number == 2) added.model = field.string();
      if (field.number == 3) added.inputs.push_back(readTensorProto(field.string()));
      if (field.number == 4) added.outputs.push_back(readTensorProto(field.string()));
      if (field.number == 5) added.atol = std::stod(field.string());
      if (field.number == 6) added.note = field.string();
    }
  }
  return cases;
}

RunOptions feedsFor(const Graph& graph, const std::vector<Tensor>& inputs) {
  RunOptions options;
  auto next = inputs.begin();
  for (const ValueId input : graph.inputs) {
    if (graph.values[input].weight || next == inputs.end()) continue;
    options.feeds[{{}, input}] = asDeclared(*next++, graph.values[input]);
  }
  return options;
}

Verdict judge(const OnnxCase& onnxCase) {
  try {
    return run(onnxCase);
  } catch (const Error& error) {
    return {Verdict::Refused, error.what()};
  }
}

}  // namespace opscope::test
