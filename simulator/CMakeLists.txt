file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp isa/*.cpp memory/*.cpp sampling/*.cpp sm/*.cpp state/*.cpp)
add_library(simulator STATIC ${sources})
target_link_libraries(simulator PUBLIC fmt::fmt)
# Nothing reads the host's floating-point flags, and loops with comparisons vectorise only if the compiler knows that.
target_compile_options(simulator PRIVATE -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(simulator PRIVATE -march=x86-64-v2)
endif()

add_subdirectory(config)
add_subdirectory(policies)
