#include "formats/tensorflow/rules/rules.h"

#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {

void addComputeRules(RuleTable& rules) {
  addElementwiseRules(rules);
  addReductionRules(rules);
  addArrayRules(rules);
  addIndexingRules(rules);
  addMatrixRules(rules);
  addSparseRules(rules);
  addConvolutionRules(rules);
  addPoolingRules(rules);
  addNetworkRules(rules);
  addRecurrentRules(rules);
  addImageRules(rules);
  addDetectionRules(rules);
  addQuantizationRules(rules);
  addRandomRules(rules);
  addSignalRules(rules);
  addRefusals(rules);
}

}  // namespace opscope::tensorflow
