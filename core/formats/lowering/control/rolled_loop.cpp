#include "formats/lowering/control/rolled_loop.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/lowering/control/tensor_list.h"

namespace opscope {
namespace {

class Roller {
 public:
  Roller(Builder& b, const GraphLoop& loop) : b_(b), loop_(loop), changes_(loop.state.size()) {}

  // Gives nothing for a loop that is past the limit.
  std::optional<Values> roll() {
    // The first iteration, on the real state, shows what changes and that there is a second.
    if (!holdsFor(loop_.state)) throw NotRollable();
    inside_ = loop_.state;
    step();
    if (!holdsFor(next_)) throw NotRollable();
    findChanges();
    for (size_t i = 0; i < next_.size(); ++i) {
      if (changes_[i] && next_[i].object() != nullptr && next_[i].as<TensorList>() == nullptr) throw NotRollable();
    }
    do trace();
    while (findChanges());
    const int64_t count = countIterations();
    if (count > limits::loopIterations) return std::nullopt;
    return finish(count);
  }

 private:
  bool holdsFor(const Values& state) const {
    return !loop_.condition || b_.number(loop_.condition(state)) != 0;
  }

  void step() {
    next_ = loop_.step(inside_);
    if (next_.size() < inside_.size() || std::ranges::count(next_, Value()) > 0) throw NotRollable();
    stacked_.assign(next_.begin() + std::ssize(inside_), next_.end());
    next_.resize(inside_.size());
  }

  // Whether more of the state changes than was thought.
  bool findChanges() {
    bool isNews = false;
    for (size_t i = 0; i < inside_.size(); ++i) {
      if (!changes_[i] && next_[i] != inside_[i]) changes_[i] = isNews = true;
    }
    return isNews;
  }

  void trace() {
    tracer_.emplace(b_);
    for (size_t i = 0; i < inside_.size(); ++i) {
      const Value first = loop_.state[i];
      if (!changes_[i]) continue;
      if (!first) throw NotRollable();
      inside_[i] =
          first.as<TensorList>() != nullptr ? b_.object(std::make_shared<ListInLoop>()) : tracer_->carry(first);
    }
    step();
    for (size_t i = 0; i < inside_.size(); ++i) {
      if (!changes_[i]) continue;
      const auto* deposit = next_[i].as<Deposit>();
      if (deposit != nullptr ? deposit->target != inside_[i] : inside_[i].object() != nullptr)
        throw NotRollable();
      if (deposit == nullptr) tracer_->setNext(inside_[i], next_[i]);
    }
  }

  int64_t countIterations() {
    const int64_t most = std::min(loop_.most, limits::loopIterations + 1);
    if (!loop_.condition) return most;
    const Value condition = loop_.condition(next_);
    if (!variesInLoop(condition)) {
      if (b_.number(condition) == 0) throw NotRollable();
      return most;
    }
    return tracer_->countWhile(b_.compare(CompareKind::NotEqual, b_.reshape(condition, {}), 0), most);
  }

  Values finish(int64_t count) {
    LoopTracer::Results wanted{.stacked = stacked_};
    for (size_t i = 0; i < next_.size(); ++i) {
      const auto* deposit = next_[i].as<Deposit>();
      if (changes_[i]) wanted.last.push_back(deposit != nullptr ? deposit->element : next_[i]);
      if (changes_[i] && deposit != nullptr) wanted.stacked.push_back(deposit->element);
    }
    const LoopTracer::Results results = tracer_->finish(count, wanted);
    auto last = results.last.begin();
    const auto endOfStacks = results.stacked.begin() + std::ssize(stacked_);
    auto elements = endOfStacks;
    Values values = loop_.state;
    for (size_t i = 0; i < next_.size(); ++i) {
      if (!changes_[i]) continue;
      const auto* deposit = next_[i].as<Deposit>();
      values[i] = deposit != nullptr ? deposit->apply(values[i], placesOf(*deposit, count), *elements++, *last)
                                     : *last;
      ++last;
    }
    values.insert(values.end(), results.stacked.begin(), endOfStacks);
    return values;
  }

  // From a loop of their own, which seldom does more than count.
  Ints placesOf(const Deposit& deposit, int64_t count) {
    return deposit.place ? b_.ints(tracer_->finish(count, {.stacked = {deposit.place}}).stacked[0]) : Ints();
  }

  Builder& b_;
  const GraphLoop& loop_;
  std::vector<bool> changes_;  // By part of the state.
  std::optional<LoopTracer> tracer_;
  Values inside_;  // The state as the body sees it.
  Values next_;
  Values stacked_;
};

}  // namespace

std::optional<Values> rollLoop(Builder& b, const NodeView& node, const GraphLoop& loop) {
  std::optional<Values> results;
  if (loop.most < 2 || !node.tryRolling([&] { results = Roller(b, loop).roll(); })) return std::nullopt;
  if (!results) refuseEndlessLoop();
  return results;
}

}  // namespace opscope
