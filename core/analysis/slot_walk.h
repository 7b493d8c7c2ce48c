#pragma once

#include <climits>
#include <functional>
#include <unordered_map>
#include <vector>

#include "engine/executor.h"

namespace opscope {

// Runs a program once, in pieces that end at the watched slots. It holds a value only until its last reader
// has run and, if it is watched, until it has been released; so nothing is computed twice, and memory stays
// near that of a plain run.
//
// Each lane is a run of its own, in which values can be replaced. Lanes share all that has equal operands.
class SlotWalk {
 public:
  // A slot must be released as often as it is listed.
  SlotWalk(const Program& program, Executor& executor, const std::vector<Slot>& watched, int lanes,
           const Task& task);

  void require(Slot slot);  // Computes it, unless that has been done.
  const StoredResult& value(Slot slot, int lane = 0);
  // Before any of its readers has been computed.
  void replace(Slot slot, int lane, StoredResult value);
  // Before it is computed: from that lane on it is not, and stays the first lane's value until it is
  // replaced.
  void skip(Slot slot, int firstLane) { pieces_.at(slot).firstSkipped = firstLane; }
  void release(Slot slot);

  // The slots from whose values a piece starts.
  const std::vector<Slot>& startsOf(Slot slot) const { return pieces_.at(slot).starts; }

  // Sees each piece once it is computed, while the values that it started from are still held. `onDropped`
  // sees it when nothing needs it any more.
  std::function<void(Slot)> onComputed;
  std::function<void(Slot)> onDropped;
  // A replaced value can be of no use, such as an index out of range. The lane then goes on from the first
  // lane's result, and the cause is added here.
  std::vector<std::string> laneFailures;

 private:
  struct Piece {
    std::vector<Slot> starts;
    std::vector<StoredResult> lanes;  // Empty until it is computed, and again after its last use.
    int32_t uses = 0;
    int firstSkipped = INT_MAX;
  };

  void divide(const std::vector<Slot>& watched);
  void compute(Slot slot);

  const Program& program_;
  Executor& executor_;
  int lanes_;
  const Task& task_;
  std::unordered_map<Slot, Piece> pieces_;
};

}  // namespace opscope
