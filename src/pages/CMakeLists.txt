# The bundles of web/, built into the executable.
set(web ${PROJECT_SOURCE_DIR}/web)
set(bundles ${CMAKE_CURRENT_BINARY_DIR}/bundles.c)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
# scripts/build-wasm makes it, once for all builds. Without it, there is no viewer.
file(GLOB engine CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/wasm/engine.wasm)
add_custom_command(OUTPUT ${bundles}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-web build
  COMMAND node ${web}/tools/bundle.js ${bundles} ${engine}
  DEPENDS ${web_sources} ${engine} ${web}/tools/bundle.js ${web}/package-lock.json
  COMMENT "Bundling the web pages" VERBATIM)
add_library(memtrace_pages STATIC pages.c ${bundles})
target_link_libraries(memtrace_pages PUBLIC memtrace_tool_options memtrace_base PkgConfig::ZLIB)

# Deferred, since ctest sees only the tests of the top directory once that has enabled testing.
if(MEMTRACE_BUILD_TESTS)
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL include web/tests/Tests.cmake)
endif()
