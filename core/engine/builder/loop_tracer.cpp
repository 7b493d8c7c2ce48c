#include "engine/loop_tracer.h"

#include <algorithm>
#include <set>

#include "engine/builder/program_writer.h"
#include "engine/loop_body.h"

namespace opscope {
namespace {

void requireFixedSize(const Builder& b, const TensorType& type) {
  if (!type.shape || elementSize(type.dtype) == 0 || (b.running() && !type.isConcrete())) throw NotRollable();
}

}  // namespace

// Copies what some values depend on out of the program, into a body. The originals stay, and nothing reads
// them.
class LoopTracer::Extraction {
 public:
  Extraction(const LoopTracer& tracer, const std::vector<LoopBody::Result>& results)
      : tracer_(tracer), b_(tracer.b_), program_(b_.writer().program()), body_(std::make_shared<LoopBody>()) {
    findVarying();
    findNeeded(results);
    addOperands();
    for (const int32_t index : instructions_) addInstruction(program_.instructions[index]);
    for (const Slot state : states_) body_->next.push_back(inBody_.at(tracer.standIns_.at(state).next.slot()));
    for (const LoopBody::Result& result : results)
      body_->results.push_back({result.kind, inBody_.at(result.slot)});
    body_->results.push_back({LoopResultKind::AllFinite});
    body_->program.blame = program_.blame;
    body_->print.add(body_->operands).add(body_->sequences).add(body_->next.size());
    for (const Slot next : body_->next) body_->print.add(next);
    for (const LoopBody::Result& result : body_->results)
      body_->print.add(static_cast<uint64_t>(result.kind)).add(result.slot);
  }

  double primitives() const { return body_->primitives; }

  Values addLoop(int64_t count, bool reverse) const {
    std::vector<TensorType> types;
    types.reserve(body_->results.size());
    for (const auto& [kind, slot] : body_->results) {
      if (kind == LoopResultKind::Count || kind == LoopResultKind::AllFinite) {
        types.push_back({kind == LoopResultKind::Count ? DType::Int64 : DType::Bool, Dims()});
        continue;
      }
      TensorType& type = types.emplace_back(body_->program.type(slot));
      if (kind == LoopResultKind::Stacked) type.shape->insert(type.shape->begin(), count);
    }
    return b_.writer().append(prim::Loop{body_, count, reverse}, operands_, std::move(types));
  }

 private:
  bool varies(Slot slot) const { return slot >= first_ && varies_[slot - first_]; }

  // What varies only in a loop around this one is the same in all its iterations.
  void findVarying() {
    const auto end = static_cast<Slot>(program_.slots.size());
    first_ = tracer_.standIns_.empty() ? end : tracer_.standIns_.begin()->first;
    for (Slot slot = first_; slot < end; ++slot) {
      const bool follows =
          std::ranges::any_of(program_.producer(slot).operands, [&](Slot operand) { return varies(operand); });
      varies_.push_back(follows || tracer_.standIns_.contains(slot));
    }
  }

  void findNeeded(const std::vector<LoopBody::Result>& results) {
    std::vector<Slot> pending(results.size());
    std::ranges::transform(results, pending.begin(), &LoopBody::Result::slot);
    while (!pending.empty()) {
      const Slot slot = pending.back();
      pending.pop_back();
      requireFixedSize(b_, program_.type(slot));
      const auto standIn = tracer_.standIns_.find(slot);
      if (!varies(slot)) {
        invariants_.insert(slot);
      } else if (standIn == tracer_.standIns_.end()) {
        const std::vector<Slot>& operands = program_.producer(slot).operands;
        if (instructions_.insert(program_.slots[slot].instruction).second)
          pending.insert(pending.end(), operands.begin(), operands.end());
      } else if (standIn->second.isRow) {
        rows_.insert(slot);
      } else if (states_.insert(slot).second) {
        if (!standIn->second.next) throw NotRollable();
        pending.push_back(standIn->second.next.slot());
      }
    }
  }

