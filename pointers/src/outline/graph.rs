//! The constraints of one function, without those that say nothing or that others imply.
//!
//! That makes an outline small, and the same for two bodies that differ only in how they compute.

use attrium_ir::{CallId, GlobalId};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::KeptCall;
use crate::constraint::{Action, Base, Constraints, Node, Word};
use crate::notes::{Notes, Role};
use crate::span::{Region, Span};
use crate::summary::LOCAL;

/// How often the nodes are gone through. What is left then is still true.
const MAX_ROUNDS: usize = 16;

/// A pointer that comes from outside the function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Given {
    Parameter(u32),
    Variadic,
    Result(CallId),
}

/// What a node holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Definition {
    Given(Given),
    Read(Base, Region),
    Any(Vec<Word>),
    /// It has been replaced by this.
    Same(Word),
}

/// What the function does with a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    Write(Region, Word),
    ReadBytes(Region),
    WriteBytes(Region),
    /// A write that leaves no pointer and breaks none, such as one of zeros.
    Clobber(Region),
    Escape,
    Lend,
    Subtract(Word),
}

#[derive(Clone)]
pub(super) struct Graph {
    /// In the order of their numbers, which is that of the code.
    pub order: Vec<Node>,
    pub definitions: FxHashMap<Node, Definition>,
    pub effects: Vec<(Word, Effect)>,
    pub calls: Vec<KeptCall>,
    pub returned: Word,
}

/// The global that a base is the address of.
pub(super) fn global(base: Base) -> Option<GlobalId> {
    match base {
        Base::Function(id) => Some(id),
        Base::Object(object) if object.0 & LOCAL == 0 => Some(GlobalId::from_u32(object.0)),
        _ => None,
    }
}

fn is_followed(word: &Word) -> bool {
    matches!(word.base, Base::Function(_) | Base::Object(_) | Base::Node(_))
}

/// A region from a pointer, as one from its base.
pub(super) fn placed(pointer: Word, region: Region) -> Region {
    Region { starts: pointer.shift + region.starts, ..region }
}

impl Graph {
    pub fn new(
        constraints: Constraints,
        notes: Notes,
        given: Vec<(Node, Given)>,
        calls: Vec<KeptCall>,
        returned: Word,
    ) -> Self {
        // Only an intrinsic is bound here, and none of those calls a function of the program.
        let Constraints { copies, unknowns, escapes, lent, accesses, sites, differences, .. } = constraints;
        let results = calls.iter().filter_map(|call| Some((call.result?, Given::Result(call.id))));
        let mut definitions: FxHashMap<_, _> =
            given.into_iter().chain(results).map(|(node, given)| (node, Definition::Given(given))).collect();
        let mut effects: Vec<(Word, Effect)> =
            escapes.into_iter().map(|(base, _)| (base.into(), Effect::Escape)).collect();
        effects.extend(lent.into_iter().map(|(node, _)| (node.into(), Effect::Lend)));
        effects.extend(differences.into_iter().map(|it| (it.0[0], Effect::Subtract(it.0[1]))));
        let passed =
            sites.iter().flat_map(|site| site.exchange.args.iter().copied().chain([site.callee.into()]));
        effects.extend(passed.map(|word| (word, Effect::Escape)));
        for access in accesses {
            let effect = match access.action {
                Action::Read(node) => {
                    definitions.insert(node, Definition::Read(access.base, access.region));
                    continue;
                }
                Action::Write(value) => Effect::Write(access.region, value),
                Action::ReadBytes(_) => Effect::ReadBytes(access.region),
                Action::WriteBytes(_) => Effect::WriteBytes(access.region),
            };
            effects.push((access.base.into(), effect));
        }
        let written = notes.touches.iter().filter(|touch| match touch.role {
            Role::Store(..) | Role::Fill(_) | Role::Overwrite(_) => true,
            Role::Load(..) | Role::Inspect => false,
        });
        effects.extend(written.map(|touch| (touch.base.into(), Effect::Clobber(touch.region))));
        for (node, word) in
            copies.into_iter().chain(unknowns.into_iter().map(|(node, _)| (node, Word::UNKNOWN)))
        {
            match definitions.entry(node).or_insert(Definition::Any(Vec::new())) {
                Definition::Any(words) => words.push(word),
                _ => unreachable!("nothing is copied to what is given or read"),
            }
        }
        let mut order: Vec<Node> = definitions.keys().copied().collect();
        order.sort_unstable();
        Self { order, definitions, effects, calls, returned }
    }

