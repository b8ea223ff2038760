pm_add_folder(pm_data pm_core ZLIB::ZLIB pm::archive pm::simdjson pm::utf8proc pm::xxhash
  Threads::Threads ${CMAKE_DL_LIBS} EXCLUDE "^data/readers/parquet/module/")
add_subdirectory(readers/parquet/module)
