//! The sets that a library function is in, and the stack that it takes, by its name.

use attrium_ir::{AttrKind, Attribute};

use super::{Activities, Hazards, Model, Models, Note};

/// The sets that a function is in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Membership {
    /// Those that it is there for.
    pub surely: Hazards,
    /// Those, and the ones that cannot be ruled out.
    pub possibly: Hazards,
}

/// The most stack that a call of a library function takes, apart from its callbacks.
#[derive(Clone, Copy, Debug)]
pub struct StatedStack {
    pub bytes: u64,
    /// Whether Attrium's own table says so, and not the user.
    pub is_builtin: bool,
    /// The number of the summary that says so, if one does.
    pub summary: Option<usize>,
    /// Whether the functions that end the process are not counted.
    pub leaves_out_exits: bool,
}

impl Model {
    /// What follows from the model alone. The built-in tables list all members of the sets that this leaves out.
    fn membership(&self, is_builtin: bool) -> Membership {
        let has = |kind| self.attributes.contains(&Attribute::Flag(kind));
        let does_io = self.activities.contains(Activities::IO);
        let mut possibly = Hazards::SIGNAL_UNSAFE;
        possibly.set(Hazards::BLOCK, does_io || self.activities.contains(Activities::LOCK));
        if is_builtin {
            return Membership { surely: Hazards::SIGNAL_UNSAFE, possibly };
        }
        possibly.set(Hazards::FILE | Hazards::NETWORK | Hazards::PROCESS, does_io);
        possibly.set(Hazards::ABORT, !has(AttrKind::WillReturn));
        possibly.set(Hazards::ENVIRONMENT, !self.only_computes());
        Membership { surely: Hazards::empty(), possibly }
    }
}

impl Models {
    /// The notes about a name, in the order that they were added, each with its number.
    fn notes_of(&self, name: &[u8]) -> impl DoubleEndedIterator<Item = (usize, Note)> {
        let mut numbers: Vec<usize> = self.note_index.get(name).collect();
        numbers.sort_unstable();
        numbers.into_iter().map(|number| (number, self.notes[number]))
    }

    /// The sets that the library function of this name is in. One with no model may be in any other too.
    pub fn membership(&self, name: &[u8]) -> Membership {
        let model = self.index.get(name).filter(|&at| self.models[at].summary.is_none()).max();
        let model = model.map(|at| self.models[at].membership(at < self.builtin_count));
        self.notes_of(name).fold(
            model.unwrap_or_default(),
            |Membership { surely, possibly }, note| match note.1 {
                Note::In(set) => Membership { surely: surely | set, possibly: possibly | set },
                Note::MaybeIn(set) => Membership { surely: surely - set, possibly: possibly | set },
                Note::NotIn(set) => Membership { surely: surely - set, possibly: possibly - set },
                Note::Stack(_) | Note::SummarisedStack(..) => Membership { surely, possibly },
            },
        )
    }

    /// The stack that the library function of this name takes, if a file says so.
    pub fn stack(&self, name: &[u8]) -> Option<StatedStack> {
        self.notes_of(name).rev().find_map(|(number, note)| match note {
            Note::Stack(bytes) => Some(StatedStack {
                bytes,
                is_builtin: number < self.builtin_note_count,
                summary: None,
                leaves_out_exits: false,
            }),
            Note::SummarisedStack(bytes, summary, leaves_out_exits) => {
                Some(StatedStack { bytes, is_builtin: false, summary: Some(summary), leaves_out_exits })
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_note_overrides_an_earlier_one_and_the_model() {
        let mut models = Models::builtin();
        let text = "attrium-models 1\nlog_(line|word)(*): does(io) willreturn\n\
            @file except = log_line\n@network = log_word\n@block except = read\n@stack 64 = log_*";
        models.add("mine", text).unwrap();
        let [line, word, read] = [&b"log_line"[..], b"log_word", b"read"].map(|name| models.membership(name));
        assert!(!line.possibly.intersects(Hazards::FILE | Hazards::ABORT) && line.surely.is_empty());
        assert!(word.possibly.contains(Hazards::FILE) && word.surely == Hazards::NETWORK);
        assert!(read.possibly.is_empty());
        assert_eq!(models.stack(b"log_line").map(|stack| (stack.bytes, stack.is_builtin)), Some((64, false)));
        let error = models.add("mine", "attrium-models 1\n@files = f").unwrap_err();
        assert!(error.message.starts_with("expected @stack, @block"), "{error}");
    }
}
