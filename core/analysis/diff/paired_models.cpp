#include "analysis/diff/paired_models.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/common_inputs.h"
#include "analysis/diff/input_pairing.h"
#include "analysis/sources/dump_source.h"
#include "base/text.h"

namespace opscope {
namespace {

std::shared_ptr<EngineSource> lower(const ModelPtr& model, const RunOptions& options,
                                    const std::vector<NamedTensor>& outputs, const Model& other,
                                    const Task& task) {
  auto source =
      withContext(model->path, [&] { return std::make_shared<EngineSource>(model, options, outputs, task); });
  source->foldEncodings(other);
  return source;
}

void refuseGeneratedInputs(const Session& session, std::string_view cause) {
  for (const RunNote& note : session.notes()) {
    if (note.kind != RunNote::Kind::GeneratedInput && note.kind != RunNote::Kind::SampleInput) continue;
    malformed("{}: input {} must get the same data as its partner, but {}", session.model().path,
              inQuotes(qualifiedName(session.model(), note.tensor)), cause);
  }
}

void addNotes(std::vector<std::string>& notes, const std::string& side, const Session& session) {
  for (const std::string& note : summarizeNotes(session.notes())) notes.push_back(side + note);
}

// One way of feeding the model that takes its inputs from the other.
struct Attempt {
  std::shared_ptr<EngineSource> follower;
  Pairing pairing;
  double agreement = 0;  // The computed tensors that have a partner by value, each weighed by its nearness.
  bool outputsAreEqual = true;
  const Feeding* feeding = nullptr;
};

class LayoutSearch {
 public:
  LayoutSearch(const ComparisonRequest& request, TensorSource& leader, const Task& task)
      : request_(request), leader_(leader), task_(task), followerIsA_(request.dumpB.has_value()) {}

  Attempt best(const std::vector<Feeding>& feedings) {
    Attempt best = attempt(feedings[0]);
    for (size_t i = 1; i < feedings.size() && !best.outputsAreEqual; ++i) {
      try {
        Attempt other = attempt(feedings[i]);
        if (other.agreement > best.agreement) best = std::move(other);
      } catch (const Error& error) {
        // The model does not run in that layout, so it was not the one.
        if (error.isOfTheMachine()) throw;
      }
    }
    return best;
  }

 private:
  Attempt attempt(const Feeding& feeding) {
    Attempt attempt{.feeding = &feeding};
    attempt.follower =
        followerIsA_
            ? lower(request_.a, feeding.options, request_.outputs, *request_.b, task_)
            : lower(request_.b, feeding.options,
                    modelOutputs(*request_.b, feeding.options.root, request_.signatureB), *request_.a, task_);
    refuseGeneratedInputs(attempt.follower->session, followerIsA_
                                                         ? "the dump does not hold it; give it with --input"
                                                         : "no input of A fits it");
    TensorSource& a = followerIsA_ ? *attempt.follower : leader_;
    TensorSource& b = followerIsA_ ? leader_ : *attempt.follower;
    Namesakes names(a, b);
    names.suffice = names.suffice && !feeding.movesAxes && leaderSketches_.sketches.empty();
    Sketched follower{*attempt.follower, {}};
    if (!names.suffice) {
      follower.sketches = sketchTensors(*attempt.follower, !followerIsA_, task_);
      if (leaderSketches_.sketches.empty())
        leaderSketches_.sketches = sketchTensors(leader_, followerIsA_, task_);
    }
    const Sketched& ofA = followerIsA_ ? follower : leaderSketches_;
    const Sketched& ofB = followerIsA_ ? leaderSketches_ : follower;
    attempt.pairing = pairTensors(ofA, ofB, names, feeding.movesAxes);
    if (names.suffice) return attempt;
    const auto distanceOf = [&](const Match& match) { return linkOf(ofA, match.a, ofB, match.b).distance; };
    for (const Match& match : attempt.pairing.matches) {
      if (!a.tensors[match.a].isInput)
        attempt.agreement +=
            std::max(std::log(threshold::similar / std::max(distanceOf(match), threshold::equal)), 0.0);
    }
    attempt.outputsAreEqual =
        !attempt.pairing.outputs.empty() &&
        std::ranges::all_of(attempt.pairing.outputs, [&](const OutputMatch& output) {
          return output.match && distanceOf(attempt.pairing.matches[*output.match]) < threshold::equal;
        });
    return attempt;
  }

  const ComparisonRequest& request_;
  TensorSource& leader_;
  const Task& task_;
  bool followerIsA_;
  Sketched leaderSketches_{leader_, {}};
};

}  // namespace

PairedModels::PairedModels(const ComparisonRequest& request, std::vector<std::string>& notes,
                           const Task& task) {
  std::vector<Feeding> feedings;
  if (request.dumpB) {
    b = std::make_shared<DumpSource>(request.b, request.signatureB, *request.dumpB);
    b->foldEncodings(*request.a);
    feedings = feedFromDump(request);
    notes.insert(notes.end(), request.dumpB->notes.begin(), request.dumpB->notes.end());
    if (const std::vector<std::string>& unmatched = request.dumpB->unmatched; !unmatched.empty())
      notes.push_back(fmt::format("{} of the dump's tensors match nothing in B, such as {}", unmatched.size(),
                                  inQuotes(unmatched[0])));
  } else {
    a = lower(request.a, optionsSuitingBoth(request), request.outputs, *request.b, task);
    addNotes(notes, "A: ", a->session);
    feedings = feedLikeA(request, *a, task);
  }
  Attempt best;
  try {
    best = LayoutSearch(request, request.dumpB ? *b : *a, task).best(feedings);
  } catch (const Error&) {
    notes.insert(notes.end(), feedings[0].notes.begin(), feedings[0].notes.end());
    throw;
  }
  notes.insert(notes.end(), best.feeding->notes.begin(), best.feeding->notes.end());
  addNotes(notes, request.dumpB ? "A: " : "B: ", best.follower->session);
  if (request.dumpB) {
    a = best.follower;
  } else {
    b = best.follower;
  }
  pairing = std::move(best.pairing);
}

}  // namespace opscope
