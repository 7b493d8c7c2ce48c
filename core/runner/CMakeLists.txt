opscope_library(runner HOT FOLDERS generating interpreter sizing PUBLIC opscope_formats)
