#pragma once

#include <cstdint>

// The field numbers of what a MetaGraph says around its graph.
namespace opscope::tensorflow {

enum MetaGraphField : uint32_t {
  Info = 1,
  GraphDef = 2,
  Saver = 3,
  Collections = 4,
  Signatures = 5,
  ObjectGraph = 7
};
enum InfoField : uint32_t { Tags = 4, TensorFlowVersion = 5 };
enum SaverField : uint32_t { SaveTensor = 2, RestoreOp = 3 };
enum CollectionField : uint32_t { NodeList = 1, BytesList = 2 };
enum SignatureField : uint32_t { Inputs = 1, Outputs = 2 };
enum TensorInfoField : uint32_t { Name = 1, PortType = 2, Sizes = 3, Sparse = 4, Composite = 5 };

}  // namespace opscope::tensorflow
