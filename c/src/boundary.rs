//! What crosses to and from C: errors, strings, arrays and buffers. No panic does.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The header's `attrium_error_kind`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Io = 1,
    Invalid,
    Name,
    Unsupported,
    Usage,
    Internal,
}

pub struct Error {
    kind: Kind,
    message: CString,
}

pub type Result<T> = std::result::Result<T, Error>;

/// What a function returns to C: null, or an error.
pub type Status = Option<Box<Error>>;

/// Where C wants a result.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

impl Error {
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, message: CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default() }
    }
}

impl From<attrium::Error> for Error {
    fn from(error: attrium::Error) -> Self {
        let kind = match error {
            attrium::Error::Io { .. } => Kind::Io,
            attrium::Error::Invalid(_) => Kind::Invalid,
            attrium::Error::Name(_) => Kind::Name,
            attrium::Error::Unsupported(_) => Kind::Unsupported,
            _ => Kind::Internal,
        };
        Self::new(kind, error)
    }
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(Kind::Internal, format_args!("{}; please report this", text.unwrap_or("a panic"))))
    });
    result.err().map(Box::new)
}

/// The same for a function with one result.
pub fn give<T>(out: Out<'_, T>, body: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        needed(out, "the place for the result")?.write(body()?);
        Ok(())
    })
}

pub fn needed<T>(pointer: Option<T>, what: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::new(Kind::Usage, format_args!("{what} is NULL")))
}

/// A `const char *`. Only C makes one, and promises that it is null or a string that outlasts the call.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn bytes(&self, what: &str) -> Result<&[u8]> {
        // SAFETY: see the type.
        needed((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes()), what)
    }

    pub fn get(&self, what: &str) -> Result<&str> {
        str::from_utf8(self.bytes(what)?)
            .map_err(|_| Error::new(Kind::Usage, format_args!("{what} is not UTF-8")))
    }

    pub fn path(&self) -> Result<&std::path::Path> {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.bytes("a path")?);
        #[cfg(not(unix))]
        let path = self.get("a path")?;
        Ok(path.as_ref())
    }
}

/// # Safety
/// `first` must be null, or lead to `count` items that outlast the call.
pub unsafe fn array<'a, T>(first: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        // SAFETY: the caller's promise.
        _ => needed((!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, count) }), what),
    }
}

/// `size` items and a zero after them, which C hands back to free.
#[repr(C)]
pub struct Buffer<T> {
    data: *mut T,
    size: usize,
}

impl<T: Default> Buffer<T> {
    pub fn new(items: impl Into<Vec<T>>) -> Self {
        let mut items = items.into();
        let size = items.len();
        items.push(T::default());
        Self { data: Box::into_raw(items.into_boxed_slice()).cast(), size }
    }

    /// Frees the items. To do so twice is harmless.
    pub fn clear(&mut self) {
        let Self { data, size } = std::mem::replace(self, Self { data: std::ptr::null_mut(), size: 0 });
        if !data.is_null() {
            // SAFETY: `new` made it from a box of this length.
            drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(data, size + 1)) });
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn attrium_bytes_free(bytes: Option<&mut Buffer<u8>>) {
    bytes.into_iter().for_each(Buffer::clear);
}

#[unsafe(no_mangle)]
extern "C" fn attrium_error_get_kind(error: Option<&Error>) -> c_int {
    error.map_or(Kind::Usage, |error| error.kind) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn attrium_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"the error is NULL", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn attrium_error_free(_: Status) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guard(|| panic!("index {} is out\0", 3)).unwrap();
        assert_eq!((error.kind, &*error.message), (Kind::Internal, c"index 3 is out\\0; please report this"));
    }
}
