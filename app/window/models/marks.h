#pragma once

#include <map>

#include "window/models/scene.h"
#include "window/models/workbench.h"

namespace opscope::gui {

// From healthy to worst.
enum class Health : uint8_t { Fine, Dead, Exploding, NotFinite };

// What runs have found out, tensor by tensor.
class Marks {
 public:
  struct Mark {
    TensorMark summary;
    Health health = Health::Fine;
  };

  void add(const Document& document, const std::vector<TensorMark>& marks, bool fromGeneratedInputs);
  bool fromGeneratedInputs() const { return fromGeneratedInputs_; }
  const std::map<TensorRef, Mark>& all() const { return marks_; }
  const Mark* find(const TensorRef& tensor) const;
  // By box; null where nothing is known. A closed group shows the worst in it, or else its last result.
  std::vector<const Mark*> byBox(const Scene& scene) const;

 private:
  std::map<TensorRef, Mark> marks_;
  bool fromGeneratedInputs_ = false;
};

std::string describe(const Marks::Mark& mark);  // "-1.5 to 3, mean 0.2, 12 NaN"

}  // namespace opscope::gui
