//! The C interface. `include/attrium.h` describes each function, and what its caller must keep to.
//!
//! A pointer to one object is a reference here, inside an `Option` since C may pass null. So only strings, arrays and
//! the buffers that are handed out take `unsafe`.

#![expect(unsafe_code, reason = "this is a foreign interface")]

mod boundary;
mod facts;
mod options;
mod program;

use std::ffi::c_char;

#[unsafe(no_mangle)]
extern "C" fn attrium_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
