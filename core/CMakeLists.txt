pkg_check_modules(json REQUIRED IMPORTED_TARGET GLOBAL json-c)
pkg_check_modules(core REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1 libcrypto libpcre2-8)

add_library(rein_core STATIC)
target_link_libraries(rein_core PUBLIC PkgConfig::json PkgConfig::core Threads::Threads m)

# core_folder(NAME FOLDER...): part of rein_core, which may include itself and those folders.
function(core_folder name)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
    add_library(core_${name} OBJECT ${sources})
    rein_sees(core_${name} core/${name} ${ARGN})
    target_link_libraries(core_${name} PRIVATE PkgConfig::json PkgConfig::core)
    target_sources(rein_core PRIVATE $<TARGET_OBJECTS:core_${name}>)
endfunction()

core_folder(base sdk/common)
target_sources(core_base PRIVATE ${PROJECT_SOURCE_DIR}/sdk/common/encoding.c)
core_folder(schema core/base)
core_folder(api ${REIN_API})
core_folder(config ${REIN_API})
core_folder(policy ${REIN_API})
core_folder(session ${REIN_API})
core_folder(loader ${REIN_API})
core_folder(agent ${REIN_API})
target_include_directories(core_loader PRIVATE ${PROJECT_SOURCE_DIR}/sdk/include)

# This fails to link if any part of the core needs something from a module or an app.
if(REIN_TESTS AND NOT REIN_SANITIZE)
    get_target_property(objects rein_core SOURCES)
    add_library(core_alone SHARED ${objects})
    target_link_libraries(core_alone PRIVATE PkgConfig::json PkgConfig::core m)
    target_link_options(core_alone PRIVATE LINKER:--no-undefined,--no-gc-sections)
endif()
