# Lays the functions that most runs call side by side. Scattered, they make a short run map nearly every page of the
# program, which is a fifth of its time. `./dev order` makes the list; a name that has gone does no harm.
set(order_list ${CMAKE_CURRENT_LIST_DIR}/link_order.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${order_list})
file(STRINGS ${order_list} order_sections)
list(TRANSFORM order_sections REPLACE "^.+$" "*(.text.\\0)")
list(JOIN order_sections "\n" order_sections)
file(CONFIGURE OUTPUT link_order.ld
     CONTENT "SECTIONS { .text.common : {\n*(.text.startup .text.startup.*)\n${order_sections}\n} } INSERT BEFORE .text;\n")
target_link_options(bmod PRIVATE LINKER:-T,${CMAKE_BINARY_DIR}/link_order.ld)
set_property(TARGET bmod APPEND PROPERTY LINK_DEPENDS ${CMAKE_BINARY_DIR}/link_order.ld)
