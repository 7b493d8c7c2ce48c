#include "formats/tensorflow/rules/rules.h"

#include "formats/tensorflow/rules/operands.h"
#include "model/catalog.h"

namespace opscope::tensorflow {

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      // What the inputs and outputs say too.
      "N", "num", "num_split", "num_partitions", "num_args", "num_host_args", "output_shapes", "Conv.groups",
      "AccumulateNV2.shape", "PlaceholderWithDefault.shape", "_Retval.index",
      // How to run it.
      "use_locking", "use_cudnn_on_gpu", "parallel_iterations", "config", "config_proto", "executor_type",
      "clear_after_read", "identical_element_shapes", "Empty.init",
      // Whether bad input is an error. Here it always is.
      "validate_shape", "validate_indices", "incompatible_shape_error", "bad_indices_policy",
      // Names and messages.
      "var_name", "tensor_array_name", "message", "summarize",
      // For gradients.
      "grad_a", "grad_b", "grad_x", "grad_y", "sparse_gradient"};
  // Most types only repeat those of the inputs.
  const AttributeSchema* known = node.schema != nullptr ? node.schema->attribute(attribute.name) : nullptr;
  if (known != nullptr ? known->type.starts_with("type") : std::holds_alternative<DType>(attribute.value))
    return true;
  return isAmong(node, attribute, names) || node.op.starts_with("Debug") || node.op.starts_with("Print");
}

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
