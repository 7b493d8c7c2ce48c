#include "diagram/groups/op_kinds.h"

#include <array>
#include <sstream>
#include <string>
#include <unordered_map>

#include "base/text.h"

namespace opscope::diagram {
namespace {

// In the order of OpKind, each spelt as `plainSpelling` gives it.
constexpr std::array<const char*, static_cast<size_t>(OpKind::Other)> opsByKind = {
    "alias assert assertasync assertscalar asserttensormetadata checknumerics clone contiguous detach "
    "dropout "
    "ensureshape identity identityn liftfreshcopy noop preventgradient snapshot stopgradient "
    "symconstrainrange symconstrainrangeforsize",
    "cast castlike to tocopy typeas",
    "broadcastto cat concat concatenation expand expandas expanddims flatten gather gathernd getitem index "
    "pack permute repeat reshape select slice split squeeze stack stridedslice t tile transpose unpack "
    "unsafeview unsqueeze view",
    "rank shape shapen shapeof size symnumel symsize symstride",
    "arange constantofshape fill full fulllike newfull newones newzeros ones oneslike range scalartensor "
    "zeros "
    "zeroslike",
    "abs and bitwiseand bitwisenot ceil cumsum eq equal floor floordiv floormod ge greater greaterequal "
    "greaterorequal gt isnan le less lessequal lessorequal logicaland logicalnot logicalor lt max maximum "
    "min "
    "minimum mod ne neg not notequal or prod reduceprod symmax symmin tril trilu triu",
    "maskedfill where",
    "add addscalar biasadd",
    "rsub sub subscalar subtract",
    "mul mulscalar multiply",
    "div divide divscalar realdiv reciprocal",
    "pow power square squareddifference",
    "rsqrt sqrt",
    "mean reducemean",
    "erf",
    "tanh",
    "safesoftmax softmax",
    "batchmatmul bmm einsum gemm matmul mm",
    "attention scaleddotproductattention",
};

// "batchmatmul" for BatchMatMulV2 and BATCH_MATMUL, and "add" for AddFusion and add_.
std::string plainSpelling(std::string_view op) {
  std::string word = lowerCase(op);
  std::erase(word, '_');
  for (const std::string_view ending : {"v2", "v3", "fusion"}) {
    if (word.ends_with(ending)) word.resize(word.size() - ending.size());
  }
  return word;
}

}  // namespace

OpKind kindOfOp(std::string_view op) {
  static const std::unordered_map<std::string, OpKind> kinds = [] {
    std::unordered_map<std::string, OpKind> table;
    for (size_t kind = 0; kind < opsByKind.size(); ++kind) {
      std::istringstream words(opsByKind[kind]);
      for (std::string word; words >> word;) table.emplace(word, static_cast<OpKind>(kind));
    }
    return table;
  }();
  const auto found = kinds.find(plainSpelling(op));
  return found == kinds.end() ? OpKind::Other : found->second;
}

}  // namespace opscope::diagram
