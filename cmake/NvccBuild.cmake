# Enables CUDA with the toolkit and the architectures that nvcc-build would choose.
#
#   project(app LANGUAGES CXX)
#   include(path/to/cmake/NvccBuild.cmake)
#   nvcc_build_use_launcher()    # if its files are to be cached
#
# Include it outside any function, and leave CUDA out of project(). See docs/cmake.md.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "NvccBuild.cmake needs CMake 3.20 or later, and this is ${CMAKE_VERSION}")
endif()

# Sends the CUDA compiles of the targets that follow through `cargo-nvcc launch`.
#
#   nvcc_build_use_launcher([OPTIONAL])
#
# With OPTIONAL, a machine without cargo-nvcc builds with plain nvcc. See docs/launcher.md.
function(nvcc_build_use_launcher)
  if(ARGN AND NOT ARGN STREQUAL "OPTIONAL")
    message(FATAL_ERROR " nvcc_build_use_launcher does not know \"${ARGN}\"\n"
                        "   help: its only argument is OPTIONAL")
  endif()
  # When cargo drives CMake, the build script does the launcher's work.
  if(DEFINED CACHE{NVCC_BUILD_GLUE})
    return()
  endif()
  if(CMAKE_CUDA_COMPILER_LAUNCHER)
    message(STATUS "CUDA launcher: ${CMAKE_CUDA_COMPILER_LAUNCHER} (it was set already, and is kept)")
    return()
  endif()

  find_program(NVCC_BUILD_CLI cargo-nvcc PATHS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin"
               NO_CMAKE_FIND_ROOT_PATH DOC "The program of nvcc-build that launches nvcc")
  execute_process(COMMAND "${NVCC_BUILD_CLI}" launch --help RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT CMAKE_GENERATOR MATCHES "Make|Ninja")
    set(obstacle "the generator ${CMAKE_GENERATOR} runs no launchers")
    set(help "choose Ninja")
  elseif(NOT NVCC_BUILD_CLI)
    set(obstacle "cargo-nvcc is not on PATH")
    set(help "run `cargo install --locked --path nvcc-build/cli` in a checkout of nvcc-build, or name it with -DNVCC_BUILD_CLI")
  elseif(NOT status EQUAL 0)
    set(obstacle "${NVCC_BUILD_CLI} does not run, or has no `launch`")
    set(help "run `cargo install --locked --path nvcc-build/cli` in a checkout of nvcc-build, or name another with -DNVCC_BUILD_CLI")
  else()
    message(STATUS "CUDA launcher: ${NVCC_BUILD_CLI}")
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${NVCC_BUILD_CLI};launch" PARENT_SCOPE)
    return()
  endif()
  if(NOT ARGN)
    message(FATAL_ERROR " there is no CUDA launcher: ${obstacle}\n   help: ${help}")
  endif()
  message(STATUS "CUDA launcher: none, since ${obstacle}")
endfunction()

if(CMAKE_CUDA_COMPILER_LOADED)
  # A parent project, cargo or an earlier include has chosen, and a build has one CUDA compiler.
  if(NVCC_BUILD_NVCC OR NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    return()
  endif()
  message(FATAL_ERROR " CUDA was enabled before NvccBuild.cmake could choose the toolkit\n"
                      "   help: remove CUDA from project(); NvccBuild.cmake enables it")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/NvccBuildToolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/NvccBuildArchs.cmake")

nvcc_build_find_toolkit("${CMAKE_BINARY_DIR}/nvcc-build")
nvcc_build_choose_archs()
message(STATUS "CUDA ${NVCC_BUILD_CUDA_VERSION}: ${NVCC_BUILD_FOUND_NVCC} (${NVCC_BUILD_FOUND_BY})")
message(STATUS "CUDA architectures: ${NVCC_BUILD_ARCHITECTURES} (${NVCC_BUILD_ARCHITECTURES_FROM})")

unset(CMAKE_CUDA_COMPILER)
set(CMAKE_CUDA_COMPILER "${NVCC_BUILD_NVCC}" CACHE FILEPATH "CUDA compiler" FORCE)
set(CUDAToolkit_ROOT "${NVCC_BUILD_CUDA_ROOT}")

# CMake reads CUDAHOSTCXX itself, and lets it beat every other setting.
if(NOT CMAKE_GENERATOR MATCHES "Visual Studio")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(ENV{CUDAHOSTCXX} "${CMAKE_CUDA_HOST_COMPILER}")
  elseif(NOT "$ENV{NVCC_CCBIN}$ENV{CUDAHOSTCXX}" STREQUAL "")
    if(NOT "$ENV{NVCC_CCBIN}" STREQUAL "")
      set(ENV{CUDAHOSTCXX} "$ENV{NVCC_CCBIN}")
    endif()
    _nvcc_build_clean_path(_nvcc_build_host "$ENV{CUDAHOSTCXX}")
    set(ENV{CUDAHOSTCXX} "${_nvcc_build_host}")
    unset(_nvcc_build_host)
  elseif(CMAKE_CXX_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
  endif()
endif()

# CMake compiles its test programs for the whole list, and 3.x refuses an `f` suffix while it does.
string(REGEX MATCH "^[0-9]+" CMAKE_CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}")
# CMake would copy this into its cache, where the next run would take it for the user's -D.
set(_nvcc_build_cudaarchs "$ENV{CUDAARCHS}")
unset(ENV{CUDAARCHS})
enable_language(CUDA)
set(ENV{CUDAARCHS} "${_nvcc_build_cudaarchs}")
unset(_nvcc_build_cudaarchs)
set(CMAKE_CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}")
