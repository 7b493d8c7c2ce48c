#include "formats/torch_save/contents.h"

#include <unordered_map>

#include "base/changed_files.h"
#include "base/text.h"
#include "formats/torch_save/tensor_calls.h"
#include "formats/weight_files/weight_file.h"

namespace opscope::torch_save {
namespace {

// What is shared has a name for each way to it, so a small pickle can stand for any number of names.
constexpr size_t mostNameBytes = 256 << 20;
constexpr size_t mostSteps = 64'000'000;
constexpr int deepest = 1000;  // Where Python stops.
constexpr size_t mostNotes = 32;

std::string plainText(const Pickled& value) {
  constexpr size_t longest = 200;
  switch (value.kind) {
    case Pickled::Kind::Bool: return value.integer != 0 ? "True" : "False";
    case Pickled::Kind::Integer: return std::to_string(value.integer);
    case Pickled::Kind::Real: return fmt::format("{}", value.real);
    case Pickled::Kind::Text: return printable(value.text.substr(0, 4 * longest), longest);
    default: return "";
  }
}

// Visits each compound once. A second way to one repeats what was found there under new names, and a way back
// to one that is still being visited is not followed.
class ContentWalk {
 public:
  explicit ContentWalk(const SavedFile& file) : calls_(file) {}

  Contents run(const Pickled& root) {
    visit(root);
    if (calls_.faultCount() > 0) {
      contents_.fault = fmt::format("the data of {} of its tensors cannot be read; the first: {}",
                                    calls_.faultCount(), calls_.firstFault());
    }
    return std::move(contents_);
  }

 private:
  struct Found {
    size_t first = 0;
    size_t last = 0;
    size_t nameBytes = 0;  // Of the way to it, with which its tensors' names start.
  };

  // A key, or where that is not text or a number, a position.
  struct Part {
    Pickled key;
    size_t position = 0;
  };

  std::string currentName() {
    std::string name;
    for (const Part& part : way_) {
      const std::string text = part.key.text.empty() ? plainText(part.key) : std::string(part.key.text);
      const bool isNamed = !text.empty() || part.key.kind == Pickled::Kind::Text;
      name.append(name.empty() ? "" : ".").append(isNamed ? text : std::to_string(part.position));
      spend(text.size() + 1);
    }
    return name;
  }

  void spend(size_t nameBytes) {
    nameBytes_ += nameBytes;
    if (nameBytes_ > mostNameBytes)
      overLimit("the names of its tensors are past the limit of {} MiB", mostNameBytes >> 20);
  }

  void add(std::string name, Weight weight) {
    checkWeightCount(contents_.tensors.size() + 1);
    contents_.tensors.push_back({std::move(name), std::move(weight)});
  }

  void note(const std::string& text) {
    if (!text.empty())
      contents_.notes.emplace_back(way_.empty() ? "holds" : printable(currentName(), 200), text);
  }

  bool takesNotes() const {
    return objectsEntered_ == 0 && way_.size() <= 2 && contents_.notes.size() < mostNotes &&
           (way_.empty() || way_.back().key.kind == Pickled::Kind::Text);
  }

  void visit(const Pickled& value) {
    if (++steps_ > mostSteps) overLimit("the pickle is past the limit of {} values", mostSteps);
    if (!value.isCompound()) return takesNotes() ? note(plainText(value)) : void();
    if (value.kind == Pickled::Kind::Global) return;
    const size_t first = contents_.tensors.size();
    const auto [place, isNew] = visited_.try_emplace(value.compound);
    Found& found = place->second;
    if (!isNew) return repeat(found);
    const Deeper deeper(depth_);
    if (value.kind == Pickled::Kind::Persistent) {
      if (isStorageId(value.compound->arguments))
        add(currentName(), calls_.ofStorage(value.compound->arguments));
    } else {
      visitItems(value.compound->items);
      visitEntries(value.compound->entries, false);
    }
    if (value.kind == Pickled::Kind::Object)
      visitCall(value.compound->callee, value.compound->arguments, value.compound->state);
    if (contents_.tensors.size() > first) found = {first, contents_.tensors.size(), currentName().size()};
  }

  void repeat(const Found& found) {
    if (found.first == found.last) return;
    const std::string start = currentName();
    for (size_t i = found.first; i < found.last; ++i) {
      const SavedTensor& earlier = contents_.tensors[i];
      std::string_view rest = std::string_view(earlier.name).substr(found.nameBytes);
      if (found.nameBytes > 0 && !rest.empty()) rest.remove_prefix(1);
      std::string name = fmt::format("{}{}{}", start, start.empty() || rest.empty() ? "" : ".", rest);
      spend(name.size());
      add(std::move(name), earlier.weight);
    }
  }

  void visitBelow(const Part& part, const Pickled& value) {
    way_.push_back(part);
    visit(value);
    way_.pop_back();
  }

  void visitAs(std::string_view name, const Pickled& value) {
    visitBelow({{.kind = Pickled::Kind::Text, .integer = 0, .text = name}}, value);
  }

  void visitItems(const std::vector<Pickled>& items) {
    for (size_t i = 0; i < items.size(); ++i) visitBelow({{}, i}, items[i]);
  }

