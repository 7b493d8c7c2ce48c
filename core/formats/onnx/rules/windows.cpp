#include <algorithm>

#include "formats/lowering/layers/windows.h"
#include "formats/onnx/rules/rules.h"

// The geometry that convolutions and pools share.
namespace opscope::onnx {

Ints perAxis(const NodeView& node, std::string_view attribute, int axes, int64_t byDefault) {
  Ints values = node.ints(attribute, {});
  if (values.empty()) values.assign(axes, byDefault);
  if (std::ssize(values) != axes)
    malformed("{} has {} entries for {} spatial axes", attribute, values.size(), axes);
  return values;
}

WindowSpec windowOf(const NodeView& node, int spatialAxes) {
  if (spatialAxes < 1) malformed("the input has no spatial axis");
  WindowSpec window{.strides = perAxis(node, "strides", spatialAxes, 1),
                    .dilations = perAxis(node, "dilations", spatialAxes, 1),
                    .before = Ints(spatialAxes, 0),
                    .after = Ints(spatialAxes, 0),
                    .ceilMode = node.flag("ceil_mode", false)};
  const auto isOutOfRange = [](int64_t step) { return step < 1 || step > INT32_MAX; };
  if (std::ranges::any_of(window.strides, isOutOfRange) ||
      std::ranges::any_of(window.dilations, isOutOfRange)) {
    malformed("the strides {} or the dilations {} are out of range", toString(window.strides),
              toString(window.dilations));
  }
  const std::string automatic = node.text("auto_pad", "");
  if (!automatic.empty() && automatic != "NOTSET") {
    using enum Padding;
    window.padding = choice<Padding>(
        node, "auto_pad", {{"VALID", Explicit}, {"SAME_UPPER", SameUpper}, {"SAME_LOWER", SameLower}});
    node.ignore({"pads"});
    return window;
  }
  const Ints pads = node.ints("pads", {});
  if (pads.empty()) return window;
  if (std::ranges::any_of(pads, [](int64_t amount) { return amount < 0; }) && node.op() != "ConvTranspose")
    malformed("the pads {} are negative", toString(pads));
  // The first exporters wrote one amount for both ends.
  if (std::ssize(pads) != 2 * spatialAxes && (std::ssize(pads) != spatialAxes || node.version() > 1)) {
    malformed("pads has {} entries for {} spatial axes", pads.size(), spatialAxes);
  }
  window.before.assign(pads.begin(), pads.begin() + spatialAxes);
  window.after.assign(pads.end() - spatialAxes, pads.end());
  return window;
}

bool hasKnownPixels(Value x) {
  return std::all_of(x.shape().begin() + 1, x.shape().end() - 1, [](Dim dim) { return dim.isInteger(); });
}

void spellOutSamePadding(const NodeView& node, Value x, WindowSpec& window) {
  if (window.padding == Padding::Explicit) return;
  for (size_t i = 0; i < window.strides.size(); ++i) {
    const Dim size = x.shape()[i + 1];
    const int64_t total =
        windowOverhang(window, i, window.size[i], ceilDiv(size, window.strides[i]), size).value();
    // ONNX Runtime's convolutions round a negative amount up, and its pools do not.
    const int64_t shared = total < 0 && !node.op().ends_with("Pool") ? total + 1 : total;
    window.before[i] = (window.padding == Padding::SameUpper ? shared : shared + 1) / 2;
    window.after[i] = total - window.before[i];
    if (window.before[i] < 0)
      node.note(
          "its stride makes the SAME padding negative; as in ONNX Runtime, that skips the first pixels");
  }
  window.padding = Padding::Explicit;
}

Value withoutNegativePadding(Value x, WindowSpec& window) {
  for (int64_t i = 0; i < std::ssize(window.before); ++i) {
    if (window.before[i] < 0) x = x.builder().slice(x, i + 1, {-window.before[i]});
    window.before[i] = std::max<int64_t>(window.before[i], 0);
    window.after[i] = std::max<int64_t>(window.after[i], 0);
  }
  return x;
}

}  // namespace opscope::onnx
