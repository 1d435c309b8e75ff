file(GLOB fault_test_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_executable(fault_tests EXCLUDE_FROM_ALL ${fault_test_sources})
target_link_libraries(fault_tests PRIVATE upwell_engine GTest::gtest ${CMAKE_DL_LIBS})
target_precompile_headers(fault_tests REUSE_FROM upwell_engine)
# So that every library finds this program's file calls before libc's.
target_link_options(fault_tests PRIVATE -rdynamic)
