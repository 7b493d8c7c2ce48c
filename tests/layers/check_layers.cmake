# Which folder of core/ and app/ may include which. Static libraries with one include root link whatever they include,
# so the build does not tell. Run as: cmake -DROOT=CHECKOUT -P check_layers.cmake
cmake_minimum_required(VERSION 3.25)

set(uses_base "")
set(uses_tensor base)
set(uses_model base tensor)
set(uses_engine base tensor)
set(uses_diagram base tensor model)
set(uses_formats/protobuf base)
set(uses_formats/flatbuffer base tensor model)
set(uses_formats/lowering base tensor model engine)
set(uses_formats base tensor model formats/lowering)
set(uses_any_format ${uses_formats} engine formats formats/flatbuffer formats/protobuf formats/torch_save
  formats/weight_files formats/revision)
set(uses_formats/tflite ${uses_any_format} formats/tensorflow) # For its Select TF ops.
set(uses_formats/mindir ${uses_any_format} formats/mslite formats/pt2) # For the ops that they share.
set(uses_runner ${uses_formats} engine formats)
set(uses_analysis ${uses_runner} runner diagram formats/revision)
set(uses_layout "")
set(uses_hdf5 "")
set(uses_inputs base tensor model runner images formats formats/onnx) # ONNX's tensor files serve any model.
set(uses_images base tensor inputs Qt)
set(uses_paint base diagram Qt)
set(uses_window base tensor model engine formats runner diagram analysis inputs paint Qt)
set(uses_cli base tensor model engine formats runner diagram analysis inputs paint window)
set(uses_main base cli images paint window Qt)

# For a path below core/ or app/: its first folder, or its first two in formats/.
function(layer_of path result)
  if(path MATCHES "^(formats/[^/]+|[^/]+)/")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  else()
    set(${result} main PARENT_SCOPE)
  endif()
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/core/* ${ROOT}/app/*)
list(FILTER files INCLUDE REGEX "\\.(h|cpp|cu|cuh)$")
if(NOT files)
  message(FATAL_ERROR "there are no sources in '${ROOT}'")
endif()
list(REMOVE_ITEM files core/formats/formats.cpp) # The list of formats.

foreach(file ${files})
  string(REGEX MATCH "/(.*)" unused ${file})
  layer_of(${CMAKE_MATCH_1} layer)
  if(layer MATCHES "^formats/" AND NOT DEFINED uses_${layer})
    set(uses_${layer} ${uses_any_format})
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include +(\"[^\"]*/|<Q)")
  foreach(line ${lines})
    set(used Qt)
    if(line MATCHES "\"([^\"]+)\"")
      layer_of(${CMAKE_MATCH_1} used)
    endif()
    if(NOT used STREQUAL layer AND NOT used IN_LIST uses_${layer})
      message(SEND_ERROR "${layer} may not include ${used}\n  ${file}: ${line}")
    endif()
  endforeach()
endforeach()
