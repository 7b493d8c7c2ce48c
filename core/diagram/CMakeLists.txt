opscope_library(diagram FOLDERS groups layout overlays PUBLIC opscope_model)
