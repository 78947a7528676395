# Runs after each project() of a build that cargo drives. Once the project has been read, it adds
# the targets through which CMake's file API tells how the NVCC_BUILD_TARGETS are linked.
# NVCC_BUILD_NVCC is not set in a build without CUDA.

# before_project.cmake has borrowed this variable.
if(CMAKE_PROJECT_INCLUDE STREQUAL CMAKE_CURRENT_LIST_FILE)
  unset(CMAKE_PROJECT_INCLUDE)
  if(_NVCC_BUILD_PROJECT_INCLUDE)
    set(CMAKE_PROJECT_INCLUDE "${_NVCC_BUILD_PROJECT_INCLUDE}")
  endif()
  foreach(_nvcc_build_file IN LISTS CMAKE_PROJECT_INCLUDE)
    include("${_nvcc_build_file}")
  endforeach()
endif()

# Our targets live in the top folder, and a deferred call may not enable a language.
if(NOT COMMAND _nvcc_build_finish)
  enable_language(CXX)
  if(NVCC_BUILD_NVCC)
    enable_language(CUDA)
    if(NOT CMAKE_CUDA_COMPILER STREQUAL NVCC_BUILD_NVCC)
      message(FATAL_ERROR "the project compiles with ${CMAKE_CUDA_COMPILER}, not with ${NVCC_BUILD_NVCC}")
    endif()
  endif()
endif()
if(NVCC_BUILD_NVCC)
  set(CMAKE_CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}")
endif()
if(COMMAND _nvcc_build_finish)
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# Records a list of the project's that gives way to ours, so that the user can be told.
function(_nvcc_build_note_replaced target list)
  string(STRIP "${list}" list)
  if(list)
    set_property(GLOBAL APPEND_STRING PROPERTY _NVCC_BUILD_REPLACED "${target} ${list}\n")
  endif()
endfunction()

if(NVCC_BUILD_NVCC)
  include("${CMAKE_CURRENT_LIST_DIR}/find_cuda.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/launchers.cmake")
endif()

