#include "analysis/diff/runtime_findings.h"

#include <algorithm>

#include "analysis/sources/dump_source.h"
#include "formats/lowering/runtime_notes.h"

namespace opscope {
namespace {

NodeRef nodeOf(const Model& model, const RunNote& note) {
  return {note.tensor.scope, valueAt(model, note.tensor).producer};
}

bool isAboutRuntime(const RunNote& note) {
  return note.kind == RunNote::Kind::Op && note.tensor.value != noId &&
         runtimeNoteIn(note.text) != RuntimeNote::None;
}

const RunNote* firstDoubt(const EngineSource& source, const EngineSource& other) {
  const std::vector<RunNote>& others = other.session.notes();
  for (const RunNote& note : source.session.notes()) {
    if (isAboutRuntime(note) && runtimeNoteIn(note.text) == RuntimeNote::Doubt &&
        std::ranges::count(others, note.text, &RunNote::text) == 0)
      return &note;
  }
  return nullptr;
}

// The other model's node at the first pair that a node's result goes into.
NodeRef partnerOf(const NodeRef& node, const TensorSource& source, size_t Match::*side,
                  const TensorSource& other, size_t Match::*otherSide, const Pairing& pairing) {
  std::vector<bool> follows(source.tensors.size());
  for (size_t i = 0; i < follows.size(); ++i) {
    const SourceTensor& tensor = source.tensors[i];
    follows[i] = std::ranges::count(tensor.nodes, node) > 0 ||
                 std::ranges::any_of(tensor.parents, [&](size_t parent) -> bool { return follows[parent]; });
  }
  const Match* first = nullptr;
  for (const Match& match : pairing.matches) {
    if (follows[match.*side] && (first == nullptr || match.*side < first->*side)) first = &match;
  }
  return first != nullptr ? other.tensors[first->*otherSide].node().value_or(NodeRef()) : NodeRef();
}

}  // namespace

std::vector<std::string> runtimeCauses(const TensorSource& source, const std::vector<size_t>& tensors,
                                       const std::string& side, const Task& task) {
  const auto* engine = dynamic_cast<const EngineSource*>(&source);
  const std::vector<RunNote> notes = engine != nullptr
                                         ? engine->session.notes()
                                         : dynamic_cast<const DumpSource&>(source).notesOn(tensors, task);
  std::vector<std::string> causes;
  for (const RunNote& note : notes) {
    const auto isNoted = [&](size_t index) {
      return std::ranges::count(source.tensors[index].nodes, nodeOf(*source.model, note)) > 0;
    };
    if (isAboutRuntime(note) && std::ranges::any_of(tensors, isNoted)) causes.push_back(side + note.text);
  }
  return causes;
}

std::optional<Divergence> findDoubt(const PairedModels& models) {
  // A dump is what the runtime did compute.
  const auto* b = dynamic_cast<const EngineSource*>(models.b.get());
  if (b == nullptr) return std::nullopt;
  const EngineSource& a = *models.a;
  Divergence found{.reason =
                       "these inputs reach a kernel of the real runtime that is known to be unreliable; "
                       "--dump-b compares what it did compute"};
  if (const RunNote* note = firstDoubt(*b, a)) {
    found.b = nodeOf(*b->model, *note);
    found.a = partnerOf(found.b, *b, &Match::b, a, &Match::a, models.pairing);
    found.causes = {"B: " + note->text};
  } else if (const RunNote* ofA = firstDoubt(a, *b)) {
    found.a = nodeOf(*a.model, *ofA);
    found.b = partnerOf(found.a, a, &Match::a, *b, &Match::b, models.pairing);
    found.causes = {"A: " + ofA->text};
  }
  return found.causes.empty() ? std::nullopt : std::optional(found);
}

}  // namespace opscope
