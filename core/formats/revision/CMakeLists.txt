opscope_library(revision PUBLIC opscope_model)
