# xsimd comes from the system if that has a recent one, and otherwise from the headers that pythran ships.
find_package(xsimd 14 CONFIG QUIET)
if(xsimd_FOUND)
  get_target_property(FINITESUM_XSIMD_DIR xsimd INTERFACE_INCLUDE_DIRECTORIES)
elseif(NOT FINITESUM_XSIMD_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0], end='')"
    OUTPUT_VARIABLE FINITESUM_XSIMD_DIR ERROR_QUIET)
  if(NOT EXISTS "${FINITESUM_XSIMD_DIR}/xsimd/xsimd.hpp")
    message(FATAL_ERROR "Install xsimd 14, or run: pip install 'pythran>=0.19,<0.20'")
  endif()
endif()

function(add_kernel_target name)
  add_library(finitesum_${name} OBJECT kernels/target/target.cpp)
  target_include_directories(finitesum_${name} PRIVATE .)
  target_include_directories(finitesum_${name} SYSTEM PRIVATE ${FINITESUM_XSIMD_DIR})
  target_compile_definitions(finitesum_${name} PRIVATE FINITESUM_TARGET=${name})
  # Optimised in every build type, so that library helpers are inlined and leave no shared symbol.
  target_compile_options(finitesum_${name} PRIVATE -O2 -ftree-vectorize ${ARGN})
  target_sources(finitesum_core PRIVATE $<TARGET_OBJECTS:finitesum_${name}>)
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS kernels/*.cpp objectives/*.cpp sampling/*.cpp scaling/*.cpp solvers/*.cpp
     solvers/*/*.cpp support/*.cpp tables/*.cpp)
add_library(finitesum_core STATIC ${core_sources})
add_library(finitesum::core ALIAS finitesum_core)
target_include_directories(finitesum_core PUBLIC .)
target_compile_features(finitesum_core PUBLIC cxx_std_17)

add_kernel_target(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernel_target(avx2 -march=x86-64-v3 -mtune=haswell)
  # g++ 12 warns about its own AVX-512 headers.
  add_kernel_target(avx512 -march=x86-64-v4 -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  set_source_files_properties(kernels/dispatch.cpp PROPERTIES COMPILE_DEFINITIONS FINITESUM_X86_TARGETS)
endif()

find_package(Threads REQUIRED)
target_link_libraries(finitesum_core PRIVATE Threads::Threads)
if(FINITESUM_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_FOUND)
    target_link_libraries(finitesum_core PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core ${binding_sources})
  if(NOT FINITESUM_SANITIZE)
    # Glue, where build time matters. Under -O1, making or freeing a vector would loop over it.
    target_compile_options(_core PRIVATE -O2)
  endif()
  target_compile_definitions(_core PRIVATE
    FINITESUM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  target_link_libraries(_core PRIVATE finitesum::core)
  install(TARGETS _core DESTINATION finitesum)
endif()
