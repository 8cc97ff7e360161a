//! An append-only set that hands out dense ids, shared between threads.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

/// A power of two.
const SHARDS: usize = 32;

/// Aligned so that two threads on different shards do not share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashTable<Entry>>);

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    id: u32,
}

/// Reading an item takes no lock; interning locks one shard.
pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    shards: Box<[Shard]>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), shards: (0..SHARDS).map(|_| Shard::default()).collect() }
    }
}

/// The table reads both the lowest and the highest bits of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Interner<T> {
    fn locate(&self, key: &(impl Hash + ?Sized)) -> (&Shard, u32) {
        let hash = FxBuildHasher.hash_one(key);
        (&self.shards[(hash >> 40) as usize & (self.shards.len() - 1)], hash as u32)
    }

    /// The id of the item that `matches`, made by `make` if there is none. `key` is only hashed.
    pub fn intern(
        &self,
        key: &(impl Hash + ?Sized),
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> u32 {
        let (shard, hash) = self.locate(key);
        let mut table = shard.0.lock();
        if let Some(entry) = table.find(spread(hash), |e| e.hash == hash && matches(self.get(e.id))) {
            return entry.id;
        }
        let id = self.push(make());
        table.insert_unique(spread(hash), Entry { hash, id }, |e| spread(e.hash));
        id
    }

    pub fn find(&self, key: &(impl Hash + ?Sized), matches: impl Fn(&T) -> bool) -> Option<u32> {
        let (shard, hash) = self.locate(key);
        shard.0.lock().find(spread(hash), |e| e.hash == hash && matches(self.get(e.id))).map(|e| e.id)
    }

    /// Joins the shards, which for a few items take more memory than those do.
    pub fn join_shards(&mut self) {
        let mut table = HashTable::with_capacity(self.len());
        for entry in self.shards.iter_mut().flat_map(|shard| shard.0.get_mut().drain()) {
            table.insert_unique(spread(entry.hash), entry, |e| spread(e.hash));
        }
        self.shards = Box::new([Shard(Mutex::new(table))]);
    }

    /// Adds an item that is equal to no other.
    pub fn push(&self, item: T) -> u32 {
        self.items.push(item) as u32
    }

    #[inline]
    pub fn get(&self, id: u32) -> &T {
        &self.items[id as usize]
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|entry| entry.1)
    }

    pub fn len(&self) -> usize {
        self.items.count()
    }
}
