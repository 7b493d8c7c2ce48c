# What an installation holds besides the programs and their data. Folders are fixed relative to the prefix,
# because the programs find each other that way (installedPath, in core/base/files.h).

# printed(FILE WORDS...): makes FILE from the output of `opscope WORDS...`.
function(printed file)
  add_custom_command(OUTPUT ${file} DEPENDS opscope COMMAND opscope ${ARGN} > ${file}.part COMMAND mv ${file}.part ${file})
  target_sources(opscope_manual PRIVATE ${file})
endfunction()

add_custom_target(opscope_manual ALL)
printed(opscope.1.gz manual | gzip -9n)
printed(opscope.bash completion bash)
printed(opscope.fish completion fish)
printed(_opscope completion zsh)

set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/opscope.1.gz DESTINATION share/man/man1)
foreach(helper opscope-qt opscope-layout opscope-hdf5)
  if(TARGET ${helper})
    file(CREATE_LINK opscope.1.gz ${made}/${helper}.1.gz SYMBOLIC)
    install(FILES ${made}/${helper}.1.gz DESTINATION share/man/man1)
  endif()
endforeach()
install(FILES ${made}/opscope.bash DESTINATION share/bash-completion/completions RENAME opscope)
install(FILES ${made}/opscope.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${made}/_opscope DESTINATION share/zsh/site-functions COMPONENT zsh)

install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/opscope)
install(DIRECTORY ../docs DESTINATION share/doc/opscope PATTERN __pycache__ EXCLUDE)

# AppStream and Debian's changelog both need a date. Change it with the version.
set(release_date 2026-12-31)
set(release_date_in_words "Thu, 31 Dec 2026 00:00:00 +0000")
# The project has no address of its own, and both require one. This domain is reserved for examples.
set(domain opscope.example)

if(OPSCOPE_WINDOW)
  configure_file(desktop/metainfo.xml.in example.opscope.opscope.metainfo.xml @ONLY)
  install(FILES ${made}/example.opscope.opscope.metainfo.xml DESTINATION share/metainfo)
  install(FILES desktop/opscope.desktop DESTINATION share/applications)
  install(FILES desktop/mime.xml DESTINATION share/mime/packages RENAME opscope.xml)
  install(FILES ../resources/opscope.svg DESTINATION share/icons/hicolor/scalable/apps)
  install(FILES ../resources/opscope.png DESTINATION share/icons/hicolor/256x256/apps)
endif()

include(debian/packages.cmake)
