#include <algorithm>

#include "formats/tensorflow/rules/operands.h"
#include "model/catalog.h"

namespace opscope::tensorflow {
namespace {

// A kind of op that is no part of inference on numbers, told by a word in its name. The first that fits
// counts.
struct Refusal {
  const char* reason;
  std::vector<std::string_view> words;
};

const std::vector<Refusal>& refusals() {
  static const std::vector<Refusal> kinds = {
      {"it is a step of an optimizer", {"Apply", "Sdca"}},
      {"it computes a gradient", {"Grad", "Gradient", "Backprop", "ConcatOffset"}},
      {"it writes a summary for TensorBoard", {"Summary"}},
      {"it is part of an input pipeline; feed the tensors that come out of it",
       {"Dataset", "Iterator", "Queue", "Reader", "Stage", "Unstage"}},
      {"it reads or writes files",
       {"Save", "Restore", "Checkpoints", "File", "Files", "Filename", "ImmutableConst"}},
      {"it decodes or encodes a file's bytes; feed its output instead",
       {"Decode", "Encode", "Parse", "Serialize"}},
      {"it looks values up in a table; feed its output instead", {"Table"}},
      {"it works on strings", {"String", "Regex", "Substr", "Unicode", "ReduceJoin"}},
      {"it calls Python code that the file does not hold", {"PyFunc"}},
      {"it runs only on cuDNN, whose packed weights opscope does not read", {"Cudnn"}},
      {"it works across several devices", {"TPU", "Collective", "Nccl", "Infeed", "Outfeed", "Send", "Recv"}},
      {"it is an instruction for the XLA compiler", {"Xla"}},
  };
  return kinds;
}

// Whole words only: "Decode" is not in "CTCBeamSearchDecoder".
bool hasWord(std::string_view name, std::string_view word) {
  const size_t start = name.find(word);
  if (start == std::string_view::npos) return false;
  const std::string_view rest = name.substr(start + word.size());
  return rest.empty() || rest.front() < 'a';
}

}  // namespace

void addRefusals(RuleTable& rules) {
  const std::shared_ptr<const Catalog> catalog = Catalog::shipped("tensorflow");
  for (const OpSchema& op : catalog->ops()) {
    if (rules.find("", op.name) != nullptr) continue;
    const auto fits = [&](const Refusal& kind) {
      return std::any_of(kind.words.begin(), kind.words.end(),
                         [&](std::string_view word) { return hasWord(op.name, word); });
    };
    const auto kind = std::find_if(refusals().begin(), refusals().end(), fits);
    if (kind != refusals().end()) rules.refuse(op.name, kind->reason);
  }
}

}  // namespace opscope::tensorflow
