#include "tensor/dtype.h"

#include <array>
#include <cfloat>

namespace opscope {
namespace {

struct Facts {
  std::string_view name;
  size_t size;
  double lowest;
  double highest;
};

// In the order of DType.
constexpr std::array<Facts, 29> table = {{
    {"?", 0, 0, 0},
    {"bool", 1, 0, 1},
    {"int2", 1, -2, 1},
    {"int4", 1, -8, 7},
    {"int8", 1, -128, 127},
    {"int16", 2, -32768, 32767},
    {"int32", 4, -0x1p31, 0x1p31 - 1},
    {"int64", 8, -0x1p63, 0x1p63},
    {"uint2", 1, 0, 3},
    {"uint4", 1, 0, 15},
    {"uint8", 1, 0, 255},
    {"uint16", 2, 0, 65535},
    {"uint32", 4, 0, 0x1p32 - 1},
    {"uint64", 8, 0, 0x1p64},
    {"float4_e2m1fn", 1, -6, 6},
    {"float8_e4m3fn", 1, -448, 448},
    {"float8_e4m3fnuz", 1, -240, 240},
    {"float8_e5m2", 1, -57344, 57344},
    {"float8_e5m2fnuz", 1, -57344, 57344},
    {"float8_e8m0fnu", 1, 0x1p-127, 0x1p127},
    {"float16", 2, -65504, 65504},
    {"bfloat16", 2, -0x1.fep127, 0x1.fep127},
    {"float32", 4, -FLT_MAX, FLT_MAX},
    {"float64", 8, -DBL_MAX, DBL_MAX},
    {"complex64", 8, 0, 0},
    {"complex128", 16, 0, 0},
    {"string", 0, 0, 0},
    {"resource", 0, 0, 0},
    {"variant", 0, 0, 0},
}};
static_assert(table.size() == static_cast<size_t>(DType::Variant) + 1);

const Facts& factsOf(DType type) { return table[static_cast<size_t>(type)]; }

}  // namespace

std::string_view dtypeName(DType type) { return factsOf(type).name; }
size_t elementSize(DType type) { return factsOf(type).size; }
double lowestValue(DType type) { return factsOf(type).lowest; }
double highestValue(DType type) { return factsOf(type).highest; }

std::optional<DType> parseDType(std::string_view name) {
  for (size_t i = 1; i < table.size(); ++i) {
    if (table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace opscope
