opscope_library(runner FOLDERS interpreter PUBLIC opscope_formats)
