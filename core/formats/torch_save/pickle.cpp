#include "formats/torch_save/pickle.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace opscope::torch_save {
namespace {

using Kind = Pickled::Kind;

// One byte of a pickle can make either, so they bound the memory. A tensor takes about 6 and 30.
constexpr size_t mostCompounds = 4'000'000;
constexpr size_t mostOpcodes = 32'000'000;

// Under the names that Python's pickletools gives them.
enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Dup = '2',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  Int = 'I',
  BinInt = 'J',
  BinInt1 = 'K',
  Long = 'L',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Dict = 'd',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  List = 'l',
  Obj = 'o',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  Long4 = 0x8b,
  ShortBinUnicode = 0x8c,
  BinUnicode8 = 0x8d,
  BinBytes8 = 0x8e,
  EmptySet = 0x8f,
  AddItems = 0x90,
  FrozenSet = 0x91,
  NewObjEx = 0x92,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
  ByteArray8 = 0x96,
};

class PickleMachine {
 public:
  explicit PickleMachine(std::string_view& bytes) : bytes_(bytes) {}

  Pickle run(const Task& task) {
    for (size_t count = 0; count < mostOpcodes; ++count) {
      if (count % 65536 == 0) task.throwIfCancelled();
      const auto opcode = take<Opcode>();
      if (opcode == Opcode::Stop) {
        pickle_.root = pop();
        return std::move(pickle_);
      }
      step(opcode);
    }
    overLimit("the pickle is past the limit of {} instructions", mostOpcodes);
  }

 private:
  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::Proto: takeBytes(1); return;
      case Opcode::Frame: takeBytes(8); return;
      case Opcode::Mark: return marks_.push_back(stack_.size());
      case Opcode::Pop: markIsOnTop() ? marks_.pop_back() : void(pop()); return;
      case Opcode::PopMark: popToMark(); return;
      case Opcode::Dup: return push(top());
      case Opcode::BinPut: return remember(take<uint8_t>());
      case Opcode::LongBinPut: return remember(take<uint32_t>());
      case Opcode::Memoize: return remember(memo_.size());
      case Opcode::BinGet: return recall(take<uint8_t>());
      case Opcode::LongBinGet: return recall(take<uint32_t>());

      case Opcode::None: return push({});
      case Opcode::NewTrue: return pushNumber(1, Kind::Bool);
      case Opcode::NewFalse: return pushNumber(0, Kind::Bool);
      case Opcode::BinInt: return pushNumber(take<int32_t>());
      case Opcode::BinInt1: return pushNumber(take<uint8_t>());
      case Opcode::BinInt2: return pushNumber(take<uint16_t>());
      case Opcode::Long1: return pushLong(takeBytes(take<uint8_t>()));
      case Opcode::Long4: return pushLong(takeBytes(take<uint32_t>()));
      case Opcode::Int:
      case Opcode::Long: return pushDecimal(takeLine());
      case Opcode::BinFloat: return pushReal(std::bit_cast<double>(__builtin_bswap64(take<uint64_t>())));
      case Opcode::ShortBinString:
      case Opcode::ShortBinUnicode: return pushText(takeBytes(take<uint8_t>()));
      case Opcode::BinString:
      case Opcode::BinUnicode: return pushText(takeBytes(take<uint32_t>()));
      case Opcode::BinUnicode8: return pushText(takeBytes(take<uint64_t>()));
      case Opcode::ShortBinBytes: return pushText(takeBytes(take<uint8_t>()), Kind::Bytes);
      case Opcode::BinBytes: return pushText(takeBytes(take<uint32_t>()), Kind::Bytes);
      case Opcode::BinBytes8:
      case Opcode::ByteArray8: return pushText(takeBytes(take<uint64_t>()), Kind::Bytes);

      case Opcode::EmptyTuple:
      case Opcode::EmptyList:
      case Opcode::EmptySet: return pushCompound(Kind::Sequence, {});
      case Opcode::Tuple1: return pushCompound(Kind::Sequence, {.items = popLast(1)});
      case Opcode::Tuple2: return pushCompound(Kind::Sequence, {.items = popLast(2)});
      case Opcode::Tuple3: return pushCompound(Kind::Sequence, {.items = popLast(3)});
      case Opcode::Tuple:
      case Opcode::List:
      case Opcode::FrozenSet: return pushCompound(Kind::Sequence, {.items = popToMark()});
      case Opcode::Append: return addItems(popLast(1));
      case Opcode::Appends:
      case Opcode::AddItems: return addItems(popToMark());
      case Opcode::EmptyDict: return pushCompound(Kind::Dict, {});
      case Opcode::Dict: return pushDict(popToMark());
      case Opcode::SetItem: return addEntries(popLast(2));
      case Opcode::SetItems: return addEntries(popToMark());

