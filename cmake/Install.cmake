# What `make install` puts in place. All of it works wherever the prefix is moved to.
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/memtrace)

if(MEMTRACE_BUILD_TOOL)
  set_target_properties(memtrace PROPERTIES EXPORT_NAME tool)
  install(TARGETS memtrace EXPORT memtrace)
endif()
install(TARGETS memtrace_preload DESTINATION ${CMAKE_INSTALL_LIBDIR}/memtrace)
install(TARGETS memtrace_shared memtrace_static EXPORT memtrace)
install(DIRECTORY include/memtrace TYPE INCLUDE)

install(EXPORT memtrace NAMESPACE memtrace:: FILE memtrace-targets.cmake DESTINATION ${package_directory})
install(FILES cmake/memtrace-config.cmake cmake/memtrace-test.cmake cmake/memtrace-test.sh
  DESTINATION ${package_directory})
# Every release keeps what the earlier ones offered.
write_basic_package_version_file(memtrace-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/memtrace-config-version.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
configure_file(cmake/memtrace.pc.in memtrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/memtrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