# Sets `out` to whether a target keeps the architectures that the project gave it.
function(_nvcc_build_keeps_architectures folder target out)
  get_directory_property(inherited DIRECTORY "${folder}" DEFINITION CMAKE_CUDA_ARCHITECTURES)
  get_property(own TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  string(REGEX MATCHALL "[0-9]+" its_numbers "${own}")
  string(REGEX MATCHALL "[0-9]+" our_numbers "${NVCC_BUILD_ARCHITECTURES}")
  set(keeps FALSE)
  if(NOT own)
    # OFF is for projects that write nvcc's flags themselves. With none, nvcc would choose.
    get_directory_property(flags DIRECTORY "${folder}" DEFINITION CMAKE_CUDA_FLAGS)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    if("${flags};${options}" MATCHES "-(gencode|generate-code|arch|gpu-architecture)[ =;]")
      set(keeps TRUE)
    endif()
  elseif(own MATCHES "[0-9][af]" AND its_numbers STREQUAL our_numbers)
    # The project added suffixes to our list.
    set(keeps TRUE)
  elseif(its_numbers AND NOT own STREQUAL inherited)
    # A list for one target may be a need, as for a Hopper-only kernel.
    set(keeps TRUE)
  endif()
  set(${out} ${keeps} PARENT_SCOPE)
endfunction()

function(_nvcc_build_choose_architectures folder target)
  _nvcc_build_keeps_architectures("${folder}" ${target} keeps)
  if(keeps)
    return()
  endif()
  get_property(own TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  if(own STREQUAL NVCC_BUILD_ARCHITECTURES)
    get_directory_property(own DIRECTORY "${folder}" DEFINITION _NVCC_BUILD_EARLY_ARCHITECTURES)
  endif()
  _nvcc_build_note_replaced(${target} "${own}")
  set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}")
endfunction()

# CMake's link-time optimisation drops the PTX that a target's architectures ask for.
function(_nvcc_build_keep_ptx target)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  get_property(optimises TARGET ${target} PROPERTY INTERPROCEDURAL_OPTIMIZATION)
  get_property(optimises_here TARGET ${target} PROPERTY INTERPROCEDURAL_OPTIMIZATION_${configuration})
  get_property(architectures TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  foreach(entry IN LISTS architectures)
    if((optimises OR optimises_here) AND entry MATCHES "^([0-9]+[af]?)(-virtual)?$")
      set(flag "-gencode=arch=compute_${CMAKE_MATCH_1}$<COMMA>code=compute_${CMAKE_MATCH_1}")
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:${flag}>")
    endif()
  endforeach()
endfunction()

# rustc's linker cannot read gcc's intermediate code. A shared library is linked by its compiler.
function(_nvcc_build_make_machine_code target)
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(NOT MSVC AND type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-lto>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-lto>")
  endif()
endfunction()

# Each of these variables names a file with arguments that would need quotes: those that follow a
# compiler in CC or CXX, and the script's flags.
function(_nvcc_build_add_compiler_arguments target)
  foreach(language C CXX ASM CUDA)
    string(REPLACE ">" "$<ANGLE-R>" option "${NVCC_BUILD_${language}_ARGUMENTS}")
    if(option STREQUAL "")
      continue()
    elseif(language STREQUAL "CUDA")
      set(option "-Xcompiler=\"${option}\"")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:${language}>:${option}>")
  endforeach()
endfunction()

function(_nvcc_build_adapt_targets folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    if(NVCC_BUILD_NVCC)
      _nvcc_build_choose_architectures("${folder}" ${target})
      _nvcc_build_keep_ptx(${target})
      _nvcc_build_forward_compiles("${folder}" ${target})
    endif()
    _nvcc_build_make_machine_code(${target})
    _nvcc_build_add_compiler_arguments(${target})
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS folders)
    _nvcc_build_adapt_targets("${child}")
  endforeach()
endfunction()

# CMake leaves the device link of a static library to the program that links it, and rustc does
# none. Sets `out` to the architectures of the code that still needs one, and `out_options` to
# those of its compile options that shape a device link.
function(_nvcc_build_unlinked_architectures roots out out_options)
  set(architectures "")
  set(options "")
  set(queue ${roots})
  set(seen "")
  while(NOT queue STREQUAL "")
    list(POP_FRONT queue target)
    if(NOT TARGET "${target}" OR target IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${target})
    foreach(property TYPE CUDA_RESOLVE_DEVICE_SYMBOLS CUDA_SEPARABLE_COMPILATION CUDA_ARCHITECTURES
                     LINK_LIBRARIES INTERFACE_LINK_LIBRARIES SOURCES INTERFACE_SOURCES COMPILE_OPTIONS)
      get_property(its_${property} TARGET ${target} PROPERTY ${property})
    endforeach()
    if(its_TYPE STREQUAL "SHARED_LIBRARY"
       OR (its_TYPE STREQUAL "STATIC_LIBRARY" AND its_CUDA_RESOLVE_DEVICE_SYMBOLS))
      continue()
    endif()
    if(its_CUDA_SEPARABLE_COMPILATION AND its_CUDA_ARCHITECTURES)
      list(APPEND architectures ${its_CUDA_ARCHITECTURES})
    elseif(its_CUDA_SEPARABLE_COMPILATION)
      list(APPEND architectures ${NVCC_BUILD_ARCHITECTURES})
    endif()
    if(its_CUDA_SEPARABLE_COMPILATION)
      string(REGEX REPLACE "(-Xfatbin|-Xnvlink|-compress-mode)[ ;]" "\\1=" joined "${its_COMPILE_OPTIONS}")
      string(REGEX MATCHALL "-(Xfatbin|Xnvlink|compress-mode)=[^ ;>]+" found "${joined}")
      list(APPEND options ${found})
    endif()
    # Generator expressions cannot be evaluated yet, so every name inside one is followed.
    string(REGEX MATCHALL "TARGET_OBJECTS:[^>]+" objects "${its_SOURCES};${its_INTERFACE_SOURCES}")
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names
           "${its_LINK_LIBRARIES};${its_INTERFACE_LINK_LIBRARIES};${objects}")
    list(APPEND queue ${names})
  endwhile()
  list(REMOVE_DUPLICATES architectures)
  set(${out} "${architectures}" PARENT_SCOPE)
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

function(_nvcc_build_finish)
  set(folder "${CMAKE_BINARY_DIR}/nvcc-build")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT NVCC_BUILD_NVCC AND "CUDA" IN_LIST languages)
    message(FATAL_ERROR "the project enables CUDA in a build without CUDA: "
                        "name the option that turns it off with `cuda_option(..)`")
  endif()
  _nvcc_build_adapt_targets("${CMAKE_SOURCE_DIR}")
  get_property(replaced GLOBAL PROPERTY _NVCC_BUILD_REPLACED)
  file(WRITE "${folder}/replaced-architectures" "${replaced}")
  add_custom_target(nvcc_build_nothing)

  # The caller explains a target that is missing or cannot be linked.
  foreach(target IN LISTS NVCC_BUILD_TARGETS)
    set(type "")
    if(TARGET "${target}")
      get_property(type TARGET ${target} PROPERTY TYPE)
    endif()
    if(NOT type MATCHES "^(STATIC|SHARED|OBJECT|INTERFACE|UNKNOWN)_LIBRARY$")
      file(WRITE "${folder}/not-a-library" "${target}")
      return()
    endif()
  endforeach()

  file(CONFIGURE OUTPUT "${folder}/empty.cpp" CONTENT "\n")

  # Holds what a consumer would hold itself: objects, interface sources and the device link.
  add_library(${NVCC_BUILD_GLUE} STATIC EXCLUDE_FROM_ALL "${folder}/empty.cpp")
  set_property(TARGET ${NVCC_BUILD_GLUE} PROPERTY LINK_LIBRARIES "")
  target_link_libraries(${NVCC_BUILD_GLUE} PUBLIC ${NVCC_BUILD_TARGETS})
  set_target_properties(${NVCC_BUILD_GLUE} PROPERTIES
    CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}"
    CUDA_RESOLVE_DEVICE_SYMBOLS OFF
    OPTIMIZE_DEPENDENCIES OFF
    POSITION_INDEPENDENT_CODE ON)
  _nvcc_build_unlinked_architectures("${NVCC_BUILD_TARGETS}" unlinked options)
  if(NVCC_BUILD_NVCC AND unlinked)
    set_target_properties(${NVCC_BUILD_GLUE} PROPERTIES
      CUDA_ARCHITECTURES "${unlinked}"
      CUDA_RESOLVE_DEVICE_SYMBOLS ON)
    target_link_options(${NVCC_BUILD_GLUE} PRIVATE "$<DEVICE_LINK:${options}>")
  endif()
  _nvcc_build_make_machine_code(${NVCC_BUILD_GLUE})

  # Never built: the file API gives a link line for programs only.
  add_executable(nvcc_build_probe EXCLUDE_FROM_ALL "${folder}/empty.cpp")
  set_property(TARGET nvcc_build_probe PROPERTY LINK_LIBRARIES ${NVCC_BUILD_GLUE})
  set_target_properties(nvcc_build_probe PROPERTIES
    CUDA_ARCHITECTURES "${NVCC_BUILD_ARCHITECTURES}"
    CUDA_RESOLVE_DEVICE_SYMBOLS OFF
    LINKER_LANGUAGE CXX
    SKIP_BUILD_RPATH ON)

  # CMake takes these from the consumer, and the project has set them on the library.
  list(GET NVCC_BUILD_TARGETS 0 main)
  foreach(property CUDA_RUNTIME_LIBRARY INTERPROCEDURAL_OPTIMIZATION)
    get_property(value TARGET ${main} PROPERTY ${property})
    if(value)
      set_property(TARGET ${NVCC_BUILD_GLUE} nvcc_build_probe PROPERTY ${property} "${value}")
    endif()
  endforeach()
endfunction()

cmake_policy(POP)

# Deferred twice, so that it runs after the calls that the project defers.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cmake_language DEFER CALL _nvcc_build_finish)
