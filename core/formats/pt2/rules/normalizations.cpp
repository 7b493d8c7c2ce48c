#include <cfloat>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/pt2/rules/rules.h"

// The "native" forms also give the mean and the reciprocal of the deviation.
namespace opscope::pt2 {
namespace {

Values withStatistics(const Operator& op, Value y, Value x, const Ints& axes, bool keepAxes) {
  Values results = {y};
  if (op.node.outputCount() < 3) return results;
  const Moments all = moments(x, axes, keepAxes);
  results.push_back(all.mean);
  results.push_back(op.b.unary(UnaryKind::Rsqrt, all.variance + op.number("eps")));
  for (int i = 1; i < 3; ++i) {
    if (op.node.node().outputs[i] != noId)
      results[i] = op.b.cast(results[i], op.node.outputInfo(i).declared.dtype);
  }
  return results;
}

Value withStoredStatistics(const Operator& op) {
  return fromChannelsLast(batchNorm(toChannelsLast(op.self()), op.optionalTensor("weight"),
                                    op.optionalTensor("bias"), op.tensor("running_mean"),
                                    op.tensor("running_var"), op.number("eps"), -1));
}

// What a stored statistic becomes after this batch.
Value updatedStatistic(const Operator& op, std::string_view stored, Value ofBatch) {
  const double momentum = op.number("momentum");
  const Value before = op.tensor(stored);
  return op.b.cast(op.b.cast(before, ofBatch.dtype()) * (1 - momentum) + ofBatch * momentum, before.dtype());
}

Values normalizeBatch(const Operator& op) {
  if (!op.has("training") || !op.flag("training")) return {withStoredStatistics(op)};
  const Value x = op.self();
  const Moments batch = batchMoments(x, 1);
  if (op.optionalTensor("running_mean") && op.optionalTensor("running_var"))
    op.node.note("it is in training mode, so it uses this batch's statistics and not the stored ones");
  const Value y = batchNorm(x, op.optionalTensor("weight"), op.optionalTensor("bias"), batch.mean,
                            batch.variance, op.number("eps"), 1);
  Ints others = axisRange(0, x.rank());
  std::erase(others, 1);
  Values results = withStatistics(op, y, x, others, false);
  if (op.name() != "_native_batch_norm_legit_functional") return results;
  const Value count = op.b.fromDim(x.size() / x.dim(1), batch.variance.dtype());
  results.push_back(updatedStatistic(op, "running_mean", batch.mean));
  results.push_back(updatedStatistic(op, "running_var", batch.variance * count / (count - 1)));
  return results;
}

Value normalizeInstances(const Operator& op) {
  if (!op.flag("use_input_stats")) return withStoredStatistics(op);
  op.ignore("running_mean");
  op.ignore("running_var");
  return instanceNorm(op.self(), op.optionalTensor("weight"), op.optionalTensor("bias"), op.number("eps"), 1);
}

Values normalizeLayer(const Operator& op) {
  const Value x = op.asResult(op.self());
  const int64_t first = x.rank() - std::ssize(op.sizes("normalized_shape"));
  const Value y =
      layerNorm(x, op.optionalTensor("weight"), op.optionalTensor("bias"), first, op.number("eps"));
  return withStatistics(op, y, x, axisRange(first, x.rank()), true);
}

Value normalizeRootMeanSquare(const Operator& op) {
  const Value x = op.self();
  const double usual = x.dtype() == DType::Float64 ? DBL_EPSILON : FLT_EPSILON;
  return op.asResult(rmsNorm(x, op.optionalTensor("weight"),
                             x.rank() - std::ssize(op.sizes("normalized_shape")),
                             op.has("eps") ? op.number("eps") : usual));
}

Values normalizeGroupsOf(const Operator& op) {
  for (const char* size : {"N", "C", "HxW"}) op.ignore(size);
  const Value x = op.asResult(op.self());
  const int64_t groups = op.integer(op.has("group") ? "group" : "num_groups");
  const Value y =
      groupNorm(x, op.optionalTensor("weight"), op.optionalTensor("bias"), groups, op.number("eps"), 1);
  return withStatistics(op, y, op.b.reshape(x, {x.dim(0), groups, -1}), {2}, false);
}

}  // namespace

void addNormalizations(const AtenRules& rules) {
  rules.add({"batch_norm", "native_batch_norm", "_native_batch_norm_legit",
             "_native_batch_norm_legit_no_training", "_native_batch_norm_legit_functional"},
            normalizeBatch);
  rules.add("instance_norm", normalizeInstances);
  rules.add({"layer_norm", "native_layer_norm"}, normalizeLayer);
  rules.add("rms_norm", normalizeRootMeanSquare);
  rules.add({"group_norm", "native_group_norm"}, normalizeGroupsOf);
}

}  // namespace opscope::pt2
