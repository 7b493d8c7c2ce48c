#pragma once

#include "engine/builder.h"

// The steps of attention, and rotary embedding. Heads are [batch, heads, steps, size].
namespace opscope {

// From and to [batch, steps, heads * size].
Value splitHeads(Value x, Dim heads);
Value joinHeads(Value x);

// scale * query . key, by default with 1 / sqrt(size). There may be fewer key heads than query heads.
Value attentionScores(Value query, Value key, double scale);
// cap * tanh(scores / cap), if the cap is positive.
Value softCapped(Value scores, double cap);
// For each score, how many steps its key lies before its query. `offset` is the first query's position:
// a scalar, or one for each batch entry.
Value keyDistances(Value scores, Value offset);
// Minus infinity where `allowed` is false.
Value masked(Value scores, Value allowed);
// The values mixed by the probabilities, as heads.
Value mixValues(Value probabilities, Value value);

// Rotates the first pairs of each head. `cos` and `sin` are [batch, steps, pairs]. A pair is two neighbours
// if `interleaved`, else one feature from each half.
Value rotatePairs(Value heads, Value cos, Value sin, bool interleaved);
// The same with tables [positions, pairs]. `positions` is [batch, steps], or one element: the first step's.
Value rotateAt(Value heads, Value positions, Value cos, Value sin, bool interleaved);

}  // namespace opscope
