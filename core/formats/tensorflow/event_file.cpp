#include "formats/tensorflow/event_file.h"

#include "formats/tensorflow/checksum.h"

namespace opscope::tensorflow {
namespace {

// A record is a length, that length's checksum, the data, and the data's checksum.
constexpr size_t lengthSize = 8;
constexpr size_t checksumSize = 4;
constexpr size_t headerSize = lengthSize + checksumSize;

enum EventField : uint32_t { LoggedGraphDef = 4, Summary = 5, MetaGraph = 9 };

bool startsWithRecord(Bytes bytes) {
  return bytes.size() >= headerSize &&
         maskedChecksum(bytes.first(lengthSize)) == littleEndian(bytes.subspan(lengthSize, checksumSize));
}

// tf.summary.trace_export logs a RunMetadata message as the string tensor of a summary.
std::optional<wire::Message> tracedGraph(wire::Message summary) {
  enum : uint32_t { Value = 1, Tensor = 8, Metadata = 9, Strings = 8, FunctionGraphs = 4, Unoptimized = 2 };
  const wire::Message value = summary.message(Value);
  if (!value.message(Metadata).message(1).text(1).starts_with("graph_run_metadata")) return std::nullopt;
  const auto graph = value.message(Tensor).message(Strings).message(FunctionGraphs).find(Unoptimized);
  return graph ? std::optional(graph->message()) : std::nullopt;
}

void takeGraph(Bytes event, uint64_t checksum, LoggedGraph& found) {
  for (const wire::Field& field : wire::outline(event).fields) {
    if (field.type != wire::Type::Length) continue;
    std::optional<wire::Message> graph;
    if (field.number == LoggedGraphDef || field.number == MetaGraph) graph = field.message();
    if (field.number == Summary) graph = tracedGraph(field.message());
    if (graph && !graph->bytes().empty() && maskedChecksum(event) == checksum)
      found = {graph, field.number == MetaGraph};
  }
}

}  // namespace

bool isEventFile(const MappedFile& file) { return startsWithRecord(file.bytes()); }

LoggedGraph findLoggedGraph(const MappedFile& file) {
  LoggedGraph found;
  Bytes rest = file.bytes();
  while (startsWithRecord(rest) && rest.size() >= headerSize + checksumSize) {
    const uint64_t length = littleEndian(rest.first(lengthSize));
    if (length > rest.size() - headerSize - checksumSize) break;
    takeGraph(rest.subspan(headerSize, length), littleEndian(rest.subspan(headerSize + length, checksumSize)),
              found);
    rest = rest.subspan(headerSize + length + checksumSize);
  }
  found.cutShort = !rest.empty();
  return found;
}

}  // namespace opscope::tensorflow
