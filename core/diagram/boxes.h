#pragma once

#include "diagram/diagram.h"

// What boxes and edges say.
namespace opscope::diagram {

inline constexpr Font labelFont = {10};
inline constexpr Font frameFont = {11, true};
inline constexpr Font noteFont = {10, true};
inline constexpr double boxPadding = 7;  // Left and right of a row's text.

// The baseline that centres a line of text in a strip.
double baselineIn(double top, double height, Font font);

// "1×224×224×3" for float32, else with the type: "int64[1×128]". Empty if nothing is known.
std::string typeLabel(const TensorType& type);

// A group's title, with its count if it is a repeat.
std::string headingOf(const Group& group);

// Fills in boxes, all but their places.
class BoxWriter {
 public:
  BoxWriter(const GroupTree& tree, const Inference* inference, const Options& options);

  Box boxOfItem(ItemId item) const;
  Box boxOfGroup(GroupId id) const;
  TensorType typeOf(ScopeId scope, ValueId value) const;

 private:
  class Rows;

  void addNodeRows(Rows& rows, ItemId item) const;
  void addWeights(Rows& rows, ItemId item) const;
  void addParts(Rows& rows, GroupId id) const;
  void addModuleParts(Rows& rows, const Group& module) const;
  std::string valueLabel(ScopeId scope, ValueId input) const;
  std::string opsLabel(const std::vector<ItemId>& items, double width) const;
  std::string sizeLabel(const Group& group, const std::vector<ItemId>& items) const;

  const GroupTree& tree_;
  const Options& options_;
  std::vector<const Inference*> inferences_;  // By scope; null where there is none.
  std::map<ItemId, std::string> refusals_;
};

}  // namespace opscope::diagram
