opscope_library(diagram HOT FOLDERS groups layout overlays PUBLIC opscope_model)