      case Opcode::Global:
        pushText(takeLine());
        pushText(takeLine());
        [[fallthrough]];
      case Opcode::StackGlobal: return pushCompound(Kind::Global, {.items = popLast(2)});
      case Opcode::Reduce:
      case Opcode::NewObj: return pushObject(popLast(2));
      case Opcode::NewObjEx: return pushObject(popLast(3));
      case Opcode::Obj: return pushOldObject(popToMark());
      case Opcode::Build: return giveState(pop());
      case Opcode::BinPersId:
        pickle_.persistentIds.push_back(top());
        return pushCompound(Kind::Persistent, {.arguments = pop()});
      default:
        unsupported("the pickle is damaged, or has an instruction that opscope does not read (0x{:02x})",
                    static_cast<int>(opcode));
    }
  }

  std::string_view takeBytes(uint64_t count) {
    if (count > bytes_.size()) malformed("the pickle is cut short");
    return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
  }

  template <class Number>
  Number take() {
    Number number;
    std::memcpy(&number, takeBytes(sizeof number).data(), sizeof number);
    return number;
  }

  std::string_view takeLine() {
    const std::string_view line = takeBytes(bytes_.find('\n'));
    takeBytes(1);
    return line;
  }

  size_t itemsAboveMark() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }
  bool markIsOnTop() const { return !marks_.empty() && itemsAboveMark() == 0; }

  void require(size_t count) const {
    if (count > itemsAboveMark()) malformed("the pickle is damaged: it uses a value that it has not made");
  }

  Pickled top() const {
    require(1);
    return stack_.back();
  }

  Pickled pop() {
    const Pickled value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<Pickled> popLast(size_t count) {
    require(count);
    std::vector<Pickled> values(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<Pickled> popToMark() {
    if (marks_.empty()) malformed("the pickle is damaged: it ends a list that it has not begun");
    std::vector<Pickled> values = popLast(itemsAboveMark());
    marks_.pop_back();
    return values;
  }

  // Every pickler numbers what it remembers in order, from 0 or from 1.
  void remember(size_t slot) {
    if (slot > memo_.size() + 1) malformed("the pickle is damaged: it numbers its values out of order");
    memo_.resize(std::max(memo_.size(), slot + 1));
    memo_[slot] = top();
  }

  void recall(size_t slot) {
    if (slot >= memo_.size()) malformed("the pickle is damaged: it recalls a value that it has not made");
    push(memo_[slot]);
  }

  void push(const Pickled& value) { stack_.push_back(value); }
  void pushNumber(int64_t number, Kind kind = Kind::Integer) { push({.kind = kind, .integer = number}); }
  void pushReal(double number) { push({.kind = Kind::Real, .real = number}); }
  void pushText(std::string_view text, Kind kind = Kind::Text) {
    push({.kind = kind, .integer = 0, .text = text});
  }

  void pushLong(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return pushNumber(0, Kind::LongInteger);
    int64_t number = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    std::ranges::copy(digits, reinterpret_cast<char*>(&number));
    pushNumber(number);
  }

  void pushDecimal(std::string_view digits) {
    int64_t number = 0;
    const bool fits = std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    pushNumber(number, fits ? Kind::Integer : Kind::LongInteger);
  }

  void pushCompound(Kind kind, Compound compound) {
    if (pickle_.compounds.size() == mostCompounds)
      overLimit("the pickle is past the limit of {} lists, dicts and objects", mostCompounds);
    push({.kind = kind, .compound = &pickle_.compounds.emplace_back(std::move(compound))});
  }

  void pushDict(const std::vector<Pickled>& entries) {
    pushCompound(Kind::Dict, {});
    addEntries(entries);
  }

  // A callee, its arguments, and perhaps those that it takes by name.
  void pushObject(const std::vector<Pickled>& call) {
    pushCompound(Kind::Object,
                 {.callee = call[0], .arguments = call[1], .items = {call.begin() + 2, call.end()}});
  }

  void pushOldObject(const std::vector<Pickled>& call) {
    if (call.empty()) malformed("the pickle is damaged: an object has no class");
    pushCompound(Kind::Sequence, {.items = {call.begin() + 1, call.end()}});
    pushObject({call[0], pop()});
  }

  Compound& topToFill(Kind kind) const {
    const Pickled value = top();
    if (value.kind != kind && value.kind != Kind::Object)
      malformed("the pickle is damaged: it adds to a value that can hold nothing");
    return *value.compound;
  }

  void addItems(const std::vector<Pickled>& added) {
    std::vector<Pickled>& items = topToFill(Kind::Sequence).items;
    items.insert(items.end(), added.begin(), added.end());
  }

  void addEntries(const std::vector<Pickled>& added) {
    if (added.size() % 2 != 0) malformed("the pickle is damaged: a key has no value");
    std::vector<Pickled>& entries = topToFill(Kind::Dict).entries;
    entries.insert(entries.end(), added.begin(), added.end());
  }

  void giveState(const Pickled& state) { topToFill(Kind::Object).state = state; }

  std::string_view& bytes_;
  Pickle pickle_;
  std::vector<Pickled> stack_;
  std::vector<size_t> marks_;
  std::vector<Pickled> memo_;
};

}  // namespace

Pickle takePickle(std::string_view& bytes, const Task& task) { return PickleMachine(bytes).run(task); }

}  // namespace opscope::torch_save
