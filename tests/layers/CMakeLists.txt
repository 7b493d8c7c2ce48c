set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.cmake)
add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_SOURCE_DIR} ${check})

# The check itself, on a tree with one wrong include.
set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted)
file(CONFIGURE OUTPUT ${planted}/core/diagram/box.cpp CONTENT "#include \"formats/onnx/fields.h\"\n")
add_test(NAME layers_planted COMMAND ${CMAKE_COMMAND} -DROOT=${planted} ${check})
set_tests_properties(layers_planted PROPERTIES PASS_REGULAR_EXPRESSION "diagram may not include formats/onnx")
