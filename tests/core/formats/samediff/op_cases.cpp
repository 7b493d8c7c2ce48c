#include "op_cases.h"

#include <cmath>

#include "graph_file.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using samediff_files::ints;

Tensor truths(const Ints& values) { return Tensor::fromInts(DType::Bool, {std::ssize(values)}, values); }
Tensor longs(const Ints& shape, const Ints& values) { return Tensor::fromInts(DType::Int64, shape, values); }

template <class Function>
SameDiffCase formula(std::vector<std::string> ops, Function function,
                     std::vector<double> values = {-1.7, -0.4, 0.3, 3.2}) {
  const Tensor input = floats({std::ssize(values)}, values);
  for (double& value : values) value = function(value);
  return {std::move(ops), {input}, floats(input.shape(), values)};
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::log1p(std::exp(x)); }

}  // namespace

std::vector<SameDiffCase> elementwiseCases() {
  const Tensor x = floats({2, 3}, {1, -2, 3, 4, 5, -6});
  const Tensor tens = floats({2}, {10, 20});
  const Tensor left = floats({3}, {-7, 2, 5});
  const Tensor two = floats({}, {2});
  const Tensor odd = floats({3}, {1, NAN, -INFINITY});
  const std::vector<Tensor> bits = {truths({1, 1, 0, 0}), truths({1, 0, 1, 0})};
  const std::vector<double> positive = {1.5, 4.25};
  const std::vector<double> fractions = {-0.6, 0.25};
  return {
      formula({"abs"}, [](double v) { return std::abs(v); }),
      formula({"ceil"}, [](double v) { return std::ceil(v); }),
      formula({"exp"}, [](double v) { return std::exp(v); }),
      formula({"expm1"}, [](double v) { return std::expm1(v); }),
      formula({"sin"}, [](double v) { return std::sin(v); }),
      formula({"cos"}, [](double v) { return std::cos(v); }),
      formula({"tan"}, [](double v) { return std::tan(v); }),
      formula({"atan"}, [](double v) { return std::atan(v); }),
      formula({"sinh"}, [](double v) { return std::sinh(v); }),
      formula({"cosh"}, [](double v) { return std::cosh(v); }),
      formula({"tanh"}, [](double v) { return std::tanh(v); }),
      formula({"asinh"}, [](double v) { return std::asinh(v); }),
      formula({"erf"}, [](double v) { return std::erf(v); }),
      formula({"erfc"}, [](double v) { return std::erfc(v); }),
      formula({"floor", "Floor"}, [](double v) { return std::floor(v); }),
      formula({"rint"}, [](double v) { return std::nearbyint(v); }, {0.5, 1.5, -2.5, 0.7}),
      formula(
          {"sqrt"}, [](double v) { return std::sqrt(v); }, positive),
      formula(
          {"log"}, [](double v) { return std::log(v); }, positive),
      formula(
          {"lgamma"}, [](double v) { return std::lgamma(v); }, positive),
      formula(
          {"acosh"}, [](double v) { return std::acosh(v); }, positive),
      formula(
          {"asin"}, [](double v) { return std::asin(v); }, fractions),
      formula(
          {"acos"}, [](double v) { return std::acos(v); }, fractions),
      formula(
          {"atanh"}, [](double v) { return std::atanh(v); }, fractions),
      formula(
          {"log1p", "Log1p"}, [](double v) { return std::log1p(v); }, fractions),
      formula(
          {"rsqrt"}, [](double v) { return 1 / std::sqrt(v); }, positive),
      formula({"neg"}, [](double v) { return -v; }),
      formula({"sign"}, [](double v) { return v < 0 ? -1 : 1; }),
      formula({"Reciprocal"}, [](double v) { return 1 / v; }),
      formula({"square"}, [](double v) { return v * v; }),
      formula({"cube"}, [](double v) { return v * v * v; }),
      formula({"oneminus"}, [](double v) { return 1 - v; }),
      formula({"sigmoid"}, [](double v) { return logistic(v); }),
      formula({"softplus"}, [](double v) { return softplus(v); }),
      formula({"softsign"}, [](double v) { return v / (1 + std::abs(v)); }),
      formula({"logsigmoid"}, [](double v) { return std::log(logistic(v)); }),
      formula({"mish"}, [](double v) { return v * std::tanh(softplus(v)); }),
      formula({"selu"},
              [](double v) { return 1.0507009873554805 * (v > 0 ? v : 1.6732632423543772 * std::expm1(v)); }),
      formula({"swish"}, [](double v) { return v * logistic(v); }),
      formula({"gelu"}, [](double v) { return v * logistic(1.702 * v); }),
      formula({"hard_sigmoid"}, [](double v) { return std::clamp(0.2 * v + 0.5, 0.0, 1.0); }),
      formula({"hardtanh"}, [](double v) { return std::clamp(v, -1.0, 1.0); }),
      formula({"relu"}, [](double v) { return std::max(v, 0.0); }),
      formula({"leakyrelu"}, [](double v) { return v > 0 ? v : 0.01 * v; }),
      formula({"elu"}, [](double v) { return v > 0 ? v : std::expm1(v); }),
      {{"isnan"}, {odd}, truths({0, 1, 0})},
      {{"isinf"}, {odd}, truths({0, 0, 1})},
      {{"isfinite"}, {odd}, truths({1, 0, 0})},
      {{"boolean_not", "bool_not"}, {truths({1, 0})}, truths({0, 1})},
      {{"add", "add_scalar"}, {left, two}, floats({3}, {-5, 4, 7})},
      {{"subtract", "sub_scalar"}, {left, two}, floats({3}, {-9, 0, 3})},
      {{"rsub_scalar"}, {left}, floats({3}, {9, 0, -3}), {}, {2}},
      {{"multiply", "mul_scalar"}, {left, two}, floats({3}, {-14, 4, 10})},
      {{"divide", "realdiv", "div_scalar"}, {left, two}, floats({3}, {-3.5, 1, 2.5})},
      {{"reversedivide", "rdiv_scalar"}, {left, two}, floats({3}, {-2.0 / 7, 1, 0.4})},
      {{"floordiv"}, {left, two}, floats({3}, {-4, 1, 2})},
      {{"floormod"}, {left, two}, floats({3}, {1, 0, 1})},
      {{"Pow", "pow", "pow_pairwise"}, {left, two}, floats({3}, {49, 4, 25})},
      {{"maximum", "max_pairwise", "max_scalar"}, {left, two}, floats({3}, {2, 2, 5})},
      {{"minimum", "min_pairwise", "scalar_min"}, {left, two}, floats({3}, {-7, 2, 2})},
      {{"bitwise_and"}, {ints({1}, {12}), ints({1}, {10})}, ints({1}, {8})},
      {{"bitwise_or"}, {ints({1}, {12}), ints({1}, {10})}, ints({1}, {14})},
      {{"bitwise_xor"}, {ints({1}, {12}), ints({1}, {10})}, ints({1}, {6})},
      {{"boolean_and"}, bits, truths({1, 0, 0, 0})},
      {{"boolean_or"}, bits, truths({1, 1, 1, 0})},
      {{"boolean_xor"}, bits, truths({0, 1, 1, 0})},
      {{"equals", "equals_scalar"}, {left, two}, truths({0, 1, 0})},
      {{"not_equals", "notequals_scalar"}, {left, two}, truths({1, 0, 1})},
      {{"lessthan_scalar"}, {left, two}, truths({1, 0, 0})},
      {{"less_equal", "lessthanorequal_scalar"}, {left, two}, truths({1, 1, 0})},
      {{"greater", "greaterthan_scalar"}, {left, two}, truths({0, 0, 1})},
      {{"greater_equal", "greaterthanorequal_scalar"}, {left, two}, truths({0, 1, 1})},
      {{"ClipByValue"}, {left, floats({}, {0}), floats({}, {3})}, floats({3}, {0, 2, 3})},
      {{"select"}, {truths({0, 1}), tens, floats({2}, {1, 2})}, floats({2}, {1, 20})},
      {{"mergeadd", "mergesum"}, {tens, tens, tens}, floats({2}, {30, 60})},
      {{"reduce_prod"}, {x}, floats({2}, {-6, -120}), {1}},
      {{"reduce_max"}, {x}, floats({3}, {4, 5, 3}), {0}},
      {{"reduce_min"}, {x}, floats({}, {-6})},
      {{"reduce_mean"}, {x}, floats({3}, {2.5, 1.5, -1.5}), {0}},
      {{"reduce_sqnorm"}, {x}, floats({2}, {14, 77}), {1}},
      {{"reduce_norm2"}, {floats({2}, {3, -4})}, floats({}, {5})},
      {{"all"}, {ints({2, 2}, {1, 2, 0, 3})}, truths({1, 0}), {1}},
      {{"any"}, {ints({2, 2}, {0, 0, 0, 3})}, truths({0, 1}), {1}},
      {{"argmin"}, {x}, longs({3}, {0, 0, 1}), {0}},
      {{"reversesubtract"}, {tens, ints({}, {1})}, floats({2}, {-9, -19})},
      {{"squaredsubtract"}, {tens, floats({}, {12})}, floats({2}, {4, 64})},
      {{"less"}, {tens, floats({}, {20})}, Tensor::fromInts(DType::Bool, {2}, {1, 0})},
      {{"relu6"}, {floats({3}, {0, 2, 9})}, floats({3}, {1, 2, 6}), {}, {1}},
      {{"lrelu"}, {floats({2}, {-100, 2})}, floats({2}, {-1, 2})},
      {{"hardsigmoid"}, {floats({2}, {1, 3})}, floats({2}, {0.7, 1})},
      {{"round"}, {floats({2}, {0.5, -2.5})}, floats({2}, {1, -3})},
      {{"clipbyvalue"}, {tens}, floats({2}, {12, 15}), {}, {12, 15}},
      {{"cast"}, {tens}, ints({2}, {10, 20}), {9}},
      {{"reduce_sum"}, {x}, floats({2, 1}, {2, 3}), {1}, {}, {1}},
      {{"reduce_norm1"}, {x, ints({1}, {0})}, floats({3}, {5, 7, 9})},
      {{"argmax"}, {x}, Tensor::fromInts(DType::Int64, {2}, {2, 1}), {-1}},
  };
}

