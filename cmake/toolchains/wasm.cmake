# WebAssembly, with clang, lld and Debian's wasi-libc.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET wasm32-wasi)
# Debian's clang would look among the system's own headers too.
set(CMAKE_C_FLAGS_INIT
  "-nostdlibinc -isystem /usr/include/wasm32-wasi -mbulk-memory -msimd128 -mnontrapping-fptoint -msign-ext")
