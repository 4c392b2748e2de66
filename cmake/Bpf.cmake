# Rules that build BPF objects and their libbpf skeletons.

find_program(WIRELAT_CLANG NAMES clang-19 clang REQUIRED)
find_program(WIRELAT_BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# Builds OUTPUT_DIR/NAME.o from SOURCE, as the target NAME_bpf.
function(wirelat_bpf_object name source output_dir)
    set(object ${output_dir}/${name}.o)
    set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
    cmake_path(ABSOLUTE_PATH source)
    file(MAKE_DIRECTORY ${output_dir})
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${WIRELAT_CLANG} --target=bpf -mcpu=v3 -g -O2 -Wall -Wextra -Werror
                -Wno-unused-parameter -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
                -I${PROJECT_SOURCE_DIR} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -MD -MF ${depfile} -c ${source} -o ${object}
        DEPENDS ${source}
        DEPFILE ${depfile}
        VERBATIM)
    add_custom_target(${name}_bpf ALL DEPENDS ${object})
endfunction()

# Embeds OBJECT_DIR/NAME.o in NAME.skel.h, which the library NAME_skeleton provides.
function(wirelat_bpf_skeleton name object_dir)
    set(folder ${PROJECT_BINARY_DIR}/skeletons)
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(
        OUTPUT ${folder}/${name}.skel.h
        COMMAND ${WIRELAT_BPFTOOL} gen skeleton ${object_dir}/${name}.o name ${name}_bpf
                > ${name}.skel.h
        WORKING_DIRECTORY ${folder}
        DEPENDS ${name}_bpf ${object_dir}/${name}.o
        VERBATIM)
    add_library(${name}_skeleton INTERFACE ${folder}/${name}.skel.h)
    target_include_directories(${name}_skeleton SYSTEM INTERFACE ${folder})
    target_link_libraries(${name}_skeleton INTERFACE PkgConfig::libbpf)
endfunction()
