//! Compresses into buffers of every size, and decompresses whole, cut and damaged blocks.

use std::panic::catch_unwind;

use lz4_flex::block::{compress_into, compress_prepend_size, decompress, decompress_into, uncompressed_size};

fn unpack(packed: &[u8], size: usize) {
    let _ = catch_unwind(|| uncompressed_size(packed).is_ok());
    let block = packed.get(4..).unwrap_or_default();
    for room in [0, size / 2, size, size + 100] {
        let _ = catch_unwind(|| decompress_into(block, &mut vec![0; room]));
        let _ = catch_unwind(|| decompress(block, room));
    }
}

fn main() {
    let noise: Vec<u8> = (0..300_u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let text = b"to be or not to be, that is the question: to be or not".repeat(4);
    for input in [&[][..], b"short", &[7; 600], &noise, &text] {
        for room in 0..2 * input.len() + 30 {
            let _ = catch_unwind(|| compress_into(input, &mut vec![0; room]));
        }
        let packed = compress_prepend_size(input);
        for place in 0..packed.len() {
            unpack(&packed[..=place], input.len());
            for byte in [0, 1, 0x0f, 0xf0, 0xff] {
                let mut damaged = packed.clone();
                damaged[place] = byte;
                unpack(&damaged, input.len());
            }
        }
    }
    // A long input gets a wider hash table.
    let long = noise.repeat(300);
    let _ = catch_unwind(|| compress_into(&long, &mut vec![0; 2 * long.len()]));
    unpack(&compress_prepend_size(&long), long.len());
    // The size may come from the input too.
    let _ = catch_unwind(|| decompress(&[0], usize::MAX));
}
