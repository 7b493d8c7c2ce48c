#include "runner/sizing/input_sizes.h"

#include <algorithm>

#include "runner/inputs.h"
#include "runner/sizing/default_sizes.h"
#include "runner/sizing/ranges.h"
#include "runner/sizing/size_solver.h"

namespace opscope {
namespace {

// Where the defaults do not fit, these are tried for every image or sequence at once.
constexpr std::array otherImageSides = {256, 224, 128, 64,  32,  28,  96,  192,
                                        299, 320, 384, 416, 512, 640, 1024};
constexpr std::array otherLengths = {16, 32, 64, 128, 256, 512, 1024, 4096, 16000, 4, 3, 2, 1, 6, 10};
constexpr int64_t mostNodesTried = 400'000;
constexpr double mostElementsTried = 1 << 24;

DimSizes usualSizes(const Model& model, const RunOptions& options, const InputTypes& inputs) {
  DimSizes usual;
  for (const auto& [name, range] : model.dimensionRanges) {
    if (range.usual) usual[name] = *range.usual;
  }
  for (const auto& [value, type] : inputs) {
    const Weight* sample = sampleOf(model, options, value);
    if (sample == nullptr || !type.shape || sample->shape().size() != type.shape->size()) continue;
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dim dim = (*type.shape)[axis];
      const auto size = isLinearInOneName(dim) ? sizeThatGives(dim, sample->shape()[axis]) : std::nullopt;
      if (size) usual.emplace(dim.names()[0], *size);
    }
  }
  return usual;
}

int64_t countRefusals(const Inference& inference) {
  int64_t count = std::ssize(inference.refusals);
  for (const auto& [call, inner] : inference.calls) count += countRefusals(inner);
  return count;
}

int64_t countUnknownShapes(const Inference& inference) {
  int64_t count = std::ranges::count_if(inference.types, [](const TensorType& type) { return !type.shape; });
  for (const auto& [call, inner] : inference.calls) count += countUnknownShapes(inner);
  return count;
}

bool hasEmptyWindows(const Program& program) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& instruction) {
    return holds<prim::Conv, prim::Pool>(instruction.primitive) &&
           program.type(instruction.results[0]).elementCount().is(0);
  });
}

class SizeSearch {
 public:
  SizeSearch(const Model& model, const RunOptions& options, DimSizes usual, const Task& task)
      : model_(model),
        options_(options),
        task_(task),
        inputs_(inputTypes(model.graphs[options.root])),
        usual_(std::move(usual)),
        conditions_(model, options),
        relations_(model, options, Relations::Extent::All, usual_, task),
        uses_(usesOfDimensions(relations_)),
        refusalsAtAnySize_(countRefusals(relations_.trace().inference())) {}

  InputSizes best() {
    InputSizes best = sizesFor(0, 0);
    if (std::ranges::all_of(best.chosen, [&](const std::string& name) { return usual_.contains(name); }))
      return best;
    std::optional<int64_t> leastHarm = harmOf(best.sizes);
    std::set<DimSizes> tried = {best.sizes};
    const auto consider = [&](InputSizes other) {
      if (!leastHarm || !tried.insert(other.sizes).second || !isModest(other.sizes)) return;
      const std::optional<int64_t> harm = harmOf(other.sizes);
      if (harm >= leastHarm) return;
      leastHarm = harm;
      best = std::move(other);
    };
    int64_t nodes = 0;
    for (const Graph& graph : model_.graphs) nodes += std::ssize(graph.nodes);
    for (size_t i = 0; i < otherLengths.size() && leastHarm && std::ssize(tried) * nodes < mostNodesTried;
         ++i) {
      consider(sizesFor(otherImageSides[i], 0));
      consider(sizesFor(0, otherLengths[i]));
      consider(sizesFor(otherImageSides[i], otherImageSides[i]));
    }
    // A recurrent state has its batch on a later axis, where it passes for a sequence.
    for (const std::string& name : std::vector(best.chosen)) {
      if (leastHarm && std::ssize(tried) * nodes < mostNodesTried) consider(withOne(best, name));
    }
    consider(allOnes());
    return best;
  }

 private:
  SizeSolver makeSolver() const {
    std::vector<Demand> demands;
    for (const auto& [name, value] : relations_.solutions()) demands.push_back({Dim::named(name), value});
    demands.insert(demands.end(), relations_.unsolved().begin(), relations_.unsolved().end());
    // Where a fed axis is a sum, only that sum is known.
    for (const auto& [value, type] : inputs_) {
      const auto feed = options_.feeds.find({{.root = options_.root}, value});
      if (feed == options_.feeds.end() || !type.shape || feed->second.rank() != std::ssize(*type.shape))
        continue;
      for (int axis = 0; axis < feed->second.rank(); ++axis) {
        if ((*type.shape)[axis].names().size() > 1)
          demands.push_back({(*type.shape)[axis], feed->second.shape()[axis]});
      }
    }
    std::map<std::string, DimensionRange> ranges = model_.dimensionRanges;
    for (auto& [name, range] : ranges) {
      if (useOf(name).kind != DimensionUse::Kind::Cache) range.least = std::max<int64_t>(range.least, 1);
    }
    for (const auto& [name, use] : uses_) {
      if (use.kind == DimensionUse::Kind::Cache) ranges.try_emplace(name);
    }
    return {std::move(demands), std::move(ranges), conditions_};
  }

