//! Finds the models of a name, among thousands of names and wildcards.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Wildcard = (Box<[u8]>, usize);

/// The numbers of the models, by name.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    exact: FxHashMap<Box<[u8]>, SmallVec<[usize; 2]>>,
    /// Sorted.
    prefixes: Vec<Wildcard>,
    suffixes: Vec<Wildcard>,
}

impl Index {
    pub fn extend(&mut self, names: impl Iterator<Item = (String, usize)>) {
        for (name, model) in names {
            match (name.strip_prefix('*'), name.strip_suffix('*')) {
                (Some(suffix), _) => self.suffixes.push((suffix.as_bytes().into(), model)),
                (_, Some(prefix)) => self.prefixes.push((prefix.as_bytes().into(), model)),
                _ => self.exact.entry(name.into_bytes().into()).or_default().push(model),
            }
        }
        self.prefixes.sort();
    }

    pub fn get(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        let exact = self.exact.get(name).into_iter().flatten().copied();
        let suffixed = self.suffixes.iter().filter(|entry| name.ends_with(&entry.0));
        exact.chain(self.prefixes_of(name).chain(suffixed).map(|entry| entry.1))
    }

    /// The last entry that is not after the name either starts it, or shows how much of it an earlier one can match.
    fn prefixes_of(&self, mut name: &[u8]) -> impl Iterator<Item = &Wildcard> {
        let mut left = &self.prefixes[..];
        std::iter::from_fn(move || {
            loop {
                let last;
                (last, left) = left[..left.partition_point(|entry| *entry.0 <= *name)].split_last()?;
                let shared = last.0.iter().zip(name).take_while(|(a, b)| a == b).count();
                if shared == last.0.len() {
                    return Some(last);
                }
                name = &name[..shared];
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::models::Models;

    #[test]
    fn the_builtin_tables_parse_and_name_each_function_once() {
        let models = Models::builtin();
        assert!(models.index.exact.len() > 3000);
        assert!(models.models.iter().all(|model| model.standard));
        let repeated = models.index.exact.iter().filter(|(_, numbers)| numbers.len() > 1);
        let repeated: Vec<_> = repeated.map(|(name, _)| String::from_utf8_lossy(name)).collect();
        assert!(repeated.is_empty(), "{repeated:?}");
    }

    proptest! {
        #[test]
        fn every_prefix_of_a_name_is_found(prefixes in prop::collection::vec("[ab]{1,4}", 0..12), name in "[ab]{0,5}") {
            let mut index = Index::default();
            index.extend(prefixes.iter().map(|prefix| format!("{prefix}*")).zip(0..));
            let mut found: Vec<usize> = index.get(name.as_bytes()).collect();
            found.sort_unstable();
            let expected: Vec<usize> = (0..prefixes.len()).filter(|&at| name.starts_with(&prefixes[at])).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
