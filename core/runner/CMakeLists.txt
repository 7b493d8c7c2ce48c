opscope_library(runner HOT FOLDERS interpreter PUBLIC opscope_formats)
