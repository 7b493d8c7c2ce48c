find_program(PYTHON3 python3 REQUIRED)
add_test(NAME ops_page COMMAND ${PYTHON3} -B ${CMAKE_SOURCE_DIR}/tools/ops_table.py --check $<TARGET_FILE:opscope>)
