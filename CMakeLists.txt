cmake_minimum_required(VERSION 3.25)
project(upwell VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)

set(DUCKDB_SOURCE_DIR "" CACHE PATH "DuckDB's source tree, of the version of libduckdb, for its headers")
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/multiprecision/cpp_int.hpp REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(roaring REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

# The layers of the engine, lowest first. Each includes only those before it.
set(UPWELL_LAYERS base table catalog cache plan incremental exec refresh sql)
list(TRANSFORM UPWELL_LAYERS REPLACE "(.+)" "src/\\1/*.cpp" OUTPUT_VARIABLE engine_patterns)
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${engine_patterns})

add_library(upwell_engine SHARED ${engine_sources})
target_include_directories(upwell_engine PUBLIC src)
target_include_directories(upwell_engine SYSTEM PUBLIC ${DUCKDB_SOURCE_DIR}/src/include ${BOOST_INCLUDE_DIR})
target_compile_definitions(upwell_engine PUBLIC UPWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(upwell_engine
    PUBLIC ${DUCKDB_LIBRARY} fmt::fmt roaring::roaring nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE ${XXHASH_LIBRARY} ZLIB::ZLIB)
target_precompile_headers(upwell_engine PRIVATE
    <duckdb.hpp> <duckdb/main/client_context.hpp> <duckdb/planner/expression/list.hpp>
    <duckdb/common/types/column/column_data_collection.hpp> <duckdb/execution/expression_executor.hpp>
    <fmt/format.h> <roaring/roaring.hh> <filesystem> <optional> <ranges> <span> <variant>)
