#include "formats/samediff/op_names.h"

#include <fmt/core.h>

#include <array>
#include <map>

namespace opscope::samediff {
namespace {

constexpr int logicType = 119;
constexpr int customType = 21;
constexpr int customType2018 = 11;

using Numbered = std::map<int64_t, const char*>;

const Numbered& logicOps() {
  static const Numbered ops = {{0, "While"},   {10, "Scope"}, {20, "Conditional"}, {30, "switch"},
                               {40, "Return"}, {60, "merge"}, {70, "loop_cond"},   {80, "next_iteration"},
                               {90, "exit"},   {100, "enter"}};
  return ops;
}

// Files of 2018 name no op. These are the common ones of each type, under the names that they have today.
const std::map<int, Numbered>& ops2018() {
  static const std::map<int, Numbered> ops = {
      {0, {{0, "abs"},      {1, "ceil"},         {2, "cos"},         {3, "exp"},           {4, "floor"},
           {5, "log"},      {6, "neg"},          {7, "pow"},         {8, "round"},         {10, "sigmoid"},
           {11, "sign"},    {12, "sin"},         {13, "softplus"},   {14, "sqrt"},         {15, "tanh"},
           {16, "acos"},    {17, "asin"},        {18, "atan"},       {19, "hardtanh"},     {20, "softsign"},
           {21, "elu"},     {27, "identity"},    {31, "leakyrelu"},  {33, "relu"},         {35, "oneminus"},
           {38, "softmax"}, {40, "log_softmax"}, {49, "cube"},       {51, "hard_sigmoid"}, {63, "sinh"},
           {64, "cosh"},    {65, "tan"},         {67, "selu"},       {74, "swish"},        {76, "rsqrt"},
           {77, "log1p"},   {78, "erf"},         {94, "Reciprocal"}, {95, "square"},       {96, "relu6"}}},
      {1,
       {{0, "reduce_mean"},
        {1, "reduce_sum"},
        {3, "reduce_max"},
        {4, "reduce_min"},
        {5, "reduce_norm1"},
        {6, "reduce_norm2"},
        {8, "reduce_prod"},
        {20, "any"},
        {21, "all"}}},
      {2, {{0, "argmax"}, {1, "argmin"}}},
      {3,
       {{0, "add_scalar"},
        {1, "sub_scalar"},
        {2, "mul_scalar"},
        {3, "div_scalar"},
        {4, "rdiv_scalar"},
        {5, "rsub_scalar"},
        {6, "max_scalar"},
        {7, "lessthan_scalar"},
        {8, "greaterthan_scalar"},
        {9, "equals_scalar"},
        {10, "lessthanorequal_scalar"},
        {11, "notequals_scalar"},
        {12, "scalar_min"},
        {16, "greaterthanorequal_scalar"}}},
      {5,
       {{0, "add"},
        {2, "divide"},
        {3, "equals"},
        {4, "greater"},
        {5, "less"},
        {6, "multiply"},
        {7, "Pow"},
        {8, "reversesubtract"},
        {9, "subtract"},
        {11, "greater_equal"},
        {12, "less_equal"},
        {13, "maximum"},
        {14, "minimum"},
        {15, "not_equals"},
        {18, "reversedivide"},
        {22, "squaredsubtract"}}},
  };
  return ops;
}

std::array<uint64_t, 256> makeHashTable() {
  std::array<uint64_t, 256> table{};
  uint64_t state = 0x544B2FBACAAF1684;
  for (uint64_t& entry : table) {
    for (int round = 0; round < 31; ++round) {
      state ^= state >> 7;
      state ^= state << 11;
      state ^= state >> 10;
    }
    entry = state;
  }
  return table;
}

}  // namespace

int64_t hashOfName(std::string_view name) {
  static const std::array<uint64_t, 256> table = makeHashTable();
  constexpr uint64_t multiplier = 7664345821815920749;
  uint64_t hash = 0xBB40E64DA205B064;
  for (const unsigned char letter : name)
    hash = ((hash * multiplier) ^ table[letter]) * multiplier ^ table[0];
  return static_cast<int64_t>(hash);
}

OpNames::OpNames(const Catalog& catalog, bool is2018) : is2018_(is2018) {
  for (const OpSchema& op : catalog.ops()) byHash_.emplace(hashOfName(op.name), op.name);
}

std::string OpNames::find(int type, int64_t number, const std::string& written) const {
  if (type == logicType && logicOps().contains(number)) return logicOps().at(number);
  if (type == (is2018_ ? customType2018 : customType) && byHash_.contains(number))
    return std::string(byHash_.at(number));
  if (is2018_ && ops2018().contains(type) && ops2018().at(type).contains(number))
    return ops2018().at(type).at(number);
  return written.empty() ? fmt::format("op {} of type {}", number, type) : written;
}

}  // namespace opscope::samediff
