#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/model.h"

// Each target takes any bytes through one of opscope's parsers, and through what uses its result. Bad input
// may only throw an Error that is not Internal: any other exception, like any crash, is a fault.
namespace opscope::fuzz {

// The messages of the Errors that one input met.
class Refusals {
 public:
  // False if `step` threw an Error.
  bool attempt(const std::function<void()>& step);
  void add(const Error& error);  // Throws std::logic_error for an Internal one.
  void add(const std::string& message) { text_ += message + '\n'; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

enum class Encoding : uint8_t { Plain, Protobuf, FlatBuffer };

struct Target {
  std::string_view name;
  Encoding encoding;
  void (*exercise)(std::string_view input, Refusals& refusals);
};

std::span<const Target> allTargets();
const Target& targetNamed(std::string_view name);  // Throws on a wrong name.

// Infers the shapes and, if the model is small, runs it and holds the results against them. True if it ran.
bool runModel(const ModelPtr& model, Refusals& refusals);
// Also loads each weight, groups the nodes, and extracts the outputs.
void exerciseModel(const ModelPtr& model, Refusals& refusals);

// For weights without a graph: draws their tree and, if they are small, takes them through `nan` and `diff`.
void exerciseWeightFile(const ModelPtr& model, Refusals& refusals);

// The input is a protobuf message that stands for a folder, so that the index gets right checksums.
enum CheckpointField : uint8_t {
  SavedModelFile = 1,
  MetaGraphFile,
  IndexEntry,  // Repeated: a key in field 1, and its value in field 2.
  DataShard,   // Repeated.
  IndexBlock,  // In place of the entries: a block as it is stored, then its compression byte.
  IndexFile,   // In place of both.
};
void exerciseCheckpoint(std::string_view input, Refusals& refusals);
std::string blockOf(const std::vector<std::pair<std::string, std::string>>& entries);

// The input is this header, then compressed data.
struct WeightHeader {
  enum Codec : uint8_t { BitPacked, Indexed, Sparse, Huffman, Fse, CodecCount };

  uint8_t codec;
  uint8_t elementBytes;
  int8_t bits;
  uint8_t zeroPoints;
  uint16_t elements;
};
void exerciseWeights(std::string_view input, Refusals& refusals);

void exerciseNpy(std::string_view input, Refusals& refusals);
void exerciseOverlay(std::string_view input, Refusals& refusals);
void exerciseCatalog(std::string_view input, Refusals& refusals);

// A path in a folder of this process's own.
std::string scratchPath(const std::string& name);
std::string writeScratch(const std::string& name, std::string_view content);  // Gives the path.

}  // namespace opscope::fuzz
