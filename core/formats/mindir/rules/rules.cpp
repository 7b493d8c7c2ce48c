#include "formats/mindir/rules/rules.h"

#include "formats/mindir/fields.h"
#include "formats/mslite/rules/rules.h"

namespace opscope::mindir {
namespace {

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view ofLite[] = {
      "data_format",         "groups",       "Conv2DFusion.pad", "Cast.to",
      "output_type",         "GatherD.dims", "pad_contiguous",   "Resize.half_pixel_centers",
      "Resize.align_corners"};
  static constexpr std::string_view ofMindSpore[] = {
      // The declared results say these too.
      "dtype", "DstT", "output_type", "argmax_type", "device", "N", "n", "num", "in_channel", "out_channel",
      // A rule that depends on the layout asks for it.
      "format", "data_format",
      // For training, and what the reader found out.
      "momentum", "seed", "seed2", "Seed0", "Seed1", "subgraphs"};
  if (node.domain != liteDomain) return isAmong(node, attribute, ofMindSpore);
  return isAmong(node, attribute, ofLite) || mslite::rules().hasNoEffect()(node, attribute);
}

// A rule that contradicts MindSpore's own word on a result has met a case that it does not cover.
Value heldToFile(Builder& b, Value result, const TensorType& declared) {
  if (declared.dtype != DType::Unknown) result = b.cast(result, declared.dtype);
  if (!declared.shape || !result.type().shape) return result;
  const Dims& stated = *declared.shape;
  bool fits = result.shape().size() == stated.size();
  for (size_t i = 0; fits && i < stated.size(); ++i) fits = !result.shape()[i].differsFrom(stated[i]);
  if (!fits)
    unsupported("it would give {}, where the file says {}", result.type().toString(), declared.toString());
  return result;
}

}  // namespace

void addChecked(RuleTable& rules, const OpNames& ops, const Rule& rule) {
  rules.add(ops, [rule](Builder& b, const NodeView& node) {
    Values results = rule(b, node);
    results.resize(node.outputCount());
    for (int i = 0; i < node.outputCount(); ++i) {
      if (results[i] && node.node().outputs[i] != noId)
        results[i] = heldToFile(b, results[i], node.outputInfo(i).declared);
    }
    return results;
  });
}

const RuleTable& rules() {
  static const RuleTable all = [] {
    RuleTable table(hasNoEffect);
    for (const auto addFamily :
         {addTorchLikeRules, addLiteRules, addLayerRules, addArrayRules, addResizeRules})
      addFamily(table);
    table.refuse({"PyExecute", "PyInterpret", "PyFunc"}, "it runs Python code");
    table.refuse("Custom", "its code is not in the file, or is compiled for one kind of device");
    return table;
  }();
  return all;
}

}  // namespace opscope::mindir
