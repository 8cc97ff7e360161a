//! Inflates with miniz_oxide, whose tables are on the stack. It measures as `tests/stack/paint.c` does.

use std::hint::black_box;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::core::{DecompressorOxide, decompress, inflate_flags};

const PAINTED: usize = 160 * 1024;
const PAINT: u8 = 0xa5;

#[inline(never)]
fn case_inflate(packed: &[u8], unpacked: &mut [u8]) -> usize {
    let flags = inflate_flags::TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF;
    decompress(&mut DecompressorOxide::new(), packed, unpacked, 0, flags).2
}

fn main() {
    let text: Vec<u8> = (0..60_000u32).map(|at| b'a' + (at.wrapping_mul(at) % 23) as u8).collect();
    let (packed, mut unpacked) = (compress_to_vec(&text, 6), vec![0; text.len()]);
    // SAFETY: nothing lives below the stack pointer of a function that makes calls.
    let depth = unsafe {
        let top: *mut u8;
        std::arch::asm!("mov {}, rsp", out(reg) top);
        (1..=PAINTED).for_each(|depth| top.sub(depth).write_volatile(PAINT));
        black_box(case_inflate(black_box(&packed), black_box(&mut unpacked)));
        (1..=PAINTED).rfind(|&depth| top.sub(depth).read_volatile() != PAINT).unwrap_or(0)
    };
    assert!(text == unpacked);
    println!("driver::case_inflate {depth:x}");
}
