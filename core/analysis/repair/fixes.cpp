#include "analysis/repair/fixes.h"

#include "analysis/repair/edits.h"
#include "analysis/repair/trial_runs.h"
#include "base/data_files.h"
#include "formats/formats.h"

namespace opscope {

Ranking rankOver(const TrialRuns& runs, const ModelPtr& a, const ModelPtr& b, const Task& task) {
  Ranker ranker;
  for (size_t sample = 0; sample < runs.count(); ++sample) {
    std::vector<std::string> notes;
    ranker.add(
        {.a = a, .options = runs.optionsFor(*a, sample), .outputs = modelOutputs(*a, 0, nullptr), .b = b},
        notes, task);
  }
  return ranker.result();
}

void finishFix(const Revision& revision, const FixRequest& request, const TrialRuns& runs,
               Precision precision, Fix& fix, const Task& task) {
  const auto bytesOf = [](const Model& model) {
    return static_cast<int64_t>(model.file->size() + model.dataFiles->bytes());
  };
  fix.files = saveRevision(revision, request.path, task);
  const ModelPtr written = openModel(request.path, task);
  fix.error = withContext(request.path, [&] { return runs.errorOf(written, precision); });
  fix.bytesBefore = bytesOf(*revision.original);
  fix.bytes = bytesOf(*written);
  fix.notes = runs.notes;
  double all = 0, narrow = 0;
  for (const ValueInfo& value : written->graphs[0].values) {
    const double count =
        value.weight ? static_cast<double>(value.weight->size() * value.parametersPerElement) : 0;
    all += count;
    narrow += value.weight && elementSize(value.weight->dtype()) < 4 ? count : 0;
  }
  fix.narrowShare = all > 0 ? narrow / all : 0;
}

}  // namespace opscope
