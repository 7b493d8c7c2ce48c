#include "formats/tensorflow/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/data_files.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/tensorflow/checksum.h"
#include "formats/tensorflow/sorted_table.h"
#include "formats/tensorflow/tensor_proto.h"

namespace opscope::tensorflow {
namespace {

enum HeaderField : uint32_t { ShardCount = 1, BigEndian = 2 };
enum EntryField : uint32_t {
  EntryType = 1,
  EntryShape = 2,
  Shard = 3,
  Offset = 4,
  Length = 5,
  Checksum = 6,
  Slices = 7
};

constexpr int64_t wholeAxis = -1;

// A part of a tensor. Partitioned variables and very large tensors are stored in such parts.
struct Box {
  Ints start;
  Ints size;
};

struct Piece {
  Box box;
  Weight weight;
};

Box within(Box box, const Ints& shape) {
  if (box.start.size() != shape.size()) malformed("a slice does not have the rank of its tensor");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (box.size[axis] == wholeAxis) box.size[axis] = shape[axis];
    if (box.start[axis] < 0 || box.size[axis] < 0 || box.size[axis] > shape[axis] - box.start[axis]) {
      malformed("a slice lies outside its tensor of shape {}", toString(shape));
    }
  }
  return box;
}

Box parseSlice(const std::string& slice, const Ints& shape) {
  if (slice.empty()) return {Ints(shape.size()), shape};
  std::istringstream extents(slice.substr(slice.rfind(' ') + 1));
  Box box;
  for (std::string extent; std::getline(extents, extent, ':');) {
    int64_t& start = box.start.emplace_back(0);
    int64_t& size = box.size.emplace_back(wholeAxis);
    char comma = 0;
    if (extent != "-" && !(std::istringstream(extent) >> start >> comma >> size)) {
      malformed("{} is not a slice", inQuotes(slice));
    }
  }
  return within(box, shape);
}

Box readSlice(wire::Message slice) {
  Box box;
  for (const wire::Field& extent : slice) {
    box.start.push_back(extent.message().integer(1));
    box.size.push_back(extent.message().find(2) ? extent.message().integer(2) : wholeAxis);
  }
  return box;
}

// TensorFlow's ordered code: as many leading one bits as there are bytes, flipped for a negative number.
void appendOrdered(std::string& key, int64_t number) {
  int length = 1;
  while (length < 8 && (number < 0 ? ~number : number) >> (7 * length - 1) != 0) ++length;
  const uint64_t code = static_cast<uint64_t>(number) ^ (((uint64_t{1} << length) - 1) << 7 * length);
  while (length-- > 0) key += static_cast<char>(code >> 8 * length);
}

std::string keyOfPiece(const std::string& name, const Box& box) {
  std::string key = '\0' + name + '\0' + "\1\1" + static_cast<char>(box.start.size());
  for (size_t axis = 0; axis < box.start.size(); ++axis) {
    appendOrdered(key, box.start[axis]);
    appendOrdered(key, box.size[axis]);
  }
  return key;
}

Box overlapOf(const Box& a, const Box& b) {
  Box overlap;
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    const int64_t end = std::min(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]);
    overlap.start.push_back(std::max(a.start[axis], b.start[axis]));
    overlap.size.push_back(std::max<int64_t>(end - overlap.start.back(), 0));
  }
  return overlap;
}

// Where element `flat` of `part` lies among the elements of `box`.
int64_t positionIn(const Box& box, const Box& part, int64_t flat) {
  int64_t position = 0;
  int64_t stride = 1;
  for (size_t axis = box.size.size(); axis-- > 0; flat /= part.size[axis], stride *= box.size[axis]) {
    position += (part.start[axis] - box.start[axis] + flat % part.size[axis]) * stride;
  }
  return position;
}

