# A project that uses an installed Tarn.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
find_package(tarn REQUIRED)

foreach(library tarn tarn_static)
    add_executable(with_${library} ${PROGRAM_SOURCE})
    target_link_libraries(with_${library} PRIVATE tarn::${library})
endforeach()
