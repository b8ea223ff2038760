#pragma once

// It goes into the linker's names for what a plugin registers with. A plugin that was compiled for
// other layouts of our classes then cannot register, where it would otherwise corrupt memory.
// Change it with each release that changes a layout in an installed header.
#define PM_PLUGIN_ABI [[gnu::abi_tag("abi2")]]