std::vector<SameDiffCase> arrayCases() {
  const Tensor x = floats({2, 3}, {1, -2, 3, 4, 5, -6});
  const Tensor tens = floats({2}, {10, 20});
  return {
      {{"identity", "identity_n", "stop_gradient", "loop_cond"}, {x}, x},
      {{"assign"}, {x, floats({3}, {7, 8, 9})}, floats({2, 3}, {7, 8, 9, 7, 8, 9})},
      {{"unstack"}, {floats({1, 2}, {10, 20})}, tens, {0}},
      {{"reshapeas"}, {x, floats({6}, {0, 0, 0, 0, 0, 0})}, x.reshaped({6})},
      {{"permute"}, {x.reshaped({1, 2, 3})}, floats({3, 1, 2}, {1, 4, -2, 5, 3, -6}), {2, 0, 1}},
      {{"squeeze"}, {tens.reshaped({1, 2, 1})}, tens.reshaped({1, 2}), {2}},
      {{"squeeze"}, {tens.reshaped({1, 2, 1})}, tens},
      {{"expand_dims"}, {tens}, tens.reshaped({2, 1}), {1}},
      {{"stack"}, {tens, floats({2}, {1, 2})}, floats({2, 2}, {10, 1, 20, 2}), {1}},
      {{"tile"}, {tens}, floats({4}, {10, 20, 10, 20}), {2}},
      {{"broadcast_to"}, {tens, ints({2}, {2, 2})}, floats({2, 2}, {10, 20, 10, 20})},
      {{"gather_nd"}, {x, ints({2, 2}, {1, 0, 0, 2})}, floats({2}, {4, 3})},
      {{"scatter_nd_update"}, {tens, ints({1, 1}, {1}), floats({1}, {5})}, floats({2}, {10, 5})},
      {{"scatter_nd_add"}, {tens, ints({2, 1}, {1, 1}), floats({2}, {5, 1})}, floats({2}, {10, 26})},
      {{"lin_space", "linspace"},
       {floats({}, {1}), floats({}, {2}), ints({}, {3})},
       floats({3}, {1, 1.5, 2})},
      {{"fill"}, {ints({1}, {2}), floats({}, {7})}, floats({2}, {7, 7})},
      {{"ones_as"}, {tens}, floats({2}, {1, 1})},
      {{"zeros_as", "zeros_like", "zeroslike"}, {tens}, floats({2}, {0, 0})},
      {{"shape_of"}, {x}, longs({2}, {2, 3})},
      {{"size"}, {x}, longs({}, {6})},
      {{"rank"}, {x}, ints({}, {2})},
      {{"size_at"}, {x}, longs({}, {3}), {1}},
      {{"reshape"}, {x}, x.reshaped({3, 2}), {-99, 3, -1}},
      {{"transpose"}, {x}, floats({3, 2}, {1, 4, -2, 5, 3, -6})},
      {{"concat"}, {tens, floats({}, {7}), ints({}, {0})}, floats({3}, {10, 20, 7}), {}, {}, {1}},
      {{"split"}, {ints({}, {1}), x}, floats({2, 1}, {1, 4}), {3}},
      {{"gather"}, {x}, floats({2, 2}, {3, 1, -6, 4}), {1, 2, 0}},
      {{"slice"}, {x}, floats({1, 2}, {5, -6}), {1, 1, 1, -1}},
      {{"strided_slice"}, {x}, floats({2}, {4, -6}), {0, 0, 2, 0, 1, 1, 0, 2, 0, 1, 2}},
      {{"pad"}, {floats({3}, {1, 2, 3}), ints({1, 2}, {2, 0})}, floats({5}, {3, 2, 1, 2, 3}), {1}},
      {{"onehot"}, {ints({2}, {1, 0})}, floats({2, 2}, {-1, 5, 5, -1}), {-1, 2}, {5, -1}},
      {{"range"}, {ints({}, {3})}, ints({3}, {0, 1, 2})},
  };
}

