pm_add_folder(pm_layers pm_core)
