//! Asks the processor for memory a little before it is read.
//!
//! A pass over a large program finds no function in the cache, and each has a few dozen small tables. Waiting for those
//! one by one took up to half of a pass. So a loop fetches the functions that come next, one level of pointers at a time.

const LINE_BYTES: usize = 64;
/// The processor finds the rest of a longer table by itself.
const MAX_BYTES: usize = 16 * LINE_BYTES;
const SECOND_LEVEL: i32 = 1;

/// Starts to load the first bytes of `item` into the cache. It changes no result.
#[inline]
pub fn prefetch<T: ?Sized>(item: &T) {
    let start = std::ptr::from_ref(item).cast::<u8>();
    let end = start.wrapping_add(size_of_val(item).min(MAX_BYTES));
    let mut line = if start == end { end } else { start.map_addr(|address| address & !(LINE_BYTES - 1)) };
    while line < end {
        branches::prefetch_read_data::<u8, SECOND_LEVEL>(line);
        line = line.wrapping_add(LINE_BYTES);
    }
}
