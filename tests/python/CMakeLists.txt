# The system's Python, for which ./dev installs numpy and pytest. Tests that need a framework are listed as skipped.
set(OPSCOPE_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the module's tests")
set(environment "OPSCOPE_PROGRAM=$<TARGET_FILE:opscope>;XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config")
set(pytest ${OPSCOPE_TEST_PYTHON} -B -m pytest -q)
add_test(NAME python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} --ignore-glob=*/test_real_*.py)
set_tests_properties(python PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
foreach(name torch keras onnxruntime litert mindspore tokenizers)
  add_test(NAME python_${name} COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_real_${name}.py)
  # pytest ends with 5 when it has skipped the whole file.
  set_tests_properties(python_${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}" SKIP_RETURN_CODE 5)
endforeach()
