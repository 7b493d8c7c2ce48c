pkg_check_modules(Hdf5 REQUIRED IMPORTED_TARGET hdf5)
opscope_test(keras opscope_runner PkgConfig::Hdf5 nlohmann_json::nlohmann_json)
