//! Tells a loop's next items to a function that prefetches them.

/// How many items ahead a loop looks. Each step follows one more pointer.
pub const LOOK_AHEAD: usize = 4;

/// Before the item `at`: shows `prefetch` the later items, each with its distance. Every item is shown once with each
/// distance from [`LOOK_AHEAD`] down to 1, so the first ones are shown at once.
#[inline]
pub fn look_ahead<T: Copy>(items: &[T], at: usize, prefetch: impl Fn(T, usize)) {
    for distance in (1..=LOOK_AHEAD).rev() {
        let first = if at == 0 { 0 } else { at + distance };
        let shown = items.iter().take(at + distance + 1).skip(first);
        shown.for_each(|&item| prefetch(item, distance));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn each_item_is_shown_at_each_distance_before_its_turn() {
        for count in 0..10 {
            let (items, shown) = (Vec::from_iter(0..count), RefCell::new(vec![Vec::new(); count]));
            for at in 0..count {
                look_ahead(&items, at, |item, distance| shown.borrow_mut()[item].push(distance));
                assert_eq!(shown.borrow()[at], [4, 3, 2, 1]);
            }
        }
    }
}