  DimensionUse useOf(const std::string& name) const {
    return uses_.contains(name) ? uses_.at(name) : DimensionUse();
  }

  // 0 stands for the default.
  InputSizes sizesFor(int64_t imageSide, int64_t length) const {
    SizeSolver solver = makeSolver();
    solver.impose(options_.dims);
    std::vector<std::string> names = dimensionNames(model_.graphs[options_.root]);
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
      return std::pair(relations_.solutions().contains(name), useOf(name).kind);
    });
    InputSizes result;
    for (const std::string& name : names) {
      if (solver.sizes().contains(name)) continue;
      const DimensionUse use = useOf(name);
      const int64_t other = use.kind == DimensionUse::Kind::Image      ? imageSide
                            : use.kind == DimensionUse::Kind::Sequence ? length
                                                                       : 0;
      const int64_t size = ceilDiv(other > 0 ? other : use.size, use.factor).value();
      solver.choose(name, usual_.contains(name) ? usual_.at(name) : size);
      result.chosen.push_back(name);
    }
    result.sizes = solver.sizes();
    return result;
  }

  InputSizes withOne(const InputSizes& start, const std::string& name) const {
    SizeSolver solver = makeSolver();
    solver.impose(options_.dims);
    solver.choose(name, 1);
    for (const std::string& other : start.chosen) solver.choose(other, start.sizes.at(other));
    for (const auto& [other, size] : start.sizes) solver.choose(other, size);
    return {solver.sizes(), start.chosen};
  }

  // For graphs whose demands mislead: 1 broadcasts to anything.
  InputSizes allOnes() const {
    SizeSolver solver({}, model_.dimensionRanges, conditions_);
    solver.impose(options_.dims);
    InputSizes result;
    for (const std::string& name : dimensionNames(model_.graphs[options_.root])) {
      if (!options_.dims.contains(name)) result.chosen.push_back(name);
      solver.choose(name, 1);
    }
    result.sizes = solver.sizes();
    return result;
  }

  bool isModest(const DimSizes& sizes) const {
    return std::ranges::all_of(inputs_, [&](const auto& input) {
      double open = 1;
      for (const Dim dim : input.second.shape.value_or(Dims()))
        open *= dim.isInteger() ? 1 : static_cast<double>(dim.with(sizes).nominal());
      return open <= mostElementsTried;
    });
  }

  // How much of the graph is lost at these sizes; nothing if they fit.
  std::optional<int64_t> harmOf(const DimSizes& sizes) const {
    ShapeTrace trace(model_, options_, inputTypes(model_.graphs[options_.root], sizes), task_);
    const Inference inference = trace.inference();
    if (hasEmptyWindows(trace.program())) return INT64_MAX;
    if (countRefusals(inference) <= refusalsAtAnySize_) return std::nullopt;
    return countUnknownShapes(inference);
  }

  const Model& model_;
  const RunOptions& options_;
  const Task& task_;
  InputTypes inputs_;
  DimSizes usual_;
  SizeConditions conditions_;
  Relations relations_;
  std::map<std::string, DimensionUse> uses_;
  int64_t refusalsAtAnySize_;
};

}  // namespace

const Weight* sampleOf(const Model& model, const RunOptions& options, ValueId input) {
  if (const std::optional<Weight>& own = model.graphs[options.root].values[input].sample) return &*own;
  const auto offered = options.samples.find(input);
  return offered == options.samples.end() ? nullptr : &offered->second;
}

InputSizes chooseSizes(const Model& model, const RunOptions& options, const Task& task) {
  const Graph& graph = model.graphs.at(options.root);
  const std::vector<std::string> names = dimensionNames(graph);
  const auto isGiven = [&](const std::string& name) { return options.dims.contains(name); };
  if (std::ranges::all_of(names, isGiven)) return {options.dims, {}};
  DimSizes usual = usualSizes(model, options, inputTypes(graph));
  const auto isUsual = [&](const std::string& name) {
    return usual.contains(name) && (!isGiven(name) || options.dims.at(name) == usual.at(name));
  };
  const auto fitsUsual = [&](const auto& input) {
    const auto feed = options.feeds.find({{.root = options.root}, input.first});
    return feed == options.feeds.end() || !input.second.shape ||
           input.second.shape == feed->second.type().shape;
  };
  if (std::ranges::all_of(names, isUsual) && std::ranges::all_of(inputTypes(graph, usual), fitsUsual)) {
    InputSizes result{std::move(usual), names};
    std::erase_if(result.chosen, isGiven);
    return result;
  }
  InputSizes result = SizeSearch(model, options, std::move(usual), task).best();
  withContext(
      "no sizes of the open dimensions were found that suit those given; set them with --dim NAME=SIZE",
      [&] { checkSizes(model, options, result.sizes); });
  return result;
}

}  // namespace opscope
