opscope_library(runner PUBLIC opscope_formats)
