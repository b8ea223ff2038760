pm_add_folder(pm_trainer pm_data pm::archive pm::xxhash)
pm_precompile(pm_trainer proto/model_file.pb.h)
