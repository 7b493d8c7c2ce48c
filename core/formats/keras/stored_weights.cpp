#include "formats/keras/stored_weights.h"

#include <set>

#include "base/text.h"

namespace opscope::keras {
namespace {

void take(LayerWeight& weight, const Hdf5Object& dataset) {
  weight.data = dataset.data;
  weight.absence = dataset.fault;
}

// Keras 2 wrote backslashes on Windows, kept the underscore of a private attribute, and for a time had
// another name for the list of layers. Gives "/layers/dense/vars/0".
std::string usualPath(const std::string& path) {
  std::string usual = "/";
  for (const char letter : path) {
    if (letter != '_' || usual.back() != '/') usual += letter == '\\' ? '/' : letter;
    constexpr std::string_view oldName = "/layer_checkpoint_dependencies";
    if (usual.ends_with(oldName)) usual.replace(usual.size() - oldName.size(), oldName.size(), "/layers");
  }
  return usual;
}

void withdrawWeights(Layer& layer, const std::string& reason) {
  for (LayerWeight& weight : layer.weights) take(weight, {.fault = reason});
  for (Layer& inner : layer.inner) withdrawWeights(inner, reason);
}

void copyWeights(Layer& layer, const Layer& same) {
  if (layer.className != same.className || layer.inner.size() != same.inner.size()) return;
  layer.group = same.group;
  layer.weights = same.weights;
  for (size_t i = 0; i < layer.inner.size(); ++i) copyWeights(layer.inner[i], same.inner[i]);
}

class ArchivedWeights {
 public:
  ArchivedWeights(const Hdf5Objects& objects, const Release& release) : release_(release) {
    for (const auto& [path, object] : objects) objects_.emplace(usualPath(path), &object);
  }

  // `group` ends in a slash.
  void fill(Layer& layer, const std::string& group) {
    if (const auto own = objects_.find(group + "vars"); own != objects_.end() && layer.inner.empty()) {
      const std::string owner = own->second->text("name");
      if (!owner.empty() && owner != layer.name)
        return withdrawWeights(layer, "its place in the file is that of " + inQuotes(owner));
    }
    layer.group = group;
    GroupNames names;
    std::set<std::string> uncertainClasses;
    for (Layer& inner : layer.inner) {
      if (inner.domain == operationDomain) continue;
      // A layer that two models share is stored where it first occurs. Keras 3 still counts it elsewhere.
      const Layer* firstUse = firstUseOf(inner);
      if (firstUse != nullptr) copyWeights(inner, *firstUse);
      if (firstUse != nullptr && release_[0] < 3) continue;
      const std::string place =
          group + (layer.isModel() ? "layers/" + names.next(inner.className) : "layer") + "/";
      if (hasGroup(place)) {
        fill(inner, place);
      } else if (release_[0] < 3) {
        uncertainClasses.insert(inner.className);
      }
    }
    for (Layer& inner : layer.inner) {
      if (uncertainClasses.contains(inner.className))
        withdrawWeights(inner, "the file has fewer layers of its class than the model");
    }
    if (!layer.isKnown || layer.inner.empty()) takeOwn(layer, group);
    if (const Json& id = field(*layer.entry, "shared_object_id"); id.is_number())
      firstUses_.emplace(id, &layer);
  }

 private:
  void takeOwn(Layer& layer, const std::string& group) const {
    const size_t expected = layer.weights.size();
    for (auto at = objects_.lower_bound(group); at != objects_.end() && at->first.starts_with(group); ++at) {
      const std::string path = at->first.substr(group.size());
      if (!at->second->isDataset() || path.starts_with("optimizer/") || path.starts_with("metrics/") ||
          (layer.isModel() && path.starts_with("layers/")))
        continue;
      size_t position = 0;
      while (position < expected && layer.weights[position].path != path) ++position;
      take(position < expected ? layer.weights[position] : layer.weights.emplace_back(LayerWeight{path}),
           *at->second);
    }
  }

  bool hasGroup(const std::string& group) const {
    const auto first = objects_.lower_bound(group);
    return first != objects_.end() && first->first.starts_with(group);
  }

