//! Writes WAV files with sound and unsound settings, and reads every one-byte damage of them.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Cursor;
use std::panic::catch_unwind;

use hound::{Result, SampleFormat, WavReader, WavSpec, WavWriter};

/// Reserves room for 8 samples, and then writes `count`.
fn write(spec: WavSpec, count: i16) -> Result<Vec<u8>> {
    let mut writer = WavWriter::new(File::create("sound.wav")?, spec)?;
    for sample in 0..12_i16 {
        writer.write_sample(sample)?;
    }
    if spec.bits_per_sample == 16 {
        let mut block = writer.get_i16_writer(black_box(8));
        for sample in 0..count {
            block.write_sample(sample);
        }
        block.flush()?;
    }
    writer.finalize()?;
    Ok(fs::read("sound.wav")?)
}

fn read(file: &[u8]) -> Result<()> {
    let mut reader = WavReader::new(Cursor::new(file))?;
    for time in [0, reader.duration(), u32::MAX] {
        reader.seek(black_box(time))?;
        black_box(reader.samples::<i32>().next());
    }
    Ok(())
}

fn main() {
    let settings =
        [(2, 8000, 16, 8), (3, 8000, 24, 8), (1, 8000, 16, 7), (1, 8000, 16, 9), (1, 0, 8, 8), (1, 1, 5, 8)];
    for (channels, sample_rate, bits_per_sample, count) in black_box(settings) {
        for sample_format in [SampleFormat::Int, SampleFormat::Float] {
            let spec = WavSpec { channels, sample_rate, bits_per_sample, sample_format };
            let Ok(Ok(file)) = catch_unwind(|| write(spec, count)) else { continue };
            for place in 0..file.len() {
                let _ = catch_unwind(|| read(&file[..place]));
                for byte in [0, 1, 3, 0x80, 0xff] {
                    let mut damaged = file.clone();
                    damaged[place] = byte;
                    let _ = catch_unwind(|| read(&damaged));
                }
            }
        }
    }
}