    /// The bases that are used as values, or that a pointer is written through.
    pub fn followed(&self) -> impl Iterator<Item = Base> {
        let merged = self
            .definitions
            .values()
            .flat_map(|it| if let Definition::Any(words) = it { &words[..] } else { &[] });
        let passed = self.calls.iter().flat_map(|call| call.args.iter().chain([&call.callee]));
        let used = self.effects.iter().flat_map(|&(pointer, effect)| match effect {
            Effect::Write(_, value) if is_followed(&value) => vec![pointer, value],
            Effect::Subtract(other) => vec![pointer, other],
            Effect::Escape | Effect::Lend => vec![pointer],
            _ => Vec::new(),
        });
        merged.chain(passed).copied().chain(used).chain([self.returned]).map(|word| word.base)
    }

    /// A word in terms of the nodes that are left. `is_plain` tells the objects that hold only unknown numbers.
    fn resolve(&self, mut word: Word, is_plain: &dyn Fn(Base) -> bool) -> Word {
        while let Base::Node(node) = word.base {
            match self.definitions.get(&node) {
                Some(Definition::Same(other)) => word = other.shifted(word.shift),
                Some(_) => break,
                None => return Word::NOTHING,
            }
        }
        if word.base == Base::Small || is_plain(word.base) { Word::UNKNOWN } else { word }
    }

    fn simplified(&self, node: Node, is_plain: &dyn Fn(Base) -> bool) -> Option<Definition> {
        Some(match &self.definitions[&node] {
            Definition::Given(_) | Definition::Same(_) => return None,
            &Definition::Read(base, region) => match self.resolve(base.into(), is_plain) {
                pointer if is_followed(&pointer) => Definition::Read(pointer.base, placed(pointer, region)),
                pointer => Definition::Same(pointer),
            },
            Definition::Any(words) => {
                let mut seen = FxHashSet::default();
                let words = words.iter().map(|&word| self.resolve(word, is_plain));
                let words: Vec<Word> =
                    words.filter(|&word| word.base != Base::Nothing && seen.insert(word)).collect();
                // What an offset makes of a function's address is left to the solver.
                if words.iter().any(|word| matches!(word.base, Base::Function(_))) {
                    return Some(Definition::Any(words));
                }
                // A pointer that a loop steps on may have taken any number of steps.
                let (steps, starts): (Vec<Word>, Vec<Word>) =
                    words.iter().partition(|word| word.base == Base::Node(node));
                let walk = Span::ZERO.widen(steps.iter().fold(Span::ZERO, |all, step| all.join(step.shift)));
                match starts.iter().map(|start| start.shifted(walk)).collect::<Vec<_>>() {
                    words if words.len() > 1 => Definition::Any(words),
                    words => Definition::Same(words.first().copied().unwrap_or(Word::NOTHING)),
                }
            }
        })
    }

    /// The merges of nothing but numbers, as the counters of loops are.
    fn counters(&self) -> Vec<Node> {
        let (mut users, mut pending) = (FxHashMap::<Node, Vec<Node>>::default(), Vec::new());
        let merges = self.order.iter().filter_map(|&node| match &self.definitions[&node] {
            Definition::Any(words) => Some((node, words)),
            _ => None,
        });
        for (node, words) in merges.clone() {
            for word in words.iter().map(|&word| self.resolve(word, &|_| false)).filter(is_followed) {
                match word.base {
                    Base::Node(other) if matches!(self.definitions[&other], Definition::Any(_)) => {
                        users.entry(other).or_default().push(node)
                    }
                    _ => pending.push(node),
                }
            }
        }
        let mut points = FxHashSet::default();
        while let Some(node) = pending.pop() {
            pending.extend(users.get(&node).filter(|_| !points.contains(&node)).into_iter().flatten());
            points.insert(node);
        }
        merges.map(|entry| entry.0).filter(|node| !points.contains(node)).collect()
    }

