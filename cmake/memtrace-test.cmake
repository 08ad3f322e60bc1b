# memtrace_add_test(): add_test() for a test that must also keep limits on its memory.
#
#   memtrace_add_test(NAME name COMMAND program [argument...]
#     [MAX_PEAK size] [MAX_LIVE size] [MAX_LEAKED size [SUPPRESSIONS file...]] [MAX_FINDINGS count]
#     [MAX_RSS size] [BASELINE trace] [MAX_GROWTH size|share] [BUDGET file...]
#     [WORKING_DIRECTORY directory]
#     [RECORD_FLAGS flag...] [CHECK_FLAGS flag...])
#
# It leaves memtrace/NAME.memtrace and memtrace/NAME.xml in the current binary directory.
cmake_policy(PUSH)
cmake_policy(VERSION 3.16...3.25)
set_property(GLOBAL PROPERTY MEMTRACE_TEST_RUNNER "${CMAKE_CURRENT_LIST_DIR}/memtrace-test.sh")

function(memtrace_add_test)
  set(limits MAX_PEAK MAX_LIVE MAX_LEAKED MAX_FINDINGS MAX_RSS MAX_GROWTH)
  set(files BASELINE BUDGET SUPPRESSIONS)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;WORKING_DIRECTORY;${limits}"
    "COMMAND;RECORD_FLAGS;CHECK_FLAGS;${files}")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "memtrace_add_test: an unknown keyword, or one with no value: "
      "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "memtrace_add_test: give a NAME and a COMMAND")
  endif()

  set(words "")
  foreach(keyword IN LISTS limits files)
    string(TOLOWER "${keyword}" flag)
    string(REPLACE "_" "-" flag "${flag}")
    foreach(value IN LISTS arg_${keyword})
      if(keyword IN_LIST files AND NOT value MATCHES "^\\$<")
        get_filename_component(value "${value}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
      endif()
      list(APPEND words "check=--${flag}=${value}")
    endforeach()
  endforeach()
  if(words STREQUAL "" AND NOT DEFINED arg_CHECK_FLAGS)
    message(FATAL_ERROR "memtrace_add_test: ${arg_NAME} has no limit; add one such as MAX_PEAK 64MiB")
  endif()
  if(DEFINED arg_MAX_LEAKED)
    list(APPEND words "record=--snapshot=exit")
  endif()
  foreach(flag IN LISTS arg_CHECK_FLAGS)
    list(APPEND words "check=${flag}")
  endforeach()
  foreach(flag IN LISTS arg_RECORD_FLAGS ITEMS --)
    list(APPEND words "record=${flag}")
  endforeach()
  set(is_program TRUE)
  foreach(word IN LISTS arg_COMMAND)
    if(is_program AND TARGET "${word}")
      set(word "$<TARGET_FILE:${word}>")
    endif()
    set(is_program FALSE)
    string(REPLACE ";" "$<SEMICOLON>" word "${word}")
    list(APPEND words "record=${word}")
  endforeach()

  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  get_property(runner GLOBAL PROPERTY MEMTRACE_TEST_RUNNER)
  add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
    COMMAND sh "${runner}" "$<TARGET_FILE:memtrace::tool>"
      "${CMAKE_CURRENT_BINARY_DIR}/memtrace/${arg_NAME}" ${words})
endfunction()

cmake_policy(POP)
