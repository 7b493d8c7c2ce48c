opscope_library(lowering FOLDERS arrays control layers media quantized PUBLIC opscope_model opscope_engine)
