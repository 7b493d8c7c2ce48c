#include <sstream>

#include "formats/mindir/rules/restated_node.h"
#include "formats/mindir/rules/rules.h"
#include "formats/pt2/rules/rules.h"
#include "model/catalog.h"

// The ops that compute what one of PyTorch's does, as all of mindspore.mint are meant to.
namespace opscope::mindir {
namespace {

struct Counterpart {
  const char* ops;
  const char* torchOp;
  // PyTorch's names for MindSpore's arguments, in MindSpore's order. A "-" has no effect on the result.
  const char* arguments = "self";
};

constexpr const char* pair = "self other";
constexpr const char* convolution = "input weight bias stride padding dilation groups";

constexpr Counterpart counterparts[] = {
    {"Abs", "abs"},
    {"ACos AcosExt", "acos"},
    {"Acosh AcoshExt", "acosh"},
    {"Asin AsinExt", "asin"},
    {"Asinh AsinhExt", "asinh"},
    {"Atan AtanExt", "atan"},
    {"Atanh", "atanh"},
    {"BitwiseNot", "bitwise_not"},
    {"Ceil", "ceil"},
    {"Cos", "cos"},
    {"Cosh", "cosh"},
    {"Erf", "erf"},
    {"Erfc", "erfc"},
    {"Exp InplaceExp", "exp"},
    {"Exp2", "exp2"},
    {"Expm1", "expm1"},
    {"Floor", "floor"},
    {"IsFinite", "isfinite"},
    {"IsInf", "isinf"},
    {"IsNan", "isnan"},
    {"Log", "log"},
    {"Log10", "log10"},
    {"Log1p", "log1p"},
    {"Log2", "log2"},
    {"LogicalNot BoolNot bool_not", "logical_not"},
    {"NanToNum", "nan_to_num", "self nan posinf neginf"},
    {"Neg ScalarUsub", "neg"},
    {"Reciprocal", "reciprocal"},
    {"Round", "round", "self decimals"},
    {"Rsqrt", "rsqrt"},
    {"Sign", "sign"},
    {"Sin", "sin"},
    {"Sinh", "sinh"},
    {"Sqrt", "sqrt"},
    {"Square", "square"},
    {"Tan", "tan"},
    {"Trunc", "trunc"},

    {"Add AssignAdd ScalarAdd", "add", pair},
    {"AddExt AddScalar InplaceAddExt InplaceAddsExt", "add", "self other alpha"},
    {"Sub AssignSub ScalarSub", "sub", pair},
    {"SubExt SubScalar InplaceSubExt InplaceSubScalar", "sub", "self other alpha"},
    {"Mul Muls InplaceMul InplaceMuls ScalarMul", "mul", pair},
    {"Div Divs RealDiv InplaceDiv InplaceDivs ScalarDiv", "div", pair},
    {"DivMod DivMods", "div", "self other rounding_mode"},
    {"FloorDiv FloorDivScalar ScalarFloorDiv ScalarFloordiv", "floor_divide", pair},
    {"FloorMod RemainderTensorTensor RemainderTensorScalar RemainderScalarTensor ScalarMod", "remainder",
     pair},
    {"Mod FmodTensor FmodScalar", "fmod", pair},
    {"Pow PowTensorScalar PowScalarTensor ScalarPow", "pow", "self exponent"},
    {"Atan2 Atan2Ext", "atan2", pair},
    {"Maximum", "maximum", pair},
    {"Minimum", "minimum", pair},
    {"Equal EqScalar ScalarEq scalar_eq", "eq", pair},
    {"NotEqual", "ne", pair},
    {"Less LessScalar ScalarLt scalar_lt", "lt", pair},
    {"LessEqual ScalarLe scalar_le", "le", pair},
    {"Greater ScalarGt scalar_gt", "gt", pair},
    {"GreaterEqual GreaterEqualScalar ScalarGe scalar_ge", "ge", pair},
    {"LogicalAnd", "logical_and", pair},
    {"LogicalOr", "logical_or", pair},
    {"LogicalXor", "logical_xor", pair},
    {"BitwiseAnd BitwiseAndTensor BitwiseAndScalar", "bitwise_and", pair},
    {"BitwiseOr BitwiseOrTensor BitwiseOrScalar", "bitwise_or", pair},
    {"BitwiseXor BitwiseXorTensor BitwiseXorScalar", "bitwise_xor", pair},
    {"ClampScalar ClampTensor InplaceClampScalar InplaceClampTensor", "clamp", "self min max"},
    {"Addcmul AddcmulExt", "addcmul", "self tensor1 tensor2 value"},
    {"Addcdiv AddcdivExt", "addcdiv", "self tensor1 tensor2 value"},
    {"Lerp LerpScalar", "lerp", "self end weight"},
    {"Select SelectV2", "where", "condition self other"},
    {"MaskedFill MaskedFillScalar InplaceMaskedFillScalar InplaceMaskedFillTensor", "masked_fill",
     "self mask value"},

    {"CeLU", "celu", "self alpha"},
    {"Elu EluExt", "elu", "self alpha"},
    {"GeluExt", "gelu", "self approximate"},
    {"GLU", "glu", "self dim"},
    {"Hardtanh", "hardtanh", "self min_val max_val"},
    {"HShrink", "hardshrink", "self lambd"},
    {"HSigmoid", "hardsigmoid"},
    {"HSwish", "hardswish"},
    {"LeakyReLUExt", "leaky_relu", "self negative_slope"},
    {"LogSigmoid", "log_sigmoid"},
    {"LogSoftmax LogSoftmaxExt", "log_softmax", "self dim"},
    {"Mish MishExt", "mish"},
    {"PReLU", "prelu", "self weight"},
    {"ReLU InplaceReLU", "relu"},
    {"ReLU6", "relu6"},
    {"SeLU SeLUExt", "selu"},
    {"Sigmoid InplaceSigmoid", "sigmoid"},
    {"SiLU InplaceSiLU", "silu"},
    {"Softmax", "softmax", "self dim"},
    {"SoftplusExt", "softplus", "self beta threshold"},
    {"SoftShrink", "softshrink", "self lambd"},
    {"Tanh InplaceTanh", "tanh"},
    {"Threshold", "threshold", "self threshold value"},

    {"Argmax", "argmax", "self dim"},
    {"Argmin", "argmin", "self dim"},
    {"ArgMaxExt", "argmax", "self dim keepdim"},
    {"ArgMinExt", "argmin", "self dim keepdim"},
    {"CumsumExt", "cumsum", "self dim"},
    {"LinalgVectorNorm", "linalg_vector_norm", "self ord dim keepdim"},
    {"LogSumExp", "logsumexp", "self dim keepdim"},
    {"Max", "max"},
    {"Min", "min"},
    {"MaxDim", "max", "self dim keepdim"},
    {"MinDim", "min", "self dim keepdim"},
    {"MeanExt", "mean", "self dim keepdim"},
    {"ProdExt", "prod", "self dim keepdim"},
    {"SumExt", "sum", "self dim keepdim"},
    {"Sort SortExt", "sort", "self dim descending stable"},
    {"Std", "std", "self dim correction keepdim"},
    {"Var", "var", "self dim correction keepdim"},
    {"TopK", "topk", "self k sorted"},
    {"TopkExt", "topk", "self k dim largest sorted"},

    {"Assign InplaceCopy", "copy", "self src -"},
    {"BroadcastTo BroadcastToView", "expand", "self size"},
    {"Cast ToDtype", "to", "self - - -"},
    {"Chunk ChunkView", "chunk", "self chunks dim"},
    {"Clone Contiguous Detach Identity StopGradient TensorMove", "clone"},
    {"Concat", "cat", "tensors dim"},
    {"ConstantPadND", "constant_pad_nd", "self pad value"},
    {"Embedding", "embedding", "indices weight - max_norm - -"},
    {"ExpandAs", "expand_as", pair},
    {"ExpandDims ExpandDimsView", "unsqueeze", "self dim"},
    {"FlattenExt", "flatten", "self start_dim end_dim"},
    {"GatherD", "gather", "self dim index"},

    {"NonZero", "nonzero"},
    {"Scatter", "scatter", "self dim index src"},
    {"ScatterValue", "scatter", "self dim index value"},
    {"ScatterAddExt", "scatter_add", "self dim index src"},
    {"ViewAs", "view_as", pair},
    {"IndexSelect", "index_select", "self dim index"},
    {"MaskedSelect", "masked_select", "self mask"},
    {"Narrow NarrowView", "narrow", "self dim start length"},
    {"PixelShuffle", "pixel_shuffle", "self upscale_factor"},
    {"ReflectionPad1D ReflectionPad2D ReflectionPad3D", "reflection_pad2d", "self padding"},
    {"ReplicationPad1D ReplicationPad2D ReplicationPad3D", "replication_pad2d", "self padding"},
    {"Repeat", "repeat", "self repeats"},
    {"RepeatInterleaveInt RepeatInterleaveTensor", "repeat_interleave", "self repeats dim output_size"},
    {"Reshape View", "reshape", "self shape"},
    {"ReverseV2", "flip", "self dims"},
    {"Roll", "roll", "self shifts dims"},
    {"SelectExtView", "select", "self dim index"},
    {"SliceExt SliceExtView", "slice", "self dim start end step"},
    {"SplitTensor SplitTensorView", "split", "self split_size dim"},
    {"SplitWithSize SplitWithSizeView", "split_with_sizes", "self split_sizes dim"},
    {"Stack StackExt", "stack", "tensors dim"},
    {"TExt", "t"},
    {"Tile", "tile", "self dims"},
    {"Transpose TransposeView", "permute", "self dims"},
    {"TransposeExtView", "transpose", "self dim0 dim1"},
    {"Tril TrilExt", "tril", "self diagonal"},
    {"Triu", "triu", "self diagonal"},
    {"Unstack UnstackExtView", "unbind", "self dim"},

    {"Arange Range", "arange", "start end step -"},
    {"Eye", "eye", "n m"},
    {"FillScalar FillTensor FillV2", "full", "size fill_value"},
    {"FullLike", "full_like", "self fill_value"},
    {"InplaceFillScalar InplaceFillTensor", "fill", "self value"},
    {"LinSpace LinSpaceExt", "linspace", "start end steps"},
    {"NewOnes", "new_ones", "self size"},
    {"NewZeros", "new_zeros", "self size"},
    {"Ones", "ones", "size"},
    {"OnesLike OnesLikeExt", "ones_like"},
    {"Zeros", "zeros", "size"},
    {"ZerosLike ZerosLikeExt InplaceZero", "zeros_like"},

    {"Addmm", "addmm", "self mat1 mat2 beta alpha"},
    {"Baddbmm", "baddbmm", "self batch1 batch2 beta alpha"},
    {"BatchMatMulExt MatMulExt Mm", "matmul", pair},
    {"Dense", "linear", "input weight bias"},
    {"Dot", "dot", "self tensor"},
    {"Mv", "mv", "self vec"},
    {"Outer", "outer", "self vec2"},
    {"Conv1DExt Conv1DPadding", "conv1d", convolution},
    {"Conv2DExt Conv2DPadding", "conv2d", convolution},
    {"Conv3DExt Conv3DPadding", "conv3d", convolution},
    {"Convolution", "convolution",
     "input weight bias stride padding dilation transposed output_padding groups"},
    {"ConvTranspose2D", "conv_transpose2d",
     "input weight bias stride padding output_padding groups dilation"},
    {"AdaptiveAvgPool1D", "adaptive_avg_pool1d", "self output_size"},
    {"AdaptiveAvgPool2DExt", "adaptive_avg_pool2d", "self output_size"},
    {"AdaptiveAvgPool3DExt", "adaptive_avg_pool3d", "self output_size"},
    {"AvgPool1D", "avg_pool1d", "self kernel_size stride padding ceil_mode count_include_pad"},
    {"AdaptiveMaxPool1D", "adaptive_max_pool1d", "self output_size"},
    {"AvgPool2D", "avg_pool2d",
     "self kernel_size stride padding ceil_mode count_include_pad divisor_override"},
    {"BatchNormExt", "batch_norm", "input weight bias running_mean running_var training - eps"},
    {"GroupNorm", "group_norm", "input num_groups weight bias eps"},
    {"LayerNormExt", "layer_norm", "input normalized_shape weight bias eps"},
    {"UpsampleNearest1D", "upsample_nearest1d", "self output_size scale_factors"},
    {"UpsampleNearest2D", "upsample_nearest2d", "self output_size scale_factors"},
    {"UpsampleNearest3D", "upsample_nearest3d", "self output_size scale_factors"},
    {"UpsampleLinear1D", "upsample_linear1d", "self output_size scale_factors align_corners"},
    {"UpsampleBilinear2D", "upsample_bilinear2d", "self output_size scale_factors align_corners"},
    {"UpsampleBicubic2D", "upsample_bicubic2d", "self output_size scale_factors align_corners"},
    {"UpsampleTrilinear3D", "upsample_trilinear3d", "self output_size scale_factors align_corners"},
};

std::vector<std::string> wordsOf(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Values lowerAsTorch(const Counterpart& counterpart, Builder& b, const NodeView& node) {
  static const std::shared_ptr<const Catalog> torchOps = Catalog::shipped("pt2");
  const OpSchema* schema = node.node().schema;
  if (schema == nullptr) unsupported("the metadata does not name its arguments");
  const std::vector<std::string> names = wordsOf(counterpart.arguments);
  const Operator op(b, node);
  std::map<std::string, std::string> renamed;
  for (size_t i = 0; i < std::min(names.size(), schema->inputs.size()); ++i) {
    renamed[schema->inputs[i].name] = names[i];
    if (names[i] == "-") op.ignore(schema->inputs[i].name);
  }
  const auto rename = [&](std::string& name) {
    const size_t length = name.find('[');
    const auto found = renamed.find(name.substr(0, length));
    if (found != renamed.end()) name.replace(0, length, found->second);
  };
  RestatedNode torch(node);
  torch.stated.op = counterpart.torchOp;
  torch.stated.schema = torchOps->find(counterpart.torchOp);
  for (std::string& name : torch.stated.inputNames) rename(name);
  for (Attribute& attribute : torch.stated.attributes) rename(attribute.name);
  return torch.lower(b, pt2::plainRules());
}

}  // namespace

void addTorchLikeRules(RuleTable& rules) {
  for (const Counterpart& counterpart : counterparts) {
    for (const std::string& op : wordsOf(counterpart.ops)) {
      addChecked(rules, op, [&counterpart](Builder& b, const NodeView& node) {
        return lowerAsTorch(counterpart, b, node);
      });
    }
  }
}

}  // namespace opscope::mindir