  void visitEntries(const std::vector<Pickled>& entries, bool areAttributes) {
    for (size_t i = 0; i < entries.size(); i += 2) {
      const std::string_view key = entries[i].text;
      // A module's state dict leaves these levels out.
      if (areAttributes && (key == "_modules" || key == "_parameters" || key == "_buffers")) {
        visit(entries[i + 1]);
      } else {
        visitBelow({entries[i], i / 2}, entries[i + 1]);
      }
      // An optimizer's state has parameters as its keys.
      way_.push_back({{}, i / 2});
      if (entries[i].isCompound()) visitAs("key", entries[i]);
      way_.pop_back();
    }
  }

  void visitCall(const Pickled& callee, const Pickled& arguments, const Pickled& state) {
    const Deeper deeper(depth_);
    const std::string_view name = callee.module().starts_with("torch.") ? callee.name() : "";
    if (std::optional<Weight> weight = calls_.ofCall(callee, arguments, state)) {
      add(currentName(), std::move(*weight));
      if (name == "_rebuild_qtensor") visitQuantization(arguments.at(4));
    } else if (name == "_rebuild_from_type_v2" || name == "_rebuild_from_type") {
      visitCall(arguments.at(0), arguments.at(2), {});
      visitState(arguments.at(3));
    } else if (name == "_rebuild_parameter_with_state") {
      visit(arguments.at(0));
      visitState(arguments.at(3));
    } else if (name == "_rebuild_parameter" || name == "_rebuild_xla_tensor" ||
               name.starts_with("_rebuild_device_tensor")) {
      visit(arguments.at(0));
    } else if (name == "_rebuild_sparse_tensor") {
      visitSparse(arguments.at(0), arguments.at(1));
    } else if (name == "_load_from_bytes") {
      unsupported("it holds a tensor that was pickled without torch.save");
    } else {
      visitObject(callee, arguments, state);
    }
  }

  void visitObject(const Pickled& callee, const Pickled& arguments, const Pickled& state) {
    const bool isContainer = callee.module() == "collections";
    if (takesNotes() && !isContainer && !callee.name().empty() && !callee.module().starts_with("numpy"))
      note(fmt::format("an object of {}.{}", printable(callee.module(), 100), printable(callee.name(), 100)));
    ++objectsEntered_;
    if (callee.name() == "OrderedDict" && !arguments.asSequence().empty()) {
      // Python 2 wrote it as a list of pairs.
      for (const Pickled& pair : arguments.at(0).asSequence()) visitBelow({pair.at(0)}, pair.at(1));
    } else {
      visit(arguments);
    }
    if (callee.kind == Pickled::Kind::Object) visit(callee);
    visitState(state);
    --objectsEntered_;
  }

  void visitState(const Pickled& state) {
    ++objectsEntered_;
    // A class with slots has two dicts of attributes.
    const bool hasSlots =
        state.kind == Pickled::Kind::Sequence && state.asSequence().size() == 2 &&
        state.at(1).kind == Pickled::Kind::Dict &&
        (state.at(0).kind == Pickled::Kind::Dict || state.at(0).kind == Pickled::Kind::None);
    for (const Pickled& part : hasSlots ? std::span(state.asSequence()) : std::span(&state, 1)) {
      part.kind == Pickled::Kind::Dict ? visitEntries(part.compound->entries, true) : visit(part);
    }
    --objectsEntered_;
  }

  // The scheme, then the scale and the zero point, as numbers or as tensors.
  void visitQuantization(const Pickled& settings) {
    if (settings.at(1).kind == Pickled::Kind::Real) {
      const std::string start = way_.empty() ? "" : currentName() + ".";
      add(start + "scale", Weight(Tensor::scalar(DType::Float64, settings.at(1).real)));
      add(start + "zero_point", Weight(Tensor::of<int64_t>({}, {settings.at(2).asInteger()})));
    } else {
      visitAs("scale", settings.at(1));
      visitAs("zero_point", settings.at(2));
    }
  }

  void visitSparse(const Pickled& layout, const Pickled& parts) {
    const bool isCompressed =
        layout.kind == Pickled::Kind::Object && layout.compound->arguments.at(0).text != "torch.sparse_coo";
    if (isCompressed) visitAs("compressed_indices", parts.at(0));
    visitAs("indices", parts.at(isCompressed ? 1 : 0));
    visitAs("values", parts.at(isCompressed ? 2 : 1));
  }

  struct Deeper {
    explicit Deeper(int& depth) : depth(depth) {
      if (++depth > deepest) overLimit("the pickle is nested past the limit of {} levels", deepest);
    }
    ~Deeper() { --depth; }
    int& depth;
  };

  TensorCalls calls_;
  Contents contents_;
  std::unordered_map<const Compound*, Found> visited_;
  std::vector<Part> way_;
  int depth_ = 0;
  int objectsEntered_ = 0;
  size_t steps_ = 0;
  size_t nameBytes_ = 0;
};

}  // namespace

Contents contentsOf(const SavedFile& file) { return ContentWalk(file).run(file.pickle.root); }

}  // namespace opscope::torch_save

namespace opscope {

std::vector<SavedTensor> readSavedTensors(const FilePart& archive) {
  std::vector<SavedTensor> tensors;
  walkMapping(*archive.file,
              [&] { tensors = contentsOf(torch_save::openSavedArchive(archive, Task::none())).tensors; });
  return tensors;
}

}  // namespace opscope
