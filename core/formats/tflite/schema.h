#pragma once

// The field ids of the tables that make up a model. Those of the operators' options are in the metadata.
namespace opscope::tflite {

struct ModelField {
  enum {
    Version = 0,
    OperatorCodes = 1,
    Subgraphs = 2,
    Description = 3,
    Buffers = 4,
    MetadataBuffers = 5,
    Metadata = 6,
    Signatures = 7,
    ExternalFiles = 8,
    ExternalBuffers = 9,
  };
};

struct OperatorCodeField {
  enum { OldCode, CustomName, Version, Code };
};

struct SubgraphField {
  enum { Tensors, Inputs, Outputs, Operators, Name, DebugMetadata };
};

struct OperatorField {
  enum {
    CodeIndex = 0,
    Inputs = 1,
    Outputs = 2,
    OptionsType = 3,
    Options = 4,
    CustomOptions = 5,
    CustomOptionsFormat = 6,
    MutatedInputs = 7,
    Intermediates = 8,
    CustomOptionsOffset = 9,
    CustomOptionsSize = 10,
    Options2Type = 11,
    Options2 = 12,
    DebugMetadata = 13,
  };
};

struct TensorField {
  enum {
    Shape,
    Type,
    Buffer,
    Name,
    Quantization,
    IsVariable,
    Sparsity,
    ShapeSignature,
    HasRank,
    Variants,
    ExternalBuffer
  };
};

struct VariantField {
  enum { Shape, Type, HasRank };
};

struct QuantizationField {
  enum { Min, Max, Scales, ZeroPoints, DetailsType, Details, Axis };
};

struct BlockwiseField {
  enum { Scales, ZeroPoints, BlockSize };
};

struct SparsityField {
  enum { TraversalOrder, BlockMap, Levels };
};

struct SparseLevelField {
  enum { Format, DenseSize, SegmentsType, Segments, IndicesType, Indices };
};

// A table that only wraps a vector: the segments or indices of a sparse level, or custom quantization.
struct WrapperField {
  enum { Values };
};

struct BufferField {
  enum { Data, Offset, Size };
};

struct ExternalBufferField {
  enum { Id, File, Offset, Length, Packing };
};

// A signature's ports and the model's metadata both pair a name with an index.
struct NamedIndexField {
  enum { Name, Index };
};

struct SignatureField {
  enum { Inputs = 0, Outputs = 1, Key = 2, Subgraph = 4 };
};

}  // namespace opscope::tflite
