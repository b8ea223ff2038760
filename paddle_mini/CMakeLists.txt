pm_add_folder(pm_core pm_math pm_proto pm::glog)
