# Runs before each project() of a build that cargo drives, and overrules the toolkit and the
# architectures that projects often set on their first lines.

if(NVCC_BUILD_NVCC)
  if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL NVCC_BUILD_ARCHITECTURES)
    set(_NVCC_BUILD_EARLY_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  set(CMAKE_CUDA_COMPILER "${NVCC_BUILD_NVCC}")
  set(CMAKE_CUDA_ARCHITECTURES "${NVCC_BUILD_CHECKED_ARCHITECTURES}")
endif()

# The cmake crate replaces this variable with the one that the script was started with.
if(DEFINED NVCC_BUILD_PREFIX_PATH)
  set(ENV{CMAKE_PREFIX_PATH} "${NVCC_BUILD_PREFIX_PATH}")
endif()

foreach(_nvcc_build_file IN LISTS NVCC_BUILD_USER_CMAKE_PROJECT_INCLUDE_BEFORE)
  include("${_nvcc_build_file}")
endforeach()

# This variable is the project's to set. It names our second file only until that file runs.
set(_NVCC_BUILD_PROJECT_INCLUDE "${CMAKE_PROJECT_INCLUDE}")
set(CMAKE_PROJECT_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/after_project.cmake")
