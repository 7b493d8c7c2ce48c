# The sample's two faulty copies: one gives NaN, and one is a bad conversion.
set(sample ${CMAKE_SOURCE_DIR}/resources/sample.pbtxt)
set(samples ${CMAKE_BINARY_DIR}/share/opscope/samples)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sample})
file(READ ${sample} sound)

string(REPLACE [["contrast/Relu" op: "Relu"]] [["contrast/Relu" op: "Sqrt"]] with_nan "${sound}")
string(REPLACE contrast/Relu contrast/Sqrt with_nan "${with_nan}")
file(WRITE ${samples}/sample-with-nan.pbtxt "${with_nan}")

set(blur [["contrast/blur/filters"] ]])
string(STRIP "${blur}" blur)
string(REPLACE "${blur}" "${blur} attr { key: \"dilations\" value { list { i: [1, 2, 2, 1] } } }" converted "${sound}")
file(WRITE ${samples}/sample-converted.pbtxt "${converted}")

install(DIRECTORY ${samples} DESTINATION share/opscope)