    fn settle(&mut self, is_plain: &dyn Fn(Base) -> bool) {
        for _ in 0..MAX_ROUNDS {
            let (mut is_changed, mut firsts) = (false, FxHashMap::default());
            for node in self.order.clone() {
                let Some(mut new) = self.simplified(node, is_plain) else { continue };
                if !matches!(new, Definition::Same(_)) {
                    let first = *firsts.entry(new.clone()).or_insert(node);
                    new = if first == node { new } else { Definition::Same(first.into()) };
                }
                is_changed |= self.definitions.insert(node, new.clone()) != Some(new);
            }
            for node in self.counters() {
                is_changed = true;
                self.definitions.insert(node, Definition::Same(Word::UNKNOWN));
            }
            if !is_changed {
                break;
            }
        }
        self.substitute(is_plain);
    }

    /// Takes the replaced nodes out of all that names them.
    fn substitute(&mut self, is_plain: &dyn Fn(Base) -> bool) {
        let old = self.clone();
        let resolve = |word| old.resolve(word, is_plain);
        for definition in self.definitions.values_mut() {
            match definition {
                Definition::Any(words) => words.iter_mut().for_each(|word| *word = resolve(*word)),
                Definition::Read(base, region) => {
                    let pointer = resolve((*base).into());
                    (*base, *region) = (pointer.base, placed(pointer, *region));
                }
                Definition::Given(_) | Definition::Same(_) => {}
            }
        }
        for call in &mut self.calls {
            // A small number says that a signal gets no handler.
            let words = call.args.iter_mut().chain([&mut call.callee]);
            words.filter(|word| word.base != Base::Small).for_each(|word| *word = resolve(*word));
        }
        self.returned = resolve(self.returned);
        let (mut pending, mut seen) = (std::mem::take(&mut self.effects), FxHashSet::default());
        while let Some((pointer, effect)) = pending.pop() {
            let pointer = resolve(pointer);
            let base = Word::from(pointer.base);
            let definition =
                if let Base::Node(node) = pointer.base { self.definitions.get(&node) } else { None };
            let effect = match effect {
                Effect::Write(region, value) => Effect::Write(placed(pointer, region), resolve(value)),
                Effect::ReadBytes(region) => Effect::ReadBytes(placed(pointer, region)),
                Effect::WriteBytes(region) => Effect::WriteBytes(placed(pointer, region)),
                Effect::Clobber(region) => Effect::Clobber(placed(pointer, region)),
                Effect::Subtract(other) => Effect::Subtract(resolve(other).base.into()),
                Effect::Escape | Effect::Lend => effect,
            };
            match (effect, definition) {
                _ if !seen.insert((base, effect)) => {}
                (Effect::Subtract(other), _) if !is_followed(&base) || !is_followed(&other) => {
                    pending.extend([(base, Effect::Escape), (other, Effect::Escape)])
                }
                (Effect::Write(_, value), _) if base == Word::UNKNOWN => {
                    pending.push((value, Effect::Escape))
                }
                (Effect::Write(_, Word::NOTHING), _) => {}
                _ if !is_followed(&base) => {}
                (Effect::Escape, Some(Definition::Any(words))) => {
                    pending.extend(words.iter().map(|&word| (word, Effect::Escape)))
                }
                (Effect::Escape, Some(&Definition::Read(from, region))) => {
                    pending.push((from.into(), Effect::ReadBytes(region)))
                }
                _ => self.effects.push((base, effect)),
            }
        }
        self.effects.reverse();
    }

    /// `plain` are the variables that hold only unknown numbers.
    pub fn simplify(&mut self, plain: &FixedBitSet) {
        self.settle(&|base| matches!(base, Base::Object(object) if plain.contains(object.0 as usize)));
        let followed: FxHashSet<Base> = self.followed().collect();
        self.settle(&|base| {
            matches!(base, Base::Object(_)) && global(base).is_none() && !followed.contains(&base)
        });
    }
}
