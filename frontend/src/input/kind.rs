//! Tells what a file is from its first bytes.

use std::path::Path;

use crate::{Error, bitcode};

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Text, which should be IR.
    Text,
    /// Text in UTF-16, as PowerShell saves a command's output.
    Utf16,
    /// LLVM bitcode, which LTO objects are too.
    Bitcode,
    /// A SPIR-V module.
    SpirV,
    /// A static library or an rlib.
    Archive,
    /// A native object, shared library or executable.
    Object,
    /// A JSON array, which should be a compilation database.
    CompileCommands,
    /// Something that holds no IR, such as "a ZIP archive".
    Foreign(&'static str),
}

const SIGNATURES: &[(&[u8], Kind)] = &[
    (b"!<arch>\n", Kind::Archive),
    (b"!<thin>\n", Kind::Archive),
    (b"<bigaf>\n", Kind::Archive),
    (b"\x7fELF", Kind::Object),
    (b"\xff\xfe", Kind::Utf16),
    (b"\xfe\xff", Kind::Utf16),
    (b"\x03\x02\x23\x07", Kind::SpirV),
    (b"\x07\x23\x02\x03", Kind::SpirV),
    (
        b"\xca\xfe\xba\xbe",
        Kind::Foreign("a universal binary (take one slice with `lipo -thin`) or a Java class"),
    ),
    (b"\0asm", Kind::Foreign("a WebAssembly module")),
    (b"\x1f\x8b", Kind::Foreign("a file compressed with gzip")),
    (b"\xfd7zXZ", Kind::Foreign("a file compressed with xz")),
    (b"\x28\xb5\x2f\xfd", Kind::Foreign("a file compressed with zstd")),
    (b"BZh", Kind::Foreign("a file compressed with bzip2")),
    (b"PK\x03\x04", Kind::Foreign("a ZIP archive")),
    (b"CPCH", Kind::Foreign("a precompiled header")),
    (b"gpch", Kind::Foreign("a precompiled header")),
    (b"ML\xefR", Kind::Foreign("MLIR bytecode")),
    (b"%PDF-", Kind::Foreign("a PDF document")),
    (b"\x89PNG", Kind::Foreign("a PNG image")),
    (b"version https://git-lfs", Kind::Foreign("a Git LFS pointer (run `git lfs pull`)")),
];

impl Kind {
    /// The kind of a file that starts with these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        let head = &bytes[..bytes.len().min(512)];
        if bitcode::is_bitcode(bytes) {
            return Self::Bitcode;
        }
        if let Some(&(_, kind)) = SIGNATURES.iter().find(|(magic, _)| head.starts_with(magic)) {
            let first = head[2..].iter().find(|&&byte| byte != 0 && !byte.is_ascii_whitespace());
            return if kind == Self::Utf16 && first == Some(&b'[') { Self::CompileCommands } else { kind };
        }
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
        // A comment or a string may hold any byte. A stray one further on gets the parser's located error.
        let mut start = text.iter().take(32).take_while(|byte| !b";\"".contains(byte));
        let is_binary = start.any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        match text.first() {
            _ if head.contains(&0) && object::FileKind::parse(bytes).is_ok() => Self::Object,
            _ if is_binary => Self::Foreign("binary data of an unknown kind"),
            Some(b'[') => Self::CompileCommands,
            Some(b'{') => Self::Foreign("a JSON object"),
            _ => Self::Text,
        }
    }
}

pub(super) fn foreign_message(what: &str) -> String {
    format!("this is {what}, not LLVM IR, bitcode, an object file or an archive")
}

/// A better error than the parser's, for a file whose name says that it needs compiling.
pub(super) fn source_code_error(name: &str) -> Option<Error> {
    let path = Path::new(name);
    let advice = match (path.file_name()?.to_str()?, path.extension()?.to_str()?) {
        (_, "c" | "cc" | "cpp" | "cxx" | "C" | "h" | "hpp" | "m" | "mm" | "cu" | "cl") => {
            "this is source code, not LLVM IR; compile it with `clang -c -emit-llvm`, or give compile_commands.json"
        }
        ("Cargo.toml", _) | (_, "rs") => {
            "this is part of a Rust package, not LLVM IR; run `cargo attrium` there"
        }
        ("CMakeLists.txt", _) => {
            "this is not LLVM IR; configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON and give compile_commands.json"
        }
        (_, "json") => "this is no compilation database, which would start with `[`",
        _ => return None,
    };
    Some(Error::new(name, advice))
}
