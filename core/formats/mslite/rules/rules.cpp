#include "formats/mslite/rules/rules.h"

#include "formats/mslite/rules/operands.h"

namespace opscope::mslite {
namespace {

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      // What the tensors say too.
      "in_channel", "out_channel", "channelIn", "channelOut", "channelMultiplier", "has_bias", "hasBias", "N",
      "n", "num", "output_num", "number_split", "numberSplit", "output_dim", "input_size", "inputSize",
      "hidden_size", "num_layers", "num_directions", "proj_size", "src_t", "srcT", "d_type", "dType",
      "outType", "element_dtype", "elementDType", "shape_type", "shapeType", "num_elements", "numElements",
      "channel_shared", "channelShared", "affine", "elementwise_affine", "elementwiseAffine", "out_quantized",
      "OutQuantized", "broadcast",
      // Left over from the source model, where the kernel has one fixed way.
      "format", "Conv2DFusion.mode", "Conv2dTransposeFusion.mode", "Conv2dTransposeFusion.pad",
      "FusedBatchNorm.mode", "spatial", "BiasAdd.axis", "SoftmaxCrossEntropy.axis", "axisType", "largest",
      "isScale", "conjugate", "Where.condition", "Resize.extrapolation_value", "extrapolationValue",
      "summarize", "validateIndices",
      // For training, and for random numbers, which are made up.
      "is_training", "momentum", "dropout", "keep_prob", "Dropout.ratio", "seed", "seed2",
      // How to run it, and what the reader found out.
      "is_tail_call", "DynamicQuant.transpose", "subgraphs", "weight_layout", "input_layout", "channel_axis"};
  return isAmong(node, attribute, names) || (node.op == "Custom" && attribute.name.ends_with("].name"));
}

void addRefusals(RuleTable& rules) {
  rules.refuse({"BlackBox", "GenOP"}, "only a vendor's own library can run it");
  rules.refuse("Attention", "it is a fusion whose inputs mean different things on each kind of device");
  rules.refuse({"AudioSpectrogram", "Mfcc", "Rfft", "FftReal", "FftImag", "LinSpace", "LpNormalization",
                "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
               "the runtime has no CPU kernel for it either");
  rules.refuse({"TensorArray", "TensorArrayRead", "TensorArrayWrite"},
               "the runtime keeps just one element of such an array, which it overwrites in place");
  rules.refuse({"AllGather", "ReduceScatter"}, "it exchanges data between several devices");
  rules.refuse({"Partial", "Merge", "If", "While", "Loop"},
               "it is control flow of the kind that converters wrote before release 1.3");
  rules.refuse({"SkipGram", "CustomNormalize", "CustomExtractFeatures", "CustomPredict", "LshProjection"},
               "it belongs to a text model that works on strings and their hashes");
}

}  // namespace

const RuleTable& rules() {
  static const RuleTable all = [] {
    RuleTable table(hasNoEffect);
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