  const Layer* firstUseOf(const Layer& layer) const {
    const auto found = firstUses_.find(field(*layer.entry, "shared_object_id"));
    return found != firstUses_.end() ? found->second : nullptr;
  }

  Release release_;
  std::map<std::string, const Hdf5Object*> objects_;
  std::map<Json, const Layer*> firstUses_;
};

// A list that is too long for one attribute goes on in NAME0, NAME1 and so on.
std::vector<std::string> namesListed(const Hdf5Object& group, const std::string& attribute) {
  if (group.texts.contains(attribute)) return group.texts.at(attribute);
  std::vector<std::string> names;
  for (int piece = 0; group.texts.contains(attribute + std::to_string(piece)); ++piece) {
    const std::vector<std::string>& more = group.texts.at(attribute + std::to_string(piece));
    names.insert(names.end(), more.begin(), more.end());
  }
  return names;
}

struct ListedWeight {
  LayerWeight* weight;
  bool isTrainable;
};

// Trainable weights come first. Keras 2 sorts so at each level of nesting, and Keras 3 only at the outermost.
std::vector<ListedWeight> inListedOrder(Layer& layer, const Release& release, bool isOutermost) {
  std::vector<ListedWeight> listed;
  for (LayerWeight& weight : layer.weights)
    listed.push_back({&weight, weight.isTrainable && layer.isTrainable()});
  for (Layer& inner : layer.inner) {
    const std::vector<ListedWeight> more = inListedOrder(inner, release, false);
    listed.insert(listed.end(), more.begin(), more.end());
  }
  if (release[0] < 3 || (isOutermost && layer.isTrainable()))
    std::stable_partition(listed.begin(), listed.end(),
                          [](const ListedWeight& one) { return one.isTrainable; });
  for (ListedWeight& one : listed)
    one.isTrainable = one.isTrainable && (release[0] >= 3 || layer.isTrainable());
  return listed;
}

// Whether "dense/kernel:0" may be the weight "query/kernel". The position decides; this only guards it.
bool namesAgree(std::string_view stored, std::string_view expected) {
  const std::string_view last = expected.substr(expected.rfind('/') + 1);
  const std::string_view storedLast = stored.substr(stored.rfind('/') + 1);
  return storedLast.find(last) != std::string_view::npos || storedLast.starts_with("variable") ||
         storedLast.starts_with("Variable");
}

void fillFromList(Layer& layer, const Hdf5Objects& objects, const std::string& group,
                  const Release& release) {
  const auto found = objects.find(group);
  if (found == objects.end()) return;
  const std::vector<std::string> names = namesListed(found->second, "weight_names");
  const std::vector<ListedWeight> listed = inListedOrder(layer, release, true);
  const auto takeNamed = [&](LayerWeight& weight, const std::string& name) {
    const auto dataset = objects.find(fmt::format("{}/{}", group, name));
    if (dataset != objects.end() && dataset->second.isDataset()) take(weight, dataset->second);
  };
  bool fits = names.size() == listed.size();
  for (size_t i = 0; fits && i < names.size(); ++i) fits = namesAgree(names[i], listed[i].weight->name);
  if (fits) {
    for (size_t i = 0; i < names.size(); ++i) takeNamed(*listed[i].weight, names[i]);
    return;
  }
  for (const ListedWeight& one : listed) {
    one.weight->absence =
        fmt::format("the {} weights that the file lists for {} are not the {} that opscope expects",
                    names.size(), inQuotes(layer.name), listed.size());
  }
  if (!layer.inner.empty()) return;
  for (const std::string& name : names) takeNamed(layer.weights.emplace_back(LayerWeight{name}), name);
}

}  // namespace

void takeArchivedWeights(Layer& model, const Hdf5Objects& objects, const Release& release) {
  ArchivedWeights(objects, release).fill(model, "/");
}

void takeListedWeights(Layer& model, const Hdf5Objects& objects, const Release& release) {
  for (Layer& layer : model.inner) fillFromList(layer, objects, "model_weights/" + layer.name, release);
}

}  // namespace opscope::keras
