cmake_minimum_required(VERSION 3.22)
project(moetrack LANGUAGES CXX)

if(NOT IS_DIRECTORY "${PROJECT_SOURCE_DIR}/src/moetrack/runtime")
  message(FATAL_ERROR "src/moetrack needs symbolic links: clone with -c core.symlinks=true")
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

pybind11_add_module(_native NO_EXTRAS csrc/bindings.cpp csrc/bindings_matching.cpp csrc/bindings_network.cpp
  csrc/bindings_stream.cpp csrc/colour_histogram.cpp csrc/correlation_filter.cpp csrc/cpu.cpp csrc/cpu_gather.cpp
  csrc/optical_flow.cpp csrc/staging.cpp csrc/strokes.cpp csrc/thumbnail.cpp)
target_compile_features(_native PRIVATE cxx_std_17)
target_link_libraries(_native PRIVATE Threads::Threads)
# Without fused multiply-add, every processor and the GPU produce the same crop to the bit.
target_compile_options(_native PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -ffp-contract=off -fno-math-errno>
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
install(TARGETS _native DESTINATION moetrack/runtime)

# The network's kernels are compiled once for each instruction set. Without them, ONNX Runtime runs every model.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("int main() { return __builtin_cpu_supports(\"avxvnni\"); }" COMPILER_KNOWS_AVX_VNNI)
if(COMPILER_KNOWS_AVX_VNNI)
  set(avx2 -mavx2 -mfma)
  set(avx_vnni ${avx2} -mavxvnni)
  set(avx512_vnni ${avx2} -mavx512f -mavx512vnni)
  foreach(name avx2 avx_vnni avx512_vnni)
    add_library(network_${name} OBJECT csrc/network.cpp)
    target_compile_features(network_${name} PRIVATE cxx_std_17)
    target_compile_definitions(network_${name} PRIVATE MOETRACK_INSTRUCTION_SET=${name})
    target_compile_options(network_${name} PRIVATE ${${name}} -Wall -Wextra -fPIC -ffp-contract=fast -fno-math-errno)
    target_link_libraries(_native PRIVATE network_${name})
  endforeach()
  target_compile_definitions(_native PRIVATE MOETRACK_WITH_NETWORK)
endif()

# The built-in model's graphs are derived from its weights. An editable install reads them from the checkout.
if(SKBUILD)
  set(graphs "${SKBUILD_PLATLIB_DIR}/moetrack/runtime")
  if(SKBUILD_STATE STREQUAL "editable")
    set(graphs "${PROJECT_SOURCE_DIR}/src/moetrack/runtime")
  endif()
  execute_process(COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/src/moetrack/model/builtin_graphs.py" "${graphs}"
    COMMAND_ERROR_IS_FATAL ANY)
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  set(architectures 75-virtual 86-real 87-real 89-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 120)
  endif()
  target_sources(_native PRIVATE csrc/bindings_cuda.cpp csrc/graph.cpp csrc/kernels.cu)
  target_include_directories(_native SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_definitions(_native PRIVATE MOETRACK_WITH_CUDA)
  set_target_properties(_native PROPERTIES
    CUDA_ARCHITECTURES "${architectures}" CUDA_RUNTIME_LIBRARY Static CUDA_STANDARD 17)
else()
  message(STATUS "nvcc was not found: building for the CPU only")
endif()
