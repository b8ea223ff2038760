pm_add_folder(pm_trainer pm_data pm::archive pm::xxhash)
