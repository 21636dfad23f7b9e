# Gives the program a digest of all that it links, by which it knows a wide program of its own build.
# The build runs this file again as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  foreach(part ${PARTS})
    file(SHA1 "${part}" digest)
    string(SHA1 STAMP "${STAMP}${digest}")
  endforeach()
  file(WRITE "${OUTPUT}" "#include \"cli/levels.hpp\"\n"
    "const std::string_view learnsweep::cli::kBuildStamp = \"learnsweep build ${STAMP}\";\n")
  return()
endif()

get_property(stamped_parts GLOBAL PROPERTY wide_objects)
foreach(layer ${learnsweep_layers})
  list(APPEND stamped_parts $<TARGET_FILE:learnsweep_${layer}>)
endforeach()
set(stamp_source ${PROJECT_BINARY_DIR}/generated/build_stamp.cpp)
add_custom_command(OUTPUT ${stamp_source}
  COMMAND ${CMAKE_COMMAND} "-DPARTS=${stamped_parts}" -DOUTPUT=${stamp_source}
    -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${stamped_parts}
  COMMENT "Stamping the build"
  VERBATIM)
target_sources(learnsweep PRIVATE ${stamp_source})
