opscope_test(tensor opscope_tensor)
