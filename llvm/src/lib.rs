//! The pass plugin for LLVM. It is `plugin.cpp`, on the C interface; this file only exports its entry point, since a
//! library that Rust links exports no symbol from C++.

#![expect(unsafe_code, reason = "this is a foreign interface")]

use std::ffi::c_void;

use attrium_c as _;

/// LLVM's `PassPluginLibraryInfo`: a version, two strings and two callbacks. `plugin.cpp` asserts its size.
#[repr(C)]
struct PluginInfo(u32, [*const c_void; 4]);

unsafe extern "C" {
    safe fn attrium_plugin_info() -> PluginInfo;
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    attrium_plugin_info()
}
