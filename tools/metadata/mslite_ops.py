"""Categories, argument names and summaries of MindSpore Lite's ops, which its schemas do not give."""

# A line is "names | inputs > outputs | summary", under its category. A trailing * marks a list of tensors and
# a trailing ? an optional one. Without outputs there is one, named output.
TABLE = """
[Layer]
Conv2DFusion Conv2D | input weights bias? | Two-dimensional convolution of NHWC data.
DepthwiseConv2D | input weights bias? | Convolves each channel with a kernel of its own.
Conv2dTransposeFusion DeConv2D | input weights bias? | Transposed convolution of NHWC data.
DeDepthwiseConv2D | input weights bias? | Transposed convolution of each channel on its own.
AdderFusion Adder | input weights bias? | A convolution that sums absolute differences instead of products.
FullConnection | input weights bias? | Multiplies rows of the input by the transposed weights.
MatMulFusion MatMul | a b bias? | Matrix product; leading axes broadcast.
BiasAdd | input bias | Adds a vector along the last axis.
ScaleFusion Scale | input scale offset? | Multiplies and shifts, along the axes from `axis` on.
LSTM Lstm | input weights recurrent_weights bias hidden cell projection? > output hidden cell | An LSTM layer.
GRU Gru | input weights recurrent_weights bias hidden length? > output hidden | Gated recurrent unit.
Affine | input weights bias? | Splices neighbouring frames, then applies a matrix product.
[Attention]
Attention | inputs* | Fused multi-head attention.
[Activation]
Activation | input | Applies the chosen activation function to each element.
Clip | input min? max? | Limits each element to a range.
Elu | input | Keeps positive values, and bends negative ones exponentially.
GeLU | input | Weights each value by the normal distribution's cumulative function.
GLU | input | Multiplies one half of an axis by the sigmoid of the other half.
LeakyRelu LeakyReLU | input | Multiplies negative values by a fixed slope.
PReLUFusion PReLU | input slope | Multiplies negative values by a learned slope along the last axis.
Softmax SoftMax | input | Exponentials that sum to 1 along an axis.
LogSoftmax | input | The logarithm of the softmax along an axis.
[Pool]
AvgPoolFusion | input | The mean of each window of NHWC data.
MaxPoolFusion | input | The maximum of each window of NHWC data.
Pooling | input | The maximum or the mean of each window of NHWC data.
ROIPooling | input regions | Max-pools each region to a fixed size.
[Normalization]
BatchNorm | input mean variance | Normalizes the last axis by stored statistics.
FusedBatchNorm | input scale offset mean variance | Normalizes by stored statistics, then scales and shifts.
InstanceNorm | input scale offset | Normalizes each channel of each image on its own.
GroupNormFusion | input scale offset | Normalizes groups of channels of each image.
LayerNormFusion LayerNorm | input scale? offset? | Normalizes over the trailing axes.
L2NormalizeFusion L2Norm | input | Divides by the Euclidean length along some axes.
LpNormalization | input | Divides by the 1-norm or the 2-norm along an axis.
LRN Lrn LocalResponseNormalization | input | Divides by a power of the energy of neighbouring channels.
BatchNormFold MulFold AddFold | inputs* | A step of folding batch norm into weights while training.
[Dropout]
Dropout | input > output mask? | Zeroes random elements in training; passes its input on in inference.
[Shape]
Reshape | input shape? | Gives the elements another shape; 0 copies a size and -1 is inferred.
Flatten | input | Merges the axes into two.
ExpandDims | input axis? | Inserts one axis of size 1.
Unsqueeze | input | Inserts axes of size 1.
Squeeze | input axes? | Removes axes of size 1.
Shape | input | The sizes of the axes, as a vector.
Rank | input | The number of axes.
Size | input | The number of elements.
BroadcastTo Broadcast | input shape? | Repeats along axes of size 1 to reach a shape.
TileFusion Tile | input repeats? | Repeats the whole tensor along its axes.
[Transform]
Transpose Permute | input permutation? | Reorders the axes.
Nchw2Nhwc | input | Moves the channel axis from second to last.
Nhwc2Nchw | input | Moves the channel axis from last to second.
FormatTranspose ToFormat | input | Changes the memory layout.
Gather | input indices axis? | Picks slices along an axis.
GatherD | input axis indices | Picks single elements along an axis.
GatherNd | input indices | Picks slices by lists of coordinates.
EmbeddingLookupFusion EmbeddingLookup | tables* indices | Picks rows of a table.
EmbeddingLookupSparse | inputs* | Picks rows of a table and combines them.
HashtableLookup | queries keys values > output hits | Picks the rows whose keys match.
ScatterNd ScatterND | indices updates shape | Places slices in a tensor of zeros.
ScatterNdUpdate | input indices updates | Replaces slices at lists of coordinates.
TensorScatterAdd | input indices updates | Adds to slices at lists of coordinates.
ScatterElements Scatter | input indices updates | Replaces single elements along an axis.
SparseToDense | indices shape values default | Places values in a tensor that is filled with a default.
SpaceToDepth | input | Moves blocks of pixels into the channels.
DepthToSpace | input | Moves channels out into blocks of pixels.
SpaceToBatch SpaceToBatchND | input block? paddings? | Pads, and moves blocks of pixels into the batch.
BatchToSpace BatchToSpaceND | input block? crops? | Moves the batch out into blocks of pixels, and crops.
ReverseV2 Reverse | input axes? | Reverses the order along some axes.
ReverseSequence | input lengths | Reverses the start of each sequence.
[Data]
Resize Upsample | input size? | Resamples the height and width of NHWC data.
CropAndResize | input boxes images size | Cuts out boxes and resamples each to one size.
Crop | input reference | Cuts the input to the sizes of another tensor.
[Tensor]
Concat | inputs* | Joins tensors along an axis.
Stack | inputs* | Joins tensors along a new axis.
Split | input sizes? > outputs* | Cuts a tensor into parts along an axis.
SplitWithOverlap | input > outputs* | Cuts a tensor into parts that overlap.
Unstack | input > outputs* | Takes a tensor apart along an axis, which is dropped.
SliceFusion Slice | input begin? size? | Cuts out a block by its start and size.
StridedSlice | input begin? end? strides? | Cuts out a block by start, end and step, with masks.
PadFusion Pad | input paddings? value? | Adds margins that are constant or mirrored.
Splice | input | Joins each frame with its neighbours.
Triu | input diagonal? | Zeroes what is below a diagonal of each matrix.
Tril | input diagonal? | Zeroes what is above a diagonal of each matrix.
MatrixDiag | input | Makes matrices with the input on their diagonal.
TensorListFromTensor | input element_shape > list | Makes a list of the slices along the first axis.
TensorListReserve | element_shape count > list | Makes a list of unset tensors.
TensorListGetItem | list index element_shape | Reads one tensor of a list.
TensorListSetItem | list index item > list | Replaces one tensor of a list.
TensorListStack | list element_shape | Joins the tensors of a list along a new first axis.
TensorArray | size > handle flow? | Makes an array of tensors.
TensorArrayRead | handle index flow | Reads one tensor of an array.
TensorArrayWrite | handle index value flow > flow | Writes one tensor of an array.
[Constant]
Constant | | A stored tensor.
ConstantOfShape | shape | A tensor of one value, which is an attribute.
Fill | value shape? | A tensor of one value, which is an input.
FillV2 | shape value | A tensor of one value, with the shape as the first input.
ZerosLike | input | Zeros of the input's shape and type.
OnesLike | input | Ones of the input's shape and type.
Range | start? limit? step? | Numbers from a start up to a limit.
RaggedRange | starts limits steps > splits values | Several ranges, joined.
LinSpace | start stop count | Evenly spaced numbers, both ends included.
RandomStandardNormal | shape | Normally distributed random numbers.
RandomNormal | input | Normally distributed random numbers in the input's shape.
UniformReal | shape | Random numbers between 0 and 1.
PriorBox | features image | The anchor boxes of an SSD detector.
[Quantization]
QuantDTypeCast | input | Converts between real numbers and quantized integers.
DynamicQuant | input | Quantizes to int8 with a range taken from the data.
OnnxInt8Quantize | input | Converts real numbers to int8.
OnnxInt8Dequantize | input | Converts int8 to real numbers.
FakeQuantWithMinMaxVars FakeQuantWithMinMax | input min max | Rounds to the levels of a range, in float.
FakeQuantWithMinMaxVarsPerChannel FakeQuantWithMinMaxPerChannel | input min max | Rounds by channel.
[Control]
PartialFusion Partial | arguments* > closure | Binds arguments to a subgraph.
Call | closure arguments* > outputs* | Runs the subgraph that a closure stands for.
Switch | condition if_true if_false > closure | Chooses one of two closures.
SwitchLayer | index closures* > closure | Chooses one of several closures.
Merge | inputs* > outputs* | Passes on whichever half of its inputs has arrived.
While Loop | inputs* > outputs* | Runs a body subgraph while a condition holds.
If | inputs* > outputs* | Runs one of two subgraphs.
Assert | condition data* | Stops the run if the condition is false.
Depend ControlDepend | input others* | Passes its first input on once the others are ready.
Identity NetOutput Return | input | Passes its input on.
MakeTuple make_tuple | inputs* | Bundles tensors.
TupleGetItem | tuple index | Takes one tensor from a bundle.
[]
Abs | input | The absolute value.
Neg | input | The negative.
Ceil | input | Rounds up.
Floor | input | Rounds down.
Round | input | Rounds to the nearest integer.
Sqrt | input | The square root.
Rsqrt | input | One over the square root.
Square | input | The square.
Reciprocal | input | One over the input.
ExpFusion Exp | input | base ^ (scale * x + shift); a base of -1 stands for e.
PowFusion Power | input exponent? | (scale * x + shift) ^ exponent.
Log | input | The natural logarithm.
Log1p | input | The natural logarithm of 1 + x.
Sin | input | The sine.
Cos | input | The cosine.
Tan | input | The tangent.
Asin | input | The inverse sine.
Atan | input | The inverse tangent.
Erf | input | The error function.
IsFinite | input | Whether each element is neither infinite nor NaN.
Cast | input type? | Converts to another element type.
AddFusion Add | a b | The sum.
SubFusion Sub | a b | The difference.
MulFusion Mul | a b | The product.
DivFusion Div RealDiv | a b | The quotient.
FloorDiv | a b | The quotient, rounded down.
FloorMod | a b | The remainder, with the divisor's sign.
Mod | a b | The remainder, with the dividend's sign.
Maximum | a b | The larger of each pair.
Minimum Min | a b | The smaller of each pair.
SquaredDifference | a b | The square of the difference.
AddN | inputs* | The sum of all inputs.
Eltwise | inputs* | The product, sum or maximum of the inputs.
Equal | a b | Whether a equals b.
NotEqual | a b | Whether a differs from b.
Less | a b | Whether a is below b.
LessEqual | a b | Whether a is at most b.
Greater | a b | Whether a is above b.
GreaterEqual | a b | Whether a is at least b.
LogicalAnd | a b | Whether both are true.
LogicalOr | a b | Whether either is true.
LogicalXor | a b | Whether just one is true.
LogicalNot | input | Whether the input is false.
Select | condition if_true if_false | Chooses between two tensors.
Where | condition if_true? if_false? | Chooses between two tensors, or lists where a condition is true.
NonZero | input | The coordinates of the elements that are not zero.
ReduceFusion Reduce TfReduce | input axes? | Combines the elements along some axes.
Mean | input | The mean along some axes.
All | input axes? | Whether all elements along some axes are true.
CumSum | input axis | Running sums along an axis.
ArgMaxFusion ArgMax | input > output values? | The positions, or the values, of the largest elements.
ArgMinFusion ArgMin | input > output values? | The positions, or the values, of the smallest elements.
TopKFusion TopK | input count? > values indices | The largest elements along an axis.
OneHot | indices depth on off? | A vector for each index, with one element set.
Unique | input > values indices | The distinct values, in order of appearance.
InvertPermutation | input | The permutation that undoes the given one.
UnsortedSegmentSum | input ids count? | Sums the slices that share an id.
SparseSegmentSum | input indices ids | Picks rows and sums those that share an id.
SparseFillEmptyRows | indices values shape default > outputs* | Fills empty rows of a sparse tensor.
SparseReshape | indices shape new_shape > indices shape | Gives a sparse tensor another shape.
NonMaxSuppression | boxes scores count? overlap? threshold? | Keeps the best boxes that do not overlap.
DetectionPostProcess | codes scores anchors > boxes classes scores count | Decodes and filters an SSD's boxes.
Proposal | inputs* | Proposes regions for a two-stage detector.
AudioSpectrogram | input | The short-time spectrum of a sound.
Mfcc | spectrogram rate | Mel-frequency cepstral coefficients.
Rfft | input | The Fourier transform of real numbers.
FftReal | input | The real parts of complex numbers.
FftImag | input | The imaginary parts of complex numbers.
LshProjection | seeds input weights? | Locality-sensitive hashes.
SkipGram | text | The skip-grams of a text.
CustomNormalize | text | Normalizes a text for reply prediction.
CustomExtractFeatures | text > labels weights | Hashes n-grams for reply prediction.
CustomPredict | inputs* > labels weights | Ranks replies.
Custom | inputs* > outputs* | One of the runtime's extra ops, or what a vendor's library runs.
BlackBox GenOP | inputs* > outputs* | An op or a compiled model that a vendor's library runs.
AllGather | input | Joins a tensor from all devices.
ReduceScatter | input | Combines a tensor from all devices and hands each a part.
SoftmaxCrossEntropyWithLogits SoftmaxCrossEntropy | logits labels > loss gradient | Softmax cross entropy.
SparseSoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropy | logits labels | Cross entropy by class.
SigmoidCrossEntropyWithLogits | logits labels | Cross entropy of a sigmoid.
BinaryCrossEntropy | probabilities labels weights? | Cross entropy of probabilities.
SmoothL1Loss | predictions targets | A loss that is quadratic near zero and linear beyond.
NLLLoss | logarithms labels weights > loss total_weight | The negative log likelihood.
Adam AdamWeightDecay | inputs* | Updates a weight in place by the Adam rule.
ApplyMomentum SGD Sgd | inputs* | Updates a weight in place by gradient descent with momentum.
Assign | variable value | Overwrites a stored tensor.
AssignAdd | variable value | Adds to a stored tensor in place.
"""


class Ops(dict[str, tuple[str, str, str, str]]):
    """Name to category, inputs, outputs and summary."""

    def __missing__(self, name: str) -> tuple[str, str, str, str]:
        forward, mark, _ = name.replace("Backprop", "Grad").partition("Grad")
        if not mark:
            raise KeyError(name)
        return "", "inputs*", "outputs*", f"A gradient of {forward}, for training."


def read_table() -> Ops:
    ops, category = Ops(), ""
    for line in TABLE.strip().splitlines():
        if line.startswith("["):
            category = line.strip("[]")
            continue
        names, arguments, summary = (part.strip() for part in line.split("|"))
        inputs, _, outputs = arguments.partition(">")
        ops |= dict.fromkeys(names.split(), (category, inputs, outputs or "output", summary))
    return ops


OPS = read_table()
