pm_add_folder(pm_data pm_core ZLIB::ZLIB pm::utf8proc pm::xxhash Threads::Threads)
