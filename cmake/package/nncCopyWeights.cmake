# Copies `file` into `folder`. Only a compiled model tells whether it has one.
if(EXISTS "${file}")
  file(COPY "${file}" DESTINATION "${folder}")
endif()
