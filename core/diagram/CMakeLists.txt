opscope_library(diagram HOT FOLDERS groups layout PUBLIC opscope_model)
