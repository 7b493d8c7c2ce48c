find_package(benchmark REQUIRED)
add_custom_target(benchmarks)
add_compile_options(-O2)

add_executable(statistics_bench EXCLUDE_FROM_ALL statistics_bench.cpp)
target_link_libraries(statistics_bench PRIVATE opscope_warnings opscope_engine benchmark::benchmark_main)
add_dependencies(benchmarks statistics_bench)

add_executable(requests_bench EXCLUDE_FROM_ALL requests_bench.cpp)
target_link_libraries(requests_bench PRIVATE opscope_warnings opscope_runner)
add_dependencies(benchmarks requests_bench)

if(OPSCOPE_WINDOW)
  foreach(name canvas_bench stepping_bench)
    add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
    target_link_libraries(${name} PRIVATE opscope_warnings opscope_window)
    add_dependencies(benchmarks ${name})
  endforeach()
endif()
