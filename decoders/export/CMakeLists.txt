# Use it by add_subdirectory() and target_link_libraries(... asr_recognizer), or as an ESP-IDF
# component. Without fused multiply-adds, every processor gives the same scores.
set(SOURCES
${sources})

if(ESP_PLATFORM)
  idf_component_register(SRCS ${SOURCES} INCLUDE_DIRS .)
  target_compile_options(${COMPONENT_LIB} PRIVATE -O2 -ffp-contract=off)
  return()
endif()

cmake_minimum_required(VERSION 3.16)
project(asr_recognizer C)

add_library(asr_recognizer STATIC ${SOURCES})
target_include_directories(asr_recognizer PUBLIC "${PROJECT_SOURCE_DIR}")
if(MSVC)
  target_compile_options(asr_recognizer PRIVATE /std:c11 /fp:precise)
else()
  target_compile_features(asr_recognizer PRIVATE c_std_99)
  target_compile_options(asr_recognizer PRIVATE -ffp-contract=off $<$<CONFIG:>:-O2>)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_SYSTEM_NAME STREQUAL "Generic")
  add_executable(decode main.c)
  target_link_libraries(decode asr_recognizer)
endif()
