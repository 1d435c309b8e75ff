# The concurrent tests alone, for the Thread build. In any other, they are part of unit_tests.
file(GLOB concurrency_sources CONFIGURE_DEPENDS tests/unit/concurrency*.cpp)
add_executable(concurrency_tests EXCLUDE_FROM_ALL ${concurrency_sources} tests/sanitizers/duckdb_ordering.cpp)
target_link_libraries(concurrency_tests PRIVATE upwell_engine GTest::gtest_main ${CMAKE_DL_LIBS})
target_precompile_headers(concurrency_tests REUSE_FROM upwell_engine)

if(CMAKE_BUILD_TYPE STREQUAL "Thread")
    target_sources(upwell PRIVATE tests/sanitizers/duckdb_ordering.cpp)
    target_link_libraries(upwell PRIVATE ${CMAKE_DL_LIBS})
endif()
