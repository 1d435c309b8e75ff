cmake_minimum_required(VERSION 3.25)
project(upwell VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The build types of `./dev sanitize`. Inline functions are hidden, or libduckdb would call our instrumented copies.
set(sanitized "-Og -g1 -DNDEBUG -fno-omit-frame-pointer -fvisibility-inlines-hidden")
set(CMAKE_CXX_FLAGS_ADDRESS
    "${sanitized} -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_FLAGS_THREAD "${sanitized} -fsanitize=thread")
# That of `./dev fuzz-parsers`. The flag for precompiled headers lets ccache keep them.
set(CMAKE_CXX_FLAGS_FUZZ "${CMAKE_CXX_FLAGS_ADDRESS} -fsanitize=fuzzer-no-link -Xclang -fno-pch-timestamp")
# Programs get -fPIC too, so that they can share the engine's precompiled header.
add_compile_options(-fPIC -Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)

set(DUCKDB_SOURCE_DIR "" CACHE PATH "DuckDB's source tree, of the version of libduckdb, for its headers")
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/multiprecision/cpp_int.hpp REQUIRED)
find_library(S3_LIBRARY aws-cpp-sdk-s3 REQUIRED)
find_library(AWS_LIBRARY aws-cpp-sdk-core REQUIRED)
find_library(AWS_RUNTIME_LIBRARY aws-crt-cpp REQUIRED)
find_library(CURL_LIBRARY curl REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)
find_library(KAFKA_LIBRARY rdkafka REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(roaring REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind REQUIRED HINTS ${Python_SITEARCH}/nanobind/cmake)

# The layers, lowest first. Each includes only those before it.
set(UPWELL_LAYERS base table cache external catalog plan incremental exec stream refresh upkeep sql server)
set(engine_layers ${UPWELL_LAYERS})
list(REMOVE_ITEM engine_layers server)
list(TRANSFORM engine_layers REPLACE "(.+)" "src/\\1/*.cpp" OUTPUT_VARIABLE engine_patterns)
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${engine_patterns})

add_library(upwell_engine SHARED ${engine_sources})
set_target_properties(upwell_engine PROPERTIES DEFINE_SYMBOL "")
target_include_directories(upwell_engine PUBLIC src)
target_include_directories(upwell_engine SYSTEM PUBLIC ${DUCKDB_SOURCE_DIR}/src/include ${BOOST_INCLUDE_DIR})
# First, because the environment has another Thrift.
target_include_directories(upwell_engine SYSTEM BEFORE PRIVATE ${DUCKDB_SOURCE_DIR}/extension/parquet/include
    ${DUCKDB_SOURCE_DIR}/third_party/parquet ${DUCKDB_SOURCE_DIR}/third_party/thrift
    ${DUCKDB_SOURCE_DIR}/third_party/fastpforlib)
set_source_files_properties(src/stream/files/json_reader.cpp PROPERTIES
    COMPILE_OPTIONS "-isystem${DUCKDB_SOURCE_DIR}/third_party/yyjson/include")
target_compile_definitions(upwell_engine PUBLIC UPWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(upwell_engine PUBLIC
    ${DUCKDB_LIBRARY} fmt::fmt roaring::roaring nlohmann_json::nlohmann_json Threads::Threads ${XXHASH_LIBRARY} ZLIB::ZLIB
    ${S3_LIBRARY} ${AWS_LIBRARY} ${AWS_RUNTIME_LIBRARY} ${CURL_LIBRARY} ${SNAPPY_LIBRARY} ${ZSTD_LIBRARY}
    ${ICONV_LIBRARY} ${KAFKA_LIBRARY})
target_precompile_headers(upwell_engine PRIVATE
    <duckdb.hpp> <duckdb/main/client_context.hpp> <duckdb/planner/expression/list.hpp>
    <duckdb/common/types/column/column_data_collection.hpp> <duckdb/execution/expression_executor.hpp>
    <fmt/format.h> <roaring/roaring.hh> <filesystem> <optional> <ranges> <span> <variant>)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp src/server/*.cpp)
add_executable(upwell ${cli_sources})
target_link_libraries(upwell PRIVATE upwell_engine CLI11::CLI11 OpenSSL::SSL ${EDIT_LIBRARY})

# The console's page is part of the program.
file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/web web/*.html web/*.css web/*.js web/*.svg)
foreach(name IN LISTS web_files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${name})
    file(READ web/${name} content)
    string(APPEND web_entries "{\"${name}\", R\"web_file(${content})web_file\"},\n")
endforeach()
configure_file(src/server/console/web_files.cpp.in web_files.cpp @ONLY)
target_sources(upwell PRIVATE ${CMAKE_BINARY_DIR}/web_files.cpp)

file(GLOB python_sources CONFIGURE_DEPENDS src/python/*.cpp)
nanobind_add_module(_upwell NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN upwell ${python_sources})
set_target_properties(_upwell PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/python)
target_link_libraries(_upwell PRIVATE upwell_engine)

file(GLOB unit_test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
if(unit_test_sources)
    add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_test_sources})
    target_link_libraries(unit_tests PRIVATE upwell_engine GTest::gtest_main)
    target_precompile_headers(unit_tests REUSE_FROM upwell_engine)
endif()

file(GLOB test_programs CONFIGURE_DEPENDS tests/*/targets.cmake)
foreach(program IN LISTS test_programs)
    include(${program})
endforeach()
