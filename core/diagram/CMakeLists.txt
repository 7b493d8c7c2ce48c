opscope_library(diagram FOLDERS groups layout PUBLIC opscope_model)