  void addOperands() {
    for (const std::set<Slot>* slots : {&states_, &rows_, &invariants_}) {
      for (const Slot slot : *slots) {
        operands_.push_back(varies(slot) ? tracer_.standIns_.at(slot).operand : Value(&b_, slot));
        addInstruction({prim::Unknown{}, {}, {slot}});
      }
    }
    body_->operands = static_cast<Slot>(operands_.size());
    body_->sequences = static_cast<Slot>(rows_.size());
  }

  void addInstruction(Instruction instruction) {
    Program& program = body_->program;
    body_->print.add(fingerprintOf(instruction.primitive)).add(instruction.operands.size());
    for (Slot& operand : instruction.operands) body_->print.add(operand = inBody_.at(operand));
    for (Slot& result : instruction.results) {
      const TensorType& type = program_.type(result);
      body_->print.add(static_cast<uint64_t>(type.dtype));
      if (type.isConcrete()) body_->print.add(toInts(*type.shape));
      result = inBody_[result] = static_cast<Slot>(program.slots.size());
      program.slots.push_back({type, static_cast<int32_t>(program.instructions.size())});
    }
    const auto* inner = std::get_if<prim::Loop>(&instruction.primitive);
    body_->primitives += inner != nullptr ? static_cast<double>(inner->count) * inner->body->primitives : 1;
    program.instructions.push_back(std::move(instruction));
  }

  const LoopTracer& tracer_;
  Builder& b_;
  const Program& program_;
  std::shared_ptr<LoopBody> body_;
  Slot first_ = 0;
  std::vector<bool> varies_;  // By slot, from the first stand-in on.
  std::set<Slot> states_, rows_, invariants_;
  std::set<int32_t> instructions_;
  std::unordered_map<Slot, Slot> inBody_;
  Values operands_;
};

bool variesInLoop(Value x) { return x && x.builder().writer().variesInLoop(x.slot()); }

LoopTracer::LoopTracer(Builder& b) : b_(b) {
  if (b.writer().loopAllowance <= 0) throw NotRollable();
  b.writer().hasTracedLoops = true;
}

Value LoopTracer::addStandIn(Value operand, TensorType type, bool isRow) {
  requireFixedSize(b_, type);
  const Value standIn = b_.writer().addStandIn(std::move(type));
  standIns_[standIn.slot()] = {operand, isRow};
  return standIn;
}

Value LoopTracer::carry(Value first) { return addStandIn(first, first.type(), false); }

Value LoopTracer::rowOf(Value sequence) {
  const Dims& shape = sequence.shape();
  return addStandIn(sequence, {sequence.dtype(), Dims(shape.begin() + 1, shape.end())}, true);
}

void LoopTracer::setNext(Value carried, Value next) {
  if (!next || next.type() != carried.type()) throw NotRollable();
  standIns_.at(carried.slot()).next = next;
}

LoopTracer::Results LoopTracer::finish(int64_t count, const Results& wanted, bool reverse) {
  std::vector<LoopBody::Result> results;
  results.reserve(wanted.last.size() + wanted.stacked.size());
  for (const Value value : wanted.last) results.push_back({LoopResultKind::Last, value.slot()});
  for (const Value value : wanted.stacked) results.push_back({LoopResultKind::Stacked, value.slot()});
  if (results.empty()) return {};
  const Extraction body(*this, results);
  double& allowance = b_.writer().loopAllowance;
  if ((allowance -= static_cast<double>(count) * body.primitives()) < 0) throw NotRollable();
  const Values values = body.addLoop(count, reverse);
  const auto firstStacked = values.begin() + std::ssize(wanted.last);
  return {{values.begin(), firstStacked}, {firstStacked, values.end() - 1}};
}

int64_t LoopTracer::countWhile(Value condition, int64_t most) {
  const Extraction body(*this, {{LoopResultKind::Count, condition.slot()}});
  double& allowance = b_.writer().loopAllowance;
  const auto affordable = static_cast<int64_t>(std::min(allowance / body.primitives(), static_cast<double>(most)));
  if (affordable < 1) throw NotRollable();
  const int64_t count = b_.integer(body.addLoop(affordable, false)[0]);
  allowance -= static_cast<double>(count) * body.primitives();
  if (count == affordable && affordable < most) throw NotRollable();
  return count;
}

}  // namespace opscope
