//! Inputs for each kernel in tests/cases/kernels, and its results as plain Rust computes them.

use attrium_oracle::launch::{Argument, Buffers, Launch};
use attrium_oracle::number::Format;

/// What the first buffer has to hold.
enum Wanted {
    Bytes(Vec<u8>),
    /// Floats, to a part in 10,000 of the largest.
    Near(Vec<f32>),
    /// Integers in any order, and their number in the second buffer.
    Unordered(Vec<i32>),
}

pub struct Case {
    pub launch: Launch,
    wanted: Wanted,
}

fn bytes<T: Copy, const N: usize>(values: &[T], encode: fn(T) -> [u8; N]) -> Vec<u8> {
    values.iter().flat_map(|&value| encode(value)).collect()
}

fn words<T>(buffers: &Buffers, index: usize, decode: fn([u8; 4]) -> T) -> Vec<T> {
    let bytes = buffers.bytes(index).expect("every byte is defined");
    bytes.as_chunks().0.iter().map(|&word| decode(word)).collect()
}

/// Numbers below `bound` that follow no pattern.
fn noise(count: usize, bound: u64) -> impl Iterator<Item = u64> {
    (1..=count as u64)
        .map(move |index| ((index * index + bound).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 24) % bound)
}

fn room(bytes: usize) -> Argument {
    Argument::Buffer(vec![0; bytes])
}

fn ints<const N: usize>(values: [usize; N]) -> Vec<Argument> {
    values.map(|value| Argument::int(value as i32)).into()
}

impl Case {
    #[track_caller]
    pub fn check(&self, found: &Buffers) {
        match &self.wanted {
            Wanted::Bytes(wanted) => {
                let wanted = Buffers(vec![wanted.iter().copied().map(Some).collect()]);
                wanted.admits(&Buffers(found.0[..1].into())).unwrap();
            }
            Wanted::Near(wanted) => {
                let tolerance = wanted.iter().fold(0f32, |most, value| most.max(value.abs())) * 1e-4;
                for (index, (found, wanted)) in
                    words(found, 0, f32::from_le_bytes).iter().zip(wanted).enumerate()
                {
                    assert!((found - wanted).abs() <= tolerance, "element {index} is {found}, not {wanted}");
                }
            }
            Wanted::Unordered(wanted) => {
                assert_eq!(words(found, 1, u32::from_le_bytes), [wanted.len() as u32]);
                let mut kept = words(found, 0, i32::from_le_bytes);
                kept[..wanted.len()].sort_unstable();
                assert_eq!(kept[..wanted.len()], *wanted);
            }
        }
    }
}

/// The depth is no multiple of a tile's, so the last blocks reach past the surfaces.
pub fn gemm() -> Case {
    let (m, n, k) = (32, 64, 80);
    let a: Vec<f64> = noise(m * k, 17).map(|value| value as f64 / 4.0 - 2.0).collect();
    let b: Vec<f64> = noise(k * n, 23).map(|value| value as f64 / 2.0 - 5.0).collect();
    let element = |at: usize| (0..k).map(|d| a[at / n * k + d] * b[d * n + at % n]).sum::<f64>() as f32;
    let wanted = Wanted::Bytes(bytes(&(0..m * n).map(element).collect::<Vec<_>>(), f32::to_le_bytes));
    let halves =
        |values| Argument::Buffer(bytes(values, |value| (Format::Half.encode(value) as u16).to_le_bytes()));
    let arguments = [vec![room(4 * m * n), halves(&a), halves(&b)], ints([m, n, k])].concat();
    Case { launch: Launch::new("gemm", arguments).with_grid([2, 2, 1], [16, 1, 1]), wanted }
}

pub fn transpose() -> Case {
    let (width, height) = (21, 13);
    let matrix: Vec<f32> = (0..width * height).map(|at| at as f32).collect();
    let turned: Vec<f32> = (0..width * height).map(|at| matrix[at % height * width + at / height]).collect();
    let arguments = [vec![room(4 * matrix.len()), Argument::floats(&matrix)], ints([width, height])].concat();
    let launch = Launch::new("transpose", arguments).with_grid([2, 1, 1], [16, 16, 1]);
    Case { launch, wanted: Wanted::Bytes(bytes(&turned, f32::to_le_bytes)) }
}

/// The work-groups end in a subgroup that is not full.
pub fn histogram() -> Case {
    let data: Vec<u8> = noise(700, 251).map(|value| value as u8).collect();
    let mut counts = [0u32; 256];
    data.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let arguments = [vec![room(1024), Argument::Buffer(data.clone())], ints([data.len()])].concat();
    let launch = Launch::new("histogram", arguments).with_size(80, 40);
    Case { launch, wanted: Wanted::Bytes(bytes(&counts, u32::to_le_bytes)) }
}

pub fn softmax() -> Case {
    let (rows, columns) = (4, 37);
    let matrix: Vec<f32> = noise(rows * columns, 100).map(|value| value as f32 / 16.0 + 200.0).collect();
    let normalised = matrix.chunks(columns).flat_map(|row| {
        let sum: f64 = row.iter().map(|&value| f64::from(value).exp()).sum();
        row.iter().map(move |&value| (f64::from(value).exp() / sum) as f32)
    });
    let arguments = [vec![room(4 * matrix.len()), Argument::floats(&matrix)], ints([columns])].concat();
    Case {
        launch: Launch::new("softmax", arguments).with_size(64, 32),
        wanted: Wanted::Near(normalised.collect()),
    }
}

