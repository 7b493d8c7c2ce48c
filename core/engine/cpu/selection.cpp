#include <queue>

#include "base/cancel_scope.h"
#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"

// The primitives that pick and order elements.
namespace opscope::cpu {
namespace {

Tensor vectorOf(const Ints& values) { return Tensor::of({std::ssize(values)}, values); }

constexpr uint64_t nanKey = UINT64_MAX;

// Unsigned keys that are ordered as the elements are, so that one sort serves every type.
std::vector<uint64_t> orderKeys(const Tensor& x) {
  constexpr uint64_t signBit = uint64_t{1} << 63;
  std::vector<uint64_t> keys(x.size());
  withComputeType(x.dtype(), [&]<class T>(T) {
    std::transform(elements<T>(x), elements<T>(x) + x.size(), keys.begin(), [](T value) -> uint64_t {
      if constexpr (std::is_integral_v<T>) {
        return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? signBit : 0);
      } else {
        const auto bits = math::fromBits<uint64_t>(std::fabs(static_cast<double>(value)));
        return math::isNan(value) ? nanKey : (value < 0 ? signBit - bits : signBit + bits);
      }
    });
  });
  return keys;
}

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  float area() const { return (bottom - top) * (right - left); }

  float overlap(const Box& other) const {
    if (area() <= 0 || other.area() <= 0) return 0;
    const float shared = std::max(std::min(bottom, other.bottom) - std::max(top, other.top), 0.0F) *
                         std::max(std::min(right, other.right) - std::max(left, other.left), 0.0F);
    return shared / (area() + other.area() - shared);
  }

  float top, left, bottom, right;
};

struct Candidate {
  float score;
  int64_t index;
  size_t compared = 0;  // How many of the taken boxes its score reflects.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

// Lowers the candidate's score by the boxes taken since it was last looked at. False if it drops out.
bool survives(const prim::NonMaxSuppression& rule, const Box& box, const std::vector<Box>& taken,
              Candidate& candidate) {
  for (size_t i = taken.size(); i-- > candidate.compared;) {
    const float overlap = box.overlap(taken[i]);
    if (rule.softSigma > 0) {
      candidate.score *= std::exp(-0.5F / rule.softSigma * overlap * overlap);
      if (!(candidate.score > rule.scoreThreshold)) return false;
    } else if (overlap > rule.iouThreshold) {
      return false;
    }
  }
  candidate.compared = taken.size();
  return true;
}

}  // namespace

void runWide(const prim::Sort& sort, Operands operands, Tensor& result) {
  const AxisSplit split(operands[0].shape(), sort.axis);
  const int64_t kept = result.shape()[sort.axis];
  const std::vector<uint64_t> keys = orderKeys(operands[0]);
  parallelFor(split.outer * split.inner, split.length * 16, [&](int64_t begin, int64_t end) {
    std::vector<std::pair<uint64_t, int64_t>> line(split.length);
    for (int64_t item = begin; item < end; ++item) {
      const int64_t outer = item / split.inner, inner = item % split.inner;
      for (int64_t i = 0; i < split.length; ++i) {
        const uint64_t key = keys[(outer * split.length + i) * split.inner + inner];
        line[i] = {sort.descending ? ~key : key, i};
      }
      std::nth_element(line.begin(), line.begin() + kept, line.end());
      std::sort(line.begin(), line.begin() + kept);
      for (int64_t i = 0; i < kept; ++i) {
        mutableElements<int64_t>(result)[(outer * kept + i) * split.inner + inner] = line[i].second;
      }
    }
  });
}

std::vector<Tensor> select(const prim::NonZero&, Operands operands) {
  const Tensor& x = operands[0];
  const std::span<const uint8_t> flags = x.values<uint8_t>();
  const int64_t count = x.size() - std::count(flags.begin(), flags.end(), 0);
  Tensor result = Tensor::uninitialized(DType::Int64, {count, x.rank()});
  auto* row = mutableElements<int64_t>(result);
  for (int64_t i = 0; i < x.size(); ++i) {
    if (flags[i] == 0) continue;
    int64_t rest = i;
    for (int axis = x.rank() - 1; axis >= 0; rest /= x.shape()[axis--]) row[axis] = rest % x.shape()[axis];
    row += x.rank();
  }
  return {result};
}

std::vector<Tensor> select(const prim::Unique& unique, Operands operands) {
  const int64_t rows = operands[0].shape()[0], width = operands[0].shape()[1];
  const std::vector<uint64_t> keys = orderKeys(widened(operands[0]));
  const auto before = [&](int64_t a, int64_t b) {
    const uint64_t *first = keys.data() + a * width, *second = keys.data() + b * width;
    return std::lexicographical_compare(first, first + width, second, second + width);
  };
  Ints order = identityOrder(rows);
  std::stable_sort(order.begin(), order.end(), before);
  Ints firsts, firstOfRow(rows);
  for (const int64_t row : order) {
    // NaN equals nothing, itself included.
    const uint64_t* key = keys.data() + row * width;
    const bool hasNan = isFloat(operands[0].dtype()) && std::find(key, key + width, nanKey) != key + width;
    if (firsts.empty() || hasNan || before(firsts.back(), row)) firsts.push_back(row);
    firstOfRow[row] = firsts.back();
  }
  if (!unique.sorted) std::sort(firsts.begin(), firsts.end());
  Ints which(rows), counts(firsts.size());
  for (int64_t i = 0; i < std::ssize(firsts); ++i) which[firsts[i]] = i;
  for (int64_t row = 0; row < rows; ++row) {
    which[row] = which[firstOfRow[row]];
    ++counts[which[row]];
  }
  return {vectorOf(firsts), vectorOf(which), vectorOf(counts)};
}

std::vector<Tensor> select(const prim::NonMaxSuppression& suppression, Operands operands) {
  const std::span<const float> scores = operands[1].values<float>();
  std::priority_queue<Candidate> queue;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > suppression.scoreThreshold) queue.push({scores[i], i});
  }
  std::vector<Box> taken;
  Ints indices;
  std::vector<float> takenScores;
  while (std::ssize(taken) < suppression.maxCount && !queue.empty()) {
    CancelScope::task().throwIfCancelled();
    Candidate candidate = queue.top();
    queue.pop();
    const float score = candidate.score;
    const Box box(elements<float>(operands[0]) + candidate.index * 4);
    if (!survives(suppression, box, taken, candidate)) continue;
    if (candidate.score != score) {
      queue.push(candidate);
      continue;
    }
    taken.push_back(box);
    indices.push_back(candidate.index);
    takenScores.push_back(score);
  }
  return {vectorOf(indices), Tensor::of({std::ssize(indices)}, takenScores)};
}

}  // namespace opscope::cpu
