pm_add_folder(pm_model pm_data pm::archive pm::xxhash)
