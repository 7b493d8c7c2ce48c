opscope_test(tflite opscope_runner)
