//! Bounds what short records can stand for: a few bits may name a huge integer, a long name or a far argument.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::bitcode::fault::{Result, fault};
use crate::limits::MAX_IMPLIED_BYTES;

/// What any record may take.
const FREE_BYTES: usize = 512;

/// The bytes that are left for the large things of one file.
#[derive(Default)]
pub struct Budget(AtomicUsize);

impl Budget {
    pub fn for_file(len: usize) -> Self {
        Self(AtomicUsize::new(MAX_IMPLIED_BYTES.saturating_add(len.saturating_mul(4))))
    }

    /// Call this before making `what`.
    #[inline]
    pub fn spend(&self, bytes: usize, what: &str) -> Result<()> {
        if bytes <= FREE_BYTES {
            return Ok(());
        }
        let spent = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes));
        spent.map(drop).map_err(|_| fault!("{what} would take far more memory than the file's size warrants"))
    }

    /// Call this before making an integer constant.
    #[inline]
    pub fn spend_on_integer(&self, bits: u32) -> Result<()> {
        self.spend(bits as usize / 8, "wide integers")
    }
}
