opscope_library(tensor PUBLIC opscope_base)
# These walk whole tensors, so they are optimised in every preset.
set_source_files_properties(convert.cpp quantization.cpp PROPERTIES COMPILE_OPTIONS -O3)
