opscope_test(tflite opscope_runner)

# Integer results must not depend on the instructions that oneDNN picks.
add_test(NAME tflite_avx2 COMMAND tflite_test --gtest_brief=1 --gtest_filter=TfliteRecorded.*)
set_tests_properties(tflite_avx2 PROPERTIES TIMEOUT 900 ENVIRONMENT DNNL_MAX_CPU_ISA=AVX2)
