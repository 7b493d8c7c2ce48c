opscope_subfolders()
