# Gives our architectures to a project that compiles through the old find_package(CUDA).
#
# That module has no hook, and projects set its flags at any point. But it reads the variable that
# is watched here just before it uses the flags, for compiling and for its device link alike.

function(_nvcc_build_adapt_nvcc_flags variable access)
  # The module keeps a target's sources and options in _argn_list.
  if(NOT access MATCHES "READ_ACCESS$" OR NOT DEFINED _argn_list)
    return()
  endif()
  set(pattern "[; ]--?(gencode|generate-code|arch|gpu-architecture|code|gpu-code)[=; ]+[^; ]+")
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  set(replaced "")
  foreach(name CUDA_NVCC_FLAGS CUDA_NVCC_FLAGS_${configuration})
    string(REPLACE ";${NVCC_BUILD_GENCODE_FLAGS}" "" flags ";${${name}}")
    string(REGEX MATCHALL "${pattern}" found "${flags}")
    string(APPEND replaced "${found}")
    string(REGEX REPLACE "${pattern}" "" flags "${flags}")
    string(REGEX REPLACE "^;+" "" ${name} "${flags}")
    set(${name} "${${name}}" PARENT_SCOPE)
  endforeach()
  # A list for one target may be a need, as for a Hopper-only kernel.
  if(NOT ";${_argn_list}" MATCHES "${pattern}")
    list(APPEND CUDA_NVCC_FLAGS "${NVCC_BUILD_GENCODE_FLAGS}")
    set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS}" PARENT_SCOPE)
  endif()
  string(REGEX REPLACE "[\\; ]+" " " replaced "${replaced}")
  _nvcc_build_note_replaced("*" "${replaced}")
endfunction()

variable_watch(CUDA_64_BIT_DEVICE_CODE _nvcc_build_adapt_nvcc_flags)
