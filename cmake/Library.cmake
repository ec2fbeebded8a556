# libtarn, shared and static, from one set of objects. Tests of internals link tarn_objects.
file(GLOB sources CONFIGURE_DEPENDS src/*.c src/*/*.c pools/disjoint/*.c pools/proxy/*.c
    providers/host/*.c providers/file/*.c providers/fixed/*.c providers/gpu/*.c)
add_library(tarn_objects OBJECT)
target_include_directories(tarn_objects PUBLIC include src ${PROJECT_SOURCE_DIR})
target_compile_definitions(tarn_objects PUBLIC $<$<BOOL:${TARN_DYNAMIC_TLS}>:TARN_DYNAMIC_TLS>)
# Pairing the fields of a node into vector stores only makes their next loads wait.
target_compile_options(tarn_objects PRIVATE -fno-semantic-interposition -fno-plt
    -falign-functions=64 -fno-tree-vectorize -fno-tree-slp-vectorize)
target_link_libraries(tarn_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Tarn links none of what it works with, so a header is all that it needs. Sets TARN_HAS_<NAME> if
# that is found. Further arguments go to find_path.
function(tarn_optional name what header)
    string(TOUPPER ${name} NAME)
    option(TARN_WITH_${NAME} "Build the ${name} ${what} if ${header} is found" ON)
    if(TARN_WITH_${NAME})
        find_path(TARN_${NAME}_INCLUDE_DIR ${header} ${ARGN})
    endif()
    if(NOT TARN_WITH_${NAME} OR NOT TARN_${NAME}_INCLUDE_DIR)
        message(STATUS "Tarn: ${name} ${what} left out: it needs TARN_WITH_${NAME} and ${header} "
            "(set TARN_${NAME}_INCLUDE_DIR)")
        return()
    endif()
    message(STATUS "Tarn: ${name} ${what} built against ${TARN_${NAME}_INCLUDE_DIR}/${header}")
    target_include_directories(tarn_objects SYSTEM PRIVATE ${TARN_${NAME}_INCLUDE_DIR})
    target_compile_definitions(tarn_objects PRIVATE TARN_HAS_${NAME})
    set(TARN_HAS_${NAME} ON PARENT_SCOPE)
endfunction()

tarn_optional(valgrind support valgrind/memcheck.h)
tarn_optional(hwloc support hwloc.h)
if(TARN_HAS_HWLOC)
    list(FILTER sources EXCLUDE REGEX "/topology/without_hwloc.c$")
else()
    list(FILTER sources EXCLUDE REGEX "/topology/(nodes|site|topology).c$")
endif()
target_sources(tarn_objects PRIVATE ${sources})

# Builds a vendor's provider if its header is found. The arguments are as for tarn_optional.
function(tarn_vendor name header)
    string(TOUPPER ${name} NAME)
    tarn_optional(${name} provider ${header} ${ARGN})
    if(TARN_HAS_${NAME})
        file(GLOB vendor_sources CONFIGURE_DEPENDS providers/${name}/*.c)
        target_sources(tarn_objects PRIVATE ${vendor_sources})
        set(TARN_HAS_${NAME} ON PARENT_SCOPE)
    endif()
endfunction()

file(GLOB vendors CONFIGURE_DEPENDS providers/*/vendor.cmake)
foreach(vendor ${vendors})
    include(${vendor})
endforeach()

add_library(tarn SHARED $<TARGET_OBJECTS:tarn_objects>)
set_target_properties(tarn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/tarn.map)
tarn_run_path(tarn $ORIGIN)
# nodelete: pools, and the threads that cache them, outlive any one dlclose.
target_link_options(tarn PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/tarn.map
    LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

# The archive holds one object with its internal names made local, so they clash with no program's.
set(merged ${PROJECT_BINARY_DIR}/tarn.o)
add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:tarn_objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS tarn_objects $<TARGET_OBJECTS:tarn_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(tarn_static STATIC ${merged})
set_target_properties(tarn_static PROPERTIES OUTPUT_NAME tarn LINKER_LANGUAGE C)

foreach(target tarn tarn_static)
    add_library(tarn::${target} ALIAS ${target})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
