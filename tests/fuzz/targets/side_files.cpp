#include <cstring>
#include <stdexcept>

#include "analysis/overlays/overlay_sources.h"
#include "formats/catalogs.h"
#include "formats/formats.h"
#include "formats/mslite/weight_codecs.h"
#include "fuzz/targets/targets.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

// The targets that take no whole model.
namespace opscope::fuzz {
namespace {

void requireRoundTrip(const Tensor& tensor) {
  const Tensor again = parseNpy(asBytes(encodeNpy(tensor)));
  if (again.type() != tensor.type() || asText(again.bytes()) != asText(tensor.bytes()))
    throw std::logic_error("a tensor changes when it is saved and read");
}

// Has the names that the tests' overlays use.
diagram::Diagram drawSmallModel() {
  test::TextGraph graph;
  const std::string sum = graph.node("l0/Add", "Add", {graph.input("x", {2}), "x"});
  graph.node("y", "Relu", {graph.node("l0/Conv", "Neg", {sum})});
  const ModelPtr model = readModel(MappedFile::inMemory("model.pbtxt", graph.text()));
  return buildDiagram(diagram::buildGroupTree(model, 0, nullptr), nullptr, {});
}

}  // namespace

void exerciseWeights(std::string_view input, Refusals& refusals) {
  WeightHeader header{};
  if (input.size() < sizeof header) return;
  std::memcpy(&header, input.data(), sizeof header);
  const Bytes data = asBytes(input.substr(sizeof header));
  const DType dtype = header.elementBytes == 1   ? DType::Int8
                      : header.elementBytes == 2 ? DType::Int16
                                                 : DType::Float32;
  Tensor result = Tensor::uninitialized(dtype, {header.elements});
  refusals.attempt([&] {
    switch (header.codec % WeightHeader::CodecCount) {
      case WeightHeader::BitPacked: return mslite::decodeBitPacked(data, header.bits, result);
      case WeightHeader::Indexed: return mslite::decodeIndexed(data, header.bits, result);
      case WeightHeader::Sparse:
        return mslite::decodeSparse(data, header.bits, Ints(header.zeroPoints), result);
      case WeightHeader::Huffman: return mslite::decodeHuffman(data, result);
      default: return mslite::decodeFse(data, result);
    }
  });
}

void exerciseNpy(std::string_view input, Refusals& refusals) {
  refusals.attempt([&] {
    if (!input.starts_with("PK")) return requireRoundTrip(parseNpy(asBytes(input)));
    for (const auto& [name, tensor] : readNpz(writeScratch("tensors.npz", input))) requireRoundTrip(tensor);
  });
}

void exerciseOverlay(std::string_view input, Refusals& refusals) {
  static const diagram::Diagram drawn = drawSmallModel();
  refusals.attempt([&] {
    shade(drawn, matchOverlay(diagram::readOverlayFile(writeScratch("overlay", input)), *drawn.tree));
  });
}

void exerciseCatalog(std::string_view input, Refusals& refusals) {
  refusals.attempt([&] {
    const Catalog catalog = readCatalogFile(writeScratch("catalog", input));
    for (const OpSchema& op : catalog.ops()) {
      argumentName(op.inputs, 1, 3);
      for (const AttributeSchema& attribute : op.attributes) toString(attribute.defaultValue, 8);
    }
  });
}

}  // namespace opscope::fuzz
