# libFuzzer's programs, one for each *_fuzzer.cpp. Only the Fuzz build, by clang, can link them.
file(GLOB_RECURSE parser_sources CONFIGURE_DEPENDS src/table/delta/*.cpp src/catalog/catalog_log*.cpp
    src/external/avro*.cpp src/external/raw_values*.cpp src/external/binary_row*.cpp)
file(GLOB statement_sources CONFIGURE_DEPENDS src/sql/*.cpp src/refresh/definition*.cpp)
list(APPEND parser_sources ${statement_sources})

file(GLOB fuzzers CONFIGURE_DEPENDS tests/parsers/*_fuzzer.cpp)
file(GLOB fuzzer_support CONFIGURE_DEPENDS tests/parsers/*.cpp)
list(REMOVE_ITEM fuzzer_support ${fuzzers})

add_library(parsers STATIC EXCLUDE_FROM_ALL ${fuzzer_support})
target_include_directories(parsers PUBLIC src)
target_include_directories(parsers SYSTEM PUBLIC
    $<FILTER:$<TARGET_PROPERTY:upwell_engine,INCLUDE_DIRECTORIES>,EXCLUDE,^${CMAKE_SOURCE_DIR}/src$>)
target_compile_definitions(parsers PUBLIC $<TARGET_PROPERTY:upwell_engine,COMPILE_DEFINITIONS>)
get_target_property(engine_libraries upwell_engine LINK_LIBRARIES)
target_link_libraries(parsers PUBLIC ${engine_libraries})
target_precompile_headers(parsers PRIVATE $<TARGET_PROPERTY:upwell_engine,PRECOMPILE_HEADERS> <nlohmann/json.hpp>)

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
    # Only the parsers are compiled with coverage. The rest of the engine is the objects of the normal build.
    set(other_objects ${engine_sources})
    list(REMOVE_ITEM other_objects ${parser_sources})
    list(TRANSFORM other_objects REPLACE "^${CMAKE_SOURCE_DIR}/(.+)"
        "${CMAKE_SOURCE_DIR}/build/CMakeFiles/upwell_engine.dir/\\1.o")
    target_sources(parsers PRIVATE ${parser_sources} ${other_objects})
endif()

add_custom_target(parser_fuzzers)
foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM fuzzer)
    add_executable(${fuzzer} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${fuzzer} PRIVATE parsers)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
    target_precompile_headers(${fuzzer} REUSE_FROM parsers)
    add_dependencies(parser_fuzzers ${fuzzer})
endforeach()
