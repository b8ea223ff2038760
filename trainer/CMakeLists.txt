pm_add_folder(pm_trainer pm_model)
