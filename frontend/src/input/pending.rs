//! Stands in for the bitcode reader until that is here.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}
pub fn read(file: &str, _: &[u8]) -> Result<Vec<attrium_ir::Module>, crate::Error> {
    Err(crate::Error::new(file, "bitcode cannot be read yet"))
}
