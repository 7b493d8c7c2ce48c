#include "formats/lowering/media/audio.h"
#include "formats/tensorflow/rules/operands.h"

// Complex numbers, Fourier transforms and audio.
namespace opscope::tensorflow {
namespace {

Value conjugate(Value x) {
  if (!isComplex(x.dtype())) return x;
  const ComplexParts parts = partsOf(x);
  return complexOf(parts.real, -parts.imaginary);
}

// How many of the last axes the op transforms: its name ends in "2D", "3D" or neither.
int transformedAxes(const NodeView& node) {
  if (node.op().ends_with("3D")) return 3;
  return node.op().ends_with("2D") ? 2 : 1;
}

Value lowerFft(Builder& /*b*/, const NodeView& node) {
  Value x = node.input(0);
  for (int axis = -transformedAxes(node); axis < 0; ++axis)
    x = fourierTransform(x, axis, node.op().starts_with("I"));
  return x;
}

Dims transformLengths(Builder& b, const NodeView& node) {
  Dims lengths = b.dims(node.input(1));
  if (static_cast<int>(lengths.size()) != transformedAxes(node))
    malformed("fft_length has {} entries", lengths.size());
  return lengths;
}

Value lowerRealFft(Builder& b, const NodeView& node) {
  const Dims lengths = transformLengths(b, node);
  Value x = b.narrow(fourierTransform(b.narrow(node.input(0), -1, 0, lengths.back()), -1, false), -1, 0,
                     lengths.back() / 2 + 1);
  for (int axis = -transformedAxes(node); axis < -1; ++axis) {
    x = fourierTransform(b.narrow(x, axis, 0, lengths[lengths.size() + axis]), axis, false);
  }
  return x;
}

Value lowerInverseRealFft(Builder& b, const NodeView& node) {
  const Dims lengths = transformLengths(b, node);
  const int64_t length = lengths.back().value();
  Value half = b.narrow(node.input(0), -1, 0, length / 2 + 1);
  for (int axis = -transformedAxes(node); axis < -1; ++axis) {
    half = fourierTransform(b.narrow(half, axis, 0, lengths[lengths.size() + axis]), axis, true);
  }
  // The spectrum of real numbers mirrors itself.
  const Value mirrored = conjugate(b.slice(half, -1, {(length - 1) / 2, 0, -1}));
  return partsOf(fourierTransform(b.concat({half, mirrored}, -1), -1, true)).real;
}

Value lowerMfcc(Builder& /*b*/, const NodeView& node) {
  return mfcc(node.input(0), node.input(1),
              {node.number("lower_frequency_limit"), node.number("upper_frequency_limit"),
               node.integer("filterbank_channel_count"), node.integer("dct_coefficient_count")});
}

// The file's bytes are a string, which no device can read: they are decoded here.
Values lowerDecodeWav(Builder& b, const NodeView& node) {
  const auto wanted = [&](const char* name) {
    return node.integer(name) < 0 ? Dim::unknown() : Dim(node.integer(name));
  };
  Dim samples = wanted("desired_samples");
  Dim channels = wanted("desired_channels");
  if (!b.running())
    return {b.unknown({DType::Float32, Dims{samples, channels}}), b.unknown({DType::Int32, Dims{}})};
  const Tensor file = b.evaluate(node.input(0));
  if (file.dtype() != DType::String || file.size() != 1)
    malformed("the input must be one string, not {}", file.type().toString());
  const Recording recording = decodeWav(file.strings().front());
  const Value audio = b.constant(recording.samples);
  if (samples.isUnknown()) samples = audio.dim(0);
  if (channels.isUnknown()) channels = audio.dim(1);
  // Missing channels repeat the last one, and missing samples are silent.
  const Value wide = b.pad(audio, {0, 0}, {0, channels - audio.dim(1)}, PadMode::Edge);
  return {b.pad(wide, {0, 0}, {samples - audio.dim(0), 0}), b.fromDim(recording.sampleRate, DType::Int32)};
}

}  // namespace

void addSignalRules(RuleTable& rules) {
  rules.add("Complex",
            [](Builder&, const NodeView& node) { return complexOf(node.input(0), node.input(1)); });
  rules.add("Real", [](Builder&, const NodeView& node) { return partsOf(node.input(0)).real; });
  rules.add("Imag", [](Builder&, const NodeView& node) { return partsOf(node.input(0)).imaginary; });
  rules.add("Conj", [](Builder&, const NodeView& node) { return conjugate(node.input(0)); });
  rules.add("ConjugateTranspose", [](Builder& b, const NodeView& node) {
    return b.transpose(conjugate(node.input(0)), b.ints(node.input(1)));
  });
  rules.add("ComplexAbs", [](Builder&, const NodeView& node) { return magnitude(node.input(0)); });
  rules.add("Angle", [](Builder& b, const NodeView& node) {
    const ComplexParts parts = partsOf(node.input(0));
    return b.binary(BinaryKind::Atan2, parts.imaginary, parts.real);
  });
  rules.add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"}, lowerFft);
  rules.add({"RFFT", "RFFT2D", "RFFT3D"}, lowerRealFft);
  rules.add({"IRFFT", "IRFFT2D", "IRFFT3D"}, lowerInverseRealFft);
  rules.add("AudioSpectrogram", [](Builder&, const NodeView& node) {
    return audioSpectrogram(node.input(0), node.integer("window_size"), node.integer("stride"),
                            node.flag("magnitude_squared"));
  });
  rules.add("Mfcc", lowerMfcc);
  rules.add("DecodeWav", lowerDecodeWav);
}

}  // namespace opscope::tensorflow
