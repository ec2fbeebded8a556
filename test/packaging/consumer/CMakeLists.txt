# A project that uses an installed Tarn.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
find_package(tarn REQUIRED)

set(libraries tarn tarn_static)
if(TARGET tarn::jemalloc)
    list(APPEND libraries jemalloc)
endif()

add_link_options(LINKER:--as-needed)
foreach(library ${libraries})
    add_executable(with_${library} ${PROGRAM_SOURCE})
    target_link_libraries(with_${library} PRIVATE tarn::${library})
endforeach()
