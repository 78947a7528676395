# Has a project that cargo drives run the forwarder in front of its compilers.

# The old find_package(CUDA) has no launchers, and takes its nvcc from this variable.
if(NVCC_BUILD_FORWARDING_NVCC AND NOT DEFINED ENV{CUDA_NVCC_EXECUTABLE})
  set(ENV{CUDA_NVCC_EXECUTABLE} "${NVCC_BUILD_FORWARDING_NVCC}")
endif()

# Puts the forwarder in front of a target's compilers, and of any launcher that they have.
function(_nvcc_build_forward_compiles folder target)
  if(NOT NVCC_BUILD_FORWARDER)
    return()
  endif()
  # CMake runs this older kind of launcher before the other, and it must not be given the forwarder.
  get_property(rule TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE)
  if(NOT rule)
    get_directory_property(rule DIRECTORY "${folder}" RULE_LAUNCH_COMPILE)
  endif()
  if(NOT rule)
    get_property(rule GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
  endif()
  if(rule)
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE "\"${NVCC_BUILD_FORWARDER}\" ${rule}")
    return()
  endif()
  foreach(language C CXX CUDA)
    get_property(own TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    # The script does that launcher's work already, and within cargo's jobs.
    if(own MATCHES "^([^;]*/)?cargo(\\.exe)?[-;]nvcc(\\.exe)?;launch$")
      set(own "")
    endif()
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER "${NVCC_BUILD_FORWARDER}" ${own})
  endforeach()
endfunction()
