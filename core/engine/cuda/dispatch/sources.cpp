#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {

void runWide(const prim::Range&, const Wide& call) {
  withWrappingType(call.result.dtype(), [&]<class T>(T) {
    call.queue.launch(FillRange<T>{addressOf<T>(call.operands[0]), addressOf<T>(call.operands[1]),
                                   addressOf<T>(call.result), call.result.size()});
  });
}

void runWide(const prim::Random& random, const Wide& call) {
  const int mantissaBits = call.stored == DType::Float16 ? 10 : call.stored == DType::BFloat16 ? 7 : 23;
  // UInt32 is computed in 64 bits, but takes one word of the stream.
  const bool oneWord = call.stored == DType::UInt32;
  const Tensor drawn = oneWord ? call.queue.allocate(DType::Int32, call.result.shape()) : call.result;
  withWrappingType(drawn.dtype(), [&]<class T>(T) {
    call.queue.launch(FillRandom<T>{{random.key, random.counter[0], random.counter[1]},
                                    random.distribution,
                                    mantissaBits,
                                    addressOf<T>(drawn),
                                    drawn.size()});
  });
  if (oneWord) castInto(call.queue, drawn, call.result);
}

}  // namespace opscope::cuda