std::vector<SameDiffCase> layerCases() {
  const Tensor x = floats({2, 3}, {1, -2, 3, 4, 5, -6});
  const Tensor tens = floats({2}, {10, 20});
  const Tensor image = floats({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor pixels = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor volume = pixels.reshaped({1, 1, 2, 1, 2});
  const Tensor logits = floats({2, 1}, {0, std::log(3)});
  const Ints depthWindow = {2, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0};
  return {
      {{"conv1d"},
       {floats({1, 1, 3}, {1, 2, 3}), floats({2, 1, 1}, {1, 10})},
       floats({1, 1, 2}, {21, 32}),
       {2, 1, 0, 1, 0}},
      {{"conv3dnew"},
       {volume, floats({2, 1, 1, 1, 1}, {1, 10})},
       floats({1, 1, 1, 1, 2}, {31, 42}),
       {2, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0}},
      {{"maxpool3dnew"}, {volume}, floats({1, 1, 1, 1, 2}, {3, 4}), depthWindow},
      {{"avgpool3dnew"}, {volume}, floats({1, 1, 1, 1, 2}, {2, 3}), depthWindow},
      {{"xw_plus_b"}, {floats({1, 2}, {1, 10}), x, floats({3}, {1, 1, 1})}, floats({1, 3}, {42, 49, -56})},
      {{"relu_layer"}, {floats({1, 2}, {1, 10}), x, floats({3}, {1, 1, 1})}, floats({1, 3}, {42, 49, 0})},
      {{"standardize"}, {floats({2, 2}, {1, 5, 8, 2})}, floats({2, 2}, {-1, 1, 1, -1}), {1}},
      {{"softmax"}, {logits}, floats({2, 1}, {0.25, 0.75}), {0}},
      {{"log_softmax"}, {logits}, floats({2, 1}, {std::log(0.25), std::log(0.75)}), {0}},
      {{"matmul"}, {x, floats({2, 1}, {1, 10})}, floats({1, 3}, {82, 96, -114}), {1, 0, 1}, {2}},
      {{"biasadd"}, {pixels.reshaped({1, 2, 2}), tens}, floats({1, 2, 2}, {11, 12, 23, 24}), {}, {}, {1}},
      // Channels first, with weights as [out, in, height, width] and a bias.
      {{"conv2d"},
       {image, floats({1, 1, 1, 2}, {1, 10}), floats({1}, {100})},
       floats({1, 1, 2, 2}, {121, 132, 154, 165}),
       {1, 2, 1, 1, 0, 0, 1, 1, 0, 0, 1}},
      {{"depthwise_conv2d"},
       {pixels, floats({1, 1, 2, 2}, {1, 10, 100, 1000})},
       floats({1, 1, 2, 4}, {1, 10, 200, 2000, 3, 30, 400, 4000}),
       {1, 1, 1, 1, 0, 0, 1, 1, 0, 1}},
      {{"maxpool2d"}, {image}, floats({1, 1, 1, 2}, {5, 6}), {2, 2, 2, 2, 0, 0, 1, 1, 1, 0, 0}},
      {{"avgpool2d"}, {image}, floats({1, 1, 1, 2}, {3, 4.5}), {2, 2, 2, 2, 0, 0, 1, 1, 1, 0, 0}},
      {{"avgpool2d"}, {image}, floats({1, 1, 1, 2}, {3, 2.25}), {2, 2, 2, 2, 0, 0, 1, 1, 1, 1, 0}},
      {{"batchnorm"},
       {floats({1, 2}, {12, 26}), tens, floats({2}, {3, 8}), tens},
       floats({1, 2}, {11, 22}),
       {0, 1},
       {1}},
      {{"layer_norm"}, {floats({1, 2}, {1, 5}), tens}, floats({1, 2}, {-10, 20}), {1}},
  };
}

}  // namespace opscope::test
