if(OPSCOPE_WINDOW)
  find_package(Qt6 REQUIRED COMPONENTS Test Widgets)
  opscope_test(inspector opscope_inspector Qt6::Test)
endif()
