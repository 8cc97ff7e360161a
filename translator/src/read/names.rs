//! Makes names unique, which SPIR-V's need not be.

use rustc_hash::FxHashMap;

use super::binary::Text;

/// LLVM refuses a local name of more than 1024 bytes. This leaves room for a suffix.
const MAX_NAME_BYTES: usize = 1000;

/// What is kept of a name that is no symbol.
pub fn shortened(name: &[u8]) -> &[u8] {
    &name[..name.len().min(MAX_NAME_BYTES)]
}

/// The names that are taken,, each with the last suffix that was tried for it.
#[derive(Default)]
pub struct Names(FxHashMap<Text, u32>);

impl Names {
    pub fn is_taken(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    /// Takes `name`, or if that is taken `name.1`, `name.2` and so on. The empty name is never taken.
    pub fn take(&mut self, name: &[u8]) -> Text {
        let mut unique = Text::from_slice(name);
        while self.is_taken(&unique) {
            let suffix = self.0.get_mut(name).map_or(0, |suffix| {
                *suffix += 1;
                *suffix
            });
            unique.truncate(name.len());
            unique.extend(format!(".{suffix}").bytes());
        }
        if !unique.is_empty() {
            self.0.insert(unique.clone(), 0);
        }
        unique
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_avoids_the_names_that_have_one() {
        let mut names = Names::default();
        let taken = ["a", "a.1", "a", "a.2", "", ""].map(|name| names.take(name.as_bytes()).to_vec());
        assert_eq!(taken, ["a", "a.1", "a.2", "a.2.1", "", ""].map(|name| name.as_bytes().to_vec()));
    }
}
