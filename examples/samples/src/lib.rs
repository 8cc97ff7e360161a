//! Ways to read a table of samples, of which one can panic and one blocks.

/// The index is masked, so it is always in bounds.
pub fn wrapped(table: &[f32; 256], phase: usize) -> f32 {
    table[phase & 255]
}

fn neighbour(table: &[f32], at: usize) -> f32 {
    table[at + 1]
}

/// The last sample has no neighbour.
pub fn interpolated(table: &[f32], at: usize, weight: f32) -> f32 {
    match table.get(at) {
        Some(sample) => sample + (neighbour(table, at) - sample) * weight,
        None => 0.0,
    }
}

fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(1));
}

/// It puts the whole thread to sleep, and with it every other task.
pub async fn settled(sample: f32) -> f32 {
    settle();
    sample
}
