#include <set>

#include "base/text.h"
#include "formats/lowering/arrays/channel_order.h"
#include "formats/mindir/fields.h"
#include "formats/mindir/rules/restated_node.h"
#include "formats/mindir/rules/rules.h"
#include "formats/mslite/rules/rules.h"
#include "model/catalog.h"

// The ops of MindSpore Lite, by its own rules. Those take images as NHWC, while in MindIR each node says
// which layout it has.
namespace opscope::mindir {
namespace {

bool isChannelsFirst(const NodeView& node) {
  if (!node.has("format")) unsupported("it does not say which layout it has");
  const std::string layout = toString(node.attribute("format"));
  if (layout == "0" || layout.find("NCHW") != std::string::npos) return true;
  if (layout == "1" || layout.find("NHWC") != std::string::npos) return false;
  unsupported("its layout {} is not known", inQuotes(layout));
}

Values lowerOnImages(Builder& b, const NodeView& node) {
  RestatedNode lite(node);
  const Value x = node.input(0);
  const bool isFirst = isChannelsFirst(node);
  if (node.op() == "InstanceNorm") {
    if (!isFirst) lite.stated.attributes.emplace_back("input_layout", std::string("NHWC"));
    return lite.lower(b, mslite::rules());
  }
  if (node.op() == "FusedBatchNorm" && node.flag("is_training", false)) unsupported("it is in training mode");
  if (!isFirst || x.rank() <= 2) return lite.lower(b, mslite::rules());
  if (x.rank() == 3) unsupported("it is marked as NCHW, but its input has {} axes", x.rank());
  if (node.op() == "PriorBox" || node.op() == "ROIPooling") unsupported("it is implemented only for NHWC");
  lite.replacedInputs[0] = toChannelsLast(x);
  if (node.op().starts_with("Conv2") || node.op() == "AdderFusion")
    lite.replacedInputs[1] = toChannelsLast(node.input(1));
  if (node.op() == "Resize" && node.hasInput(1) && node.input(1).size().is(4)) {
    const Value order = b.constant(Tensor::fromInts(DType::Int64, {4}, {0, 2, 3, 1}));
    lite.replacedInputs[1] = b.gather(node.input(1), order, 0);
  }
  return {fromChannelsLast(lite.lower(b, mslite::rules()).at(0))};
}

bool dependsOnLayout(const std::string& op) {
  static const std::set<std::string> ops = {"AdderFusion",
                                            "AvgPoolFusion",
                                            "BatchNorm",
                                            "BatchToSpace",
                                            "BatchToSpaceND",
                                            "BiasAdd",
                                            "Conv2DFusion",
                                            "Conv2dTransposeFusion",
                                            "CropAndResize",
                                            "DepthToSpace",
                                            "FusedBatchNorm",
                                            "InstanceNorm",
                                            "LRN",
                                            "MaxPoolFusion",
                                            "PReLUFusion",
                                            "PriorBox",
                                            "ROIPooling",
                                            "Resize",
                                            "SpaceToBatch",
                                            "SpaceToBatchND",
                                            "SpaceToDepth"};
  return ops.contains(op);
}

Rule unquantized(const Rule& rule) {
  return [rule](Builder& b, const NodeView& node) {
    if (node.has("quant_param") || node.has("quant_type"))
      unsupported("it is quantized, which opscope computes only in .ms files");
    return rule(b, node);
  };
}

Values lowerLstm(Builder& b, const NodeView& node) {
  if (node.integer("num_layers") != 1) unsupported("it has several layers");
  node.ignore({"input_size", "hidden_size", "has_bias", "dropout"});
  RestatedNode lite(node);
  lite.stated.schema = node.model().catalog->find("LSTM", liteDomain);
  return lite.lower(b, mslite::rules());
}

}  // namespace

void addLiteRules(RuleTable& rules) {
  const RuleTable& lite = mslite::rules();
  for (const OpSchema& op : Catalog::shipped("mindir")->ops()) {
    if (op.domain != liteDomain) continue;
    if (const Rule* rule = lite.find("", op.name)) {
      rules.add(liteDomain, op.name, unquantized(dependsOnLayout(op.name) ? Rule(lowerOnImages) : *rule));
    } else if (const std::string reason = lite.refusal("", op.name); !reason.empty()) {
      rules.refuse(liteDomain, op.name, reason);
    }
  }
  // Lite has these from MindSpore.
  addChecked(rules, "LSTM", lowerLstm);
  rules.add("Partial", *lite.find("", "PartialFusion"));
  for (const char* op : {"Switch", "SwitchLayer", "Call"}) rules.add(op, *lite.find("", op));
}

}  // namespace opscope::mindir
