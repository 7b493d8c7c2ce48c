find_package(benchmark REQUIRED)
add_executable(statistics_bench statistics_bench.cpp)
target_link_libraries(statistics_bench PRIVATE opscope_warnings opscope_engine benchmark::benchmark_main)

if(OPSCOPE_WINDOW)
  add_executable(canvas_bench canvas_bench.cpp)
  target_link_libraries(canvas_bench PRIVATE opscope_warnings opscope_gui)
endif()
