pm_add_folder(pm_data pm_core ZLIB::ZLIB pm::utf8proc pm::xxhash Threads::Threads
  EXCLUDE "^data/readers/parquet/module/")
target_link_libraries(pm_data PUBLIC pm::simdjson ${CMAKE_DL_LIBS})
add_subdirectory(readers/parquet/module)
