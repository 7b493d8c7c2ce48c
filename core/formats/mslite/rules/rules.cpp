#include "formats/mslite/rules/rules.h"

#include "formats/mslite/rules/operands.h"

namespace opscope::mslite {
namespace {

void addRefusals(RuleTable& table) {
  refuse(table, {"BlackBox", "GenOP"}, "only a vendor's own library can run it");
  refuse(table, {"Attention"}, "it is a fusion whose inputs mean different things on each kind of device");
  refuse(table,
         {"AudioSpectrogram", "Mfcc", "Rfft", "FftReal", "FftImag", "LinSpace", "LpNormalization",
          "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
         "the runtime has no CPU kernel for it either");
  refuse(table, {"TensorArray", "TensorArrayRead", "TensorArrayWrite"},
         "the runtime keeps just one element of such an array, which it overwrites in place");
  refuse(table, {"AllGather", "ReduceScatter"}, "it exchanges data between several devices");
  refuse(table, {"Partial", "Merge", "If", "While", "Loop"},
         "it is control flow of the kind that converters wrote before release 1.3");
  refuse(table, {"SkipGram", "CustomNormalize", "CustomExtractFeatures", "CustomPredict", "LshProjection"},
         "it belongs to a text model that works on strings and their hashes");
}

}  // namespace

const RuleTable& rules() {
  static const RuleTable all = [] {
    RuleTable table;
    for (const auto add :
         {addElementwiseRules, addLayerRules, addRecurrentRules, addMovementRules, addSelectionRules,
          addImageRules, addNormalizationRules, addRegionRules, addSparseRules, addFrameRules, addCustomRules,
          addControlRules, addTrainingRules, addRefusals}) {
      add(table);
    }
    return table;
  }();
  return all;
}

}  // namespace opscope::mslite
