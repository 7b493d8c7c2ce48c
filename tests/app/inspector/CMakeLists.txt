if(OPSCOPE_WINDOW)
  find_package(Qt6 REQUIRED COMPONENTS Test Widgets)
  opscope_test(inspector opscope_window opscope_cuda_test_support Qt6::Test)
endif()
