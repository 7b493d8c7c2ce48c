#pragma once

#include "formats/keras/release.h"
#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/node_view.h"

namespace opscope::keras {

// A node in Keras's terms: inputs by name, and a policy that says in which type the layer computes.
class LayerCall {
 public:
  LayerCall(Builder& b, const NodeView& node) : b(b), node(node) {}

  Release release() const { return releaseOf(node.model()); }
  DType computeType(const std::string& policy = "dtype") const;

  // As they are. One that is left out is a false Value.
  Values all(std::string_view name) const;
  Value optional(std::string_view name) const;

  // As Keras hands a tensor to a layer: a float has the computing type.
  Value autocast(Value x) const;
  Values inputs() const;
  Value input() const;
  Value realInput() const { return b.cast(input(), computeType()); }  // Integers too.

  // In the computing type.
  Value weight(const std::string& name) const;
  Value optionalWeight(const std::string& name) const;

  // Whether the file gives Python's None for an option that has another default, or no value for one without.
  bool isNone(const std::string& option) const;
  // One number for each axis, from a list or a single number.
  Ints perAxis(const std::string& option, size_t axes) const;
  ChannelOrder channelOrder() const;
  // The n of a class such as "MaxPoolingnD". Throws unless x has that many axes besides batch and channels.
  size_t spatialAxes(Value x) const;

  Builder& b;
  const NodeView& node;
};

}  // namespace opscope::keras