pub fn compact() -> Case {
    let values: Vec<i32> = noise(90, 200).map(|value| value as i32 - 100).collect();
    let mut kept: Vec<i32> = values.iter().copied().filter(|&value| value > 7).collect();
    kept.sort_unstable();
    let arguments =
        [vec![room(4 * values.len()), room(4), Argument::ints(&values)], ints([values.len(), 7])].concat();
    Case { launch: Launch::new("compact", arguments).with_size(96, 32), wanted: Wanted::Unordered(kept) }
}

/// No point here is so near the edge that the way of rounding changes its time.
pub fn mandelbrot() -> Case {
    let (width, height, limit, [left, top, step]) = (32, 8, 40, [-2.03125, -0.78125, 0.09375]);
    let colour = |at: i32| {
        let c = (left + f64::from(at % width) * step, top + f64::from(at / width) * step);
        let orbit =
            std::iter::successors(Some((0.0, 0.0)), |&(x, y)| Some((x * x - y * y + c.0, 2.0 * x * y + c.1)));
        match orbit.take(limit).position(|(x, y): (f64, f64)| x * x + y * y > 4.0) {
            Some(time) => [time as u8, (time as u8).saturating_mul(8), 255 - time as u8, 255],
            None => [0, 0, 0, 255],
        }
    };
    let view = [left, top, step].map(|value| Argument::float(value as f32));
    let arguments = [vec![room(4 * (width * height) as usize)], view.into(), ints([limit])].concat();
    let launch = Launch::new("mandelbrot", arguments).with_grid([4, 2, 1], [8, 4, 1]);
    Case { launch, wanted: Wanted::Bytes((0..width * height).flat_map(colour).collect()) }
}

pub fn nbody() -> Case {
    let (count, softening) = (32, 0.5);
    let numbers: Vec<f32> = noise(4 * count, 1000).map(|value| value as f32 / 100.0).collect();
    let bodies = numbers.as_chunks::<4>().0;
    let pull = |on: &[f32; 4], by: &[f32; 4], axis: usize| {
        let square: f32 = (0..3).map(|axis| (by[axis] - on[axis]).powi(2)).sum();
        by[3] * (by[axis] - on[axis]) / (square + softening).powf(1.5)
    };
    let acceleration =
        |on| [0, 1, 2, 3].map(|axis| bodies.iter().filter(|_| axis < 3).map(|by| pull(on, by, axis)).sum());
    let arguments = vec![
        room(16 * count),
        Argument::floats(&numbers),
        Argument::int(count as i32),
        Argument::float(softening),
    ];
    let launch = Launch::new("nbody", arguments).with_size(count as u32, 16);
    Case { launch, wanted: Wanted::Near(bodies.iter().flat_map(acceleration).collect()) }
}

pub fn median() -> Case {
    let (width, height) = (11, 5);
    let image: Vec<u16> = noise(width * height, 65_000).map(|value| value as u16).collect();
    let near = |centre: usize, offset: usize, size: usize| (centre + offset).saturating_sub(2).min(size - 1);
    let filtered = (0..image.len()).map(|at| {
        let pixel =
            |i: usize| image[near(at / width, i / 5, height) * width + near(at % width, i % 5, width)];
        *(0..25).map(pixel).collect::<Vec<_>>().select_nth_unstable(12).1
    });
    let wanted = Wanted::Bytes(bytes(&filtered.collect::<Vec<_>>(), u16::to_le_bytes));
    let buffers = vec![room(2 * image.len()), Argument::Buffer(bytes(&image, u16::to_le_bytes))];
    let launch = Launch::new("median", [buffers, ints([width, height, 2])].concat());
    Case { launch: launch.with_grid([2, 2, 1], [8, 4, 1]), wanted }
}

/// The table is nearly full, so that searches are long and wrap around. It lacks the last keys.
pub fn lookup() -> Case {
    let (slots, stored) = (43, 39);
    let keys: Vec<u64> = (1..=64u64).map(|index| index.wrapping_mul(0xd134_2543_de82_ef95)).collect();
    let mut table = vec![[0u64; 2]; slots];
    for (value, &key) in (0..stored).zip(&keys) {
        let home = ((key ^ key >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        let free = (home..).find(|at| table[at % slots][0] == 0).unwrap();
        table[free % slots] = [key, value];
    }
    let values: Vec<i32> = (0..64).map(|index| if index < stored { index as i32 } else { -1 }).collect();
    let inputs = [&keys, table.as_flattened()].map(|words| Argument::Buffer(bytes(words, u64::to_le_bytes)));
    let launch = Launch::new("lookup", [vec![room(4 * keys.len())], inputs.into(), ints([slots])].concat());
    Case { launch: launch.with_size(64, 32), wanted: Wanted::Bytes(bytes(&values, i32::to_le_bytes)) }
}