Tensor assemble(DType dtype, const Box& wanted, const std::vector<Piece>& pieces) {
  requirePlainElements(dtype);
  Tensor result = Tensor::zeros(dtype, wanted.size);
  const size_t width = elementSize(dtype);
  int64_t filled = 0;
  for (const Piece& piece : pieces) {
    const Box overlap = overlapOf(wanted, piece.box);
    const int64_t count = product(overlap.size);
    if (count == 0) continue;
    const Tensor source = piece.weight.load();
    const int64_t row = overlap.size.empty() ? 1 : overlap.size.back();
    for (int64_t flat = 0; flat < count; flat += row) {
      std::memcpy(static_cast<std::byte*>(result.mutableData()) + positionIn(wanted, overlap, flat) * width,
                  source.bytes().data() + positionIn(piece.box, overlap, flat) * width, row * width);
    }
    filled += count;
  }
  if (filled != result.size()) malformed("the checkpoint holds only a part of the tensor");
  return result;
}

}  // namespace

// For the model's size.
void Checkpoint::noteUse(const std::string& name) const {
  if (name != model_.dataFiles->modelName()) model_.dataFiles->add(name, 0);
}

Checkpoint::Checkpoint(const Model& model, std::string prefix) : model_(model), prefix_(std::move(prefix)) {
  const FilePtr index = model_.dataFiles->folder().open(prefix_ + ".index");
  noteUse(prefix_ + ".index");
  withContext(inQuotes(prefix_ + ".index"), [&] {
    entries_ = readSortedTable(*index);
    const wire::Message header = entry("");
    shardCount_ = header.integer(ShardCount);
    if (header.integer(BigEndian) != 0) unsupported("it was written on a big-endian machine");
  });
}

std::vector<std::string> Checkpoint::keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : entries_) {
    if (!key.empty() && key[0] != '\0') keys.push_back(key);
  }
  return keys;
}

wire::Message Checkpoint::entry(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) malformed("the checkpoint has no tensor {}", inQuotes(key));
  return wire::Message(asBytes(found->second));
}

FilePart Checkpoint::shard(int64_t index) {
  FilePart& part = shards_[index];
  if (part.file) return part;
  const std::string name = fmt::format("{}.data-{:05}-of-{:05}", prefix_, index, shardCount_);
  part = model_.dataFiles->folder().openPart(name);
  noteUse(name);
  return part;
}

Weight Checkpoint::storedWhole(wire::Message entry) {
  const DType dtype = dtypeOfCode(entry.integer(EntryType));
  const Ints shape = readFixedShape(entry.message(EntryShape));
  const FilePart part = shard(entry.integer(Shard));
  const FilePtr file = part.file;
  const Bytes bytes = withContext("the checkpoint's data file",
                                  [&] { return part.slice(entry.integer(Offset), entry.integer(Length)); });
  const uint64_t checksum = entry.find(Checksum).value_or(wire::Field()).bits;
  return {
      dtype, shape, [=] {
        constexpr size_t checksumOfLengths = 4;
        if (dtype == DType::String)
          return unpackStrings(shape, asBytes(file->read(bytes)), checksumOfLengths);
        requirePlainElements(dtype);
        Tensor tensor = Weight::inFile(dtype, shape, file, bytes).load();
        if (maskedChecksum(tensor.bytes()) != checksum) {
          malformed("the checkpoint's data file is damaged, or belongs to another index: a checksum differs");
        }
        return tensor;
      }};
}

Weight Checkpoint::tensor(const std::string& key, const std::string& slice) {
  const wire::Message whole = entry(key);
  const DType dtype = dtypeOfCode(whole.integer(EntryType));
  const Ints shape = readFixedShape(whole.message(EntryShape));
  const Box wanted = parseSlice(slice, shape);
  std::vector<Piece> pieces;
  for (const wire::Field& field : whole) {
    if (field.number != Slices) continue;
    const Box stored = readSlice(field.message());
    pieces.push_back({within(stored, shape), storedWhole(entry(keyOfPiece(key, stored)))});
  }
  if (pieces.empty()) pieces.push_back({parseSlice("", shape), storedWhole(whole)});
  for (const Piece& piece : pieces) {
    if (piece.weight.dtype() != dtype || piece.weight.shape() != piece.box.size) {
      malformed("a part of {} does not fit the whole", inQuotes(key));
    }
    if (piece.box.start == wanted.start && piece.box.size == wanted.size) return piece.weight;
  }
  return {dtype, wanted.size, [=] { return assemble(dtype, wanted, pieces); }};
}

}  // namespace opscope::tensorflow
