//! The names of a body's values, in one buffer.

use crate::Value;

#[derive(Clone, Copy, Debug)]
struct Entry {
    value: Value,
    start: u32,
    len: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    text: Vec<u8>,
    /// Sorted by value once finished.
    entries: Vec<Entry>,
}

impl Names {
    pub fn push(&mut self, value: Value, name: &[u8]) {
        self.entries.push(Entry { value, start: self.text.len() as u32, len: name.len() as u32 });
        self.text.extend_from_slice(name);
    }

    pub fn finish(&mut self) {
        self.entries.sort_unstable_by_key(|entry| entry.value);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
    }

    fn text(&self, entry: &Entry) -> &[u8] {
        &self.text[entry.start as usize..][..entry.len as usize]
    }

    pub fn get(&self, value: Value) -> Option<&[u8]> {
        let index = self.entries.binary_search_by_key(&value, |entry| entry.value).ok()?;
        Some(self.text(&self.entries[index]))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Value, &[u8])> {
        self.entries.iter().map(|entry| (entry.value, self.text(entry)))
    }
}
