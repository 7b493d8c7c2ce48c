#include "formats/samediff/op_list.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "formats/protobuf/text_format.h"
#include "formats/protobuf/wire.h"

namespace opscope::samediff {
namespace {

// As nd4j.proto numbers them.
constexpr std::array kinds = {"float32", "float64", "int32",  "int64", "boolean",
                              "type",    "input",   "output", "string"};

OpSchema readOp(wire::Message message) {
  enum : uint32_t { Name = 1, Arguments = 2, Kind = 2, Index = 3 };
  std::vector<wire::Message> arguments = message.messages(Arguments);
  std::stable_sort(arguments.begin(), arguments.end(), [](wire::Message a, wire::Message b) {
    return std::pair(a.integer(Kind), a.integer(Index)) < std::pair(b.integer(Kind), b.integer(Index));
  });
  OpSchema op{.name = std::string(message.text(Name))};
  for (const wire::Message argument : arguments) {
    const std::string name(argument.text(Name));
    const std::string kind = kinds.at(argument.integer(Kind));
    const std::string place = fmt::format("{} argument {}", kind, argument.integer(Index));
    if (kind == "input" || kind == "output") {
      (kind == "input" ? op.inputs : op.outputs).push_back({name, place});
    } else {
      op.attributes.push_back({name, kind, place});
    }
  }
  return op;
}

}  // namespace

bool isOpList(const MappedFile& file) { return wire::firstFieldName(asText(file.bytes())) == "opList"; }

Catalog readOpList(const MappedFile& file) {
  const std::string encoded = wire::encodeText(asText(file.bytes()), "nd4j", "OpList").data;
  std::vector<OpSchema> ops;
  for (const wire::Field& field : wire::Message(asBytes(encoded))) ops.push_back(readOp(field.message()));
  return Catalog(std::move(ops));
}

}  // namespace opscope::samediff
