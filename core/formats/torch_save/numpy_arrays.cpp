#include "formats/torch_save/tensor_calls.h"
#include "tensor/npy.h"

namespace opscope::torch_save {
namespace {

// Protocol 2 has no bytes, so it writes each as the character of that number.
std::string bytesOfCharacters(std::string_view utf8) {
  std::string bytes;
  bytes.reserve(utf8.size());
  for (size_t i = 0; i < utf8.size(); ++i) {
    const bool isPair = (utf8[i] & 0x80) != 0 && i + 1 < utf8.size();
    bytes += isPair ? static_cast<char>((utf8[i] & 3) << 6 | (utf8[i + 1] & 0x3f)) : utf8[i];
    i += isPair ? 1 : 0;
  }
  return bytes;
}

std::string npyHeader(const Pickled& type, const Ints& shape, bool isColumnMajor) {
  if (type.kind != Pickled::Kind::Object) malformed("a NumPy array has no element type");
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{},", size);
  const std::string fields =
      fmt::format("{{'descr': '{:.1}{:.8}', 'fortran_order': {}, 'shape': ({}), }}\n",
                  type.compound->state.at(1).asText(), type.compound->arguments.at(0).asText(),
                  isColumnMajor ? "True" : "False", sizes);
  return fmt::format("\x93NUMPY\1{}{}{}{}", '\0', static_cast<char>(fields.size() & 0xff),
                     static_cast<char>(fields.size() >> 8), fields);
}

std::optional<Weight> arrayOf(const Pickled& data, const Pickled& type, const Ints& shape, bool isColumnMajor,
                              const FilePtr& file) {
  if (data.kind == Pickled::Kind::Sequence) return std::nullopt;
  const std::string header = npyHeader(type, shape, isColumnMajor);
  if (std::string_view("biufc").find(type.compound->arguments.at(0).text.substr(0, 1)) ==
      std::string_view::npos)
    return std::nullopt;
  const bool isEncoded = data.kind == Pickled::Kind::Object && data.compound->callee.name() == "encode";
  const Bytes bytes = asBytes(isEncoded ? data.compound->arguments.at(0).asText() : data.text);
  return Weight(parseNpyType(asBytes(header)).dtype, shape, [=] {
    const std::string stored = bytes.empty() ? "" : file->read(bytes);
    return parseNpy(asBytes(header + (isEncoded ? bytesOfCharacters(stored) : stored)));
  });
}

}  // namespace

std::optional<Weight> numpyArray(const Pickled& callee, const Pickled& arguments, const Pickled& state,
                                 const FilePtr& file) {
  if (!callee.module().starts_with("numpy.")) return std::nullopt;
  if (callee.name() == "_reconstruct")
    return arrayOf(state.at(4), state.at(2), state.at(1).asInts(), state.at(3).integer != 0, file);
  if (callee.name() != "_frombuffer") return std::nullopt;
  const std::string_view order = arguments.at(3).asText();
  if (order != "C" && order != "F")
    unsupported("NumPy arrays with their axes in another order are not implemented");
  return arrayOf(arguments.at(0), arguments.at(1), arguments.at(2).asInts(), order == "F", file);
}

}  // namespace opscope::torch_save
