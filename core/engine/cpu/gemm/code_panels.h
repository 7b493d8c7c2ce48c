#pragma once

#include "engine/weight_encoding.h"

// A panel is a few columns of a product's weights, laid out as the innermost loop reads them: row after row,
// each `width` elements long. Codes of 8 bits or fewer are gathered into 32-bit words, each of consecutive
// terms of one column, so a row holds several terms.
namespace opscope::cpu {

struct Panel {
  int64_t group;
  int64_t first;  // Column.
  int64_t columns;
  int64_t width;  // Rounded up to whole vectors.
  int64_t start;  // The sum of the widths before it.
};

struct TermRange {
  int64_t first;
  int64_t count;
};

int bitsOf(DType codeType);
inline int64_t termsInRow(int bits) { return bits <= 8 ? 32 / bits : 1; }
inline int64_t bytesInCell(int bits) { return bits <= 8 ? 4 : bits / 8; }

// The first row starts with the range's first term. What the range or the columns do not fill is zeros.
void packCodes(const void* codes, const MatrixWalk& walk, int bits, TermRange terms, const Panel& panel,
               void* target);

// One of the parameters of some rows of codes. `values` starts with the row of the first term.
struct ParameterRows {
  const float* values;
  int64_t block;
};

// Codes in words, to be decoded as (code - zero point) * scale. `words` starts with the row of the first
// term.
struct ScaledCodes {
  const uint32_t* words;
  DType codeType;
  TermRange terms;
  int64_t width;
  ParameterRows zeroPoints;
  ParameterRows scales;
};

// Gives a row for each term.
void decodeCodes(const ScaledCodes& codes, float* target);

}  // namespace opscope::cpu
