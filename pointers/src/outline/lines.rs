//! Spells the flows of a function. Names and order come from what the flows are, and not from the order of the code.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;

use attrium_ir::{CallId, EntityRef, GlobalId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::graph::{Definition, Effect, Given, Graph, global};
use crate::constraint::{Base, Word};
use crate::span::{Region, Span};

/// Neighbouring accesses are joined up to this size, beyond which the solver counts a region as wide.
const MAX_JOINED_BYTES: i64 = 32;
/// How deep the definitions of two nodes are compared, to order them.
const HASH_ROUNDS: usize = 3;

/// The pointers of one call.
#[derive(Default)]
pub struct CallFlows {
    /// What it calls.
    pub callee: String,
    /// Its arguments. One more than it has stands for its caller's variadic ones.
    pub args: Vec<String>,
    /// The name of its result, if that is used.
    pub result: Option<String>,
    /// How it gets its callee, if it is indirect.
    pub marks: Vec<String>,
}

/// What a function does with pointers.
#[derive(Default)]
pub struct Flows {
    /// The names of the parameters that are used, by position.
    pub params: BTreeMap<u32, String>,
    /// The statements other than the calls, which they come before.
    pub lines: Vec<String>,
    /// In the order that was asked for. One of an intrinsic or of assembly is empty.
    pub calls: Vec<CallFlows>,
}

struct Speller<'s> {
    graph: &'s Graph,
    names: &'s [String],
    hashes: FxHashMap<Base, u64>,
    numbers: FxHashMap<Base, usize>,
    /// What has a number, in that order.
    numbered: Vec<Base>,
}

fn offsets(span: Span) -> String {
    let bound = |offset: i64| if Span::is_bound(offset) { offset.to_string() } else { String::new() };
    match span.parts() {
        [0, 0, ..] => String::new(),
        [offset, _, 0, _] => format!("+{offset}"),
        [first, last, stride, phase] => format!("+{}..{}/{stride}/{phase}", bound(first), bound(last)),
    }
}

/// Whether `outer` has no gaps, and has all the bytes of `inner`.
fn covers(outer: Region, inner: Region) -> bool {
    let (all, part) = (outer.extent(), inner.extent());
    (outer.starts, outer.size) == (inner.starts, inner.size)
        || outer.is_solid() && all.contains(part.start()) && all.contains(part.end())
}

/// The same bytes, in few regions.
fn joined(regions: Vec<Region>) -> Vec<Region> {
    let (mut solid, strided): (Vec<_>, Vec<_>) =
        regions.into_iter().filter(|it| it.size > 0).partition(|it| it.is_solid());
    solid.sort_unstable_by_key(|region| region.extent().into_inner());
    let mut runs: Vec<(i64, i64)> = Vec::new();
    for (first, last) in solid.into_iter().map(|region| region.extent().into_inner()) {
        match runs.last_mut() {
            Some(run)
                if first <= run.1
                    || first == run.1 + 1 && (last - run.0 < MAX_JOINED_BYTES || !Span::is_bound(last)) =>
            {
                run.1 = run.1.max(last)
            }
            _ => runs.push((first, last)),
        }
    }
    let region = |(first, last): (i64, i64)| match Span::is_bound(first) && Span::is_bound(last) {
        true => Region::bytes(Span::at(first), Some((last - first + 1) as u64)),
        false => Region::bytes(Span::between(first..=last), Some(1)),
    };
    let runs: Vec<Region> = runs.into_iter().map(region).collect();
    let is_needed = |region: &Region| !runs.iter().any(|&run| covers(run, *region));
    let strided: BTreeSet<Region> =
        strided.into_iter().filter(is_needed).map(|it| Region { aligned: false, ..it }).collect();
    runs.iter().copied().chain(strided).collect()
}

impl Speller<'_> {
    fn definition(&self, base: Base) -> Option<&Definition> {
        if let Base::Node(node) = base { self.graph.definitions.get(&node) } else { None }
    }

    /// What a base is, whichever number it has in the graph.
    fn hash(&self, base: Base) -> u64 {
        match global(base) {
            Some(id) => FxBuildHasher.hash_one(&self.names[id.index()]),
            None if matches!(base, Base::Node(_) | Base::Object(_)) => {
                self.hashes.get(&base).copied().unwrap_or(0)
            }
            None => FxBuildHasher.hash_one(base),
        }
    }

    fn key(&self, word: Word) -> (Option<usize>, u64, Span) {
        (self.numbers.get(&word.base).copied(), self.hash(word.base), word.shift)
    }

    fn hash_nodes(&mut self, calls: &FxHashMap<CallId, usize>) {
        for &node in std::iter::repeat_n(&self.graph.order, HASH_ROUNDS).flatten() {
            let hash = match &self.graph.definitions[&node] {
                Definition::Given(Given::Result(call)) => FxBuildHasher.hash_one((0, calls.get(call))),
                Definition::Given(given) => FxBuildHasher.hash_one((1, given)),
                Definition::Read(base, region) => FxBuildHasher.hash_one((2, self.hash(*base), region)),
                Definition::Any(words) => words
                    .iter()
                    .fold(3, |all: u64, &word| all.wrapping_add(FxBuildHasher.hash_one(self.key(word)))),
                Definition::Same(_) => continue,
            };
            self.hashes.insert(Base::Node(node), hash);
        }
    }

    /// Numbers a base and all that it is made from. A read comes after the pointer that it goes through.
    fn number(&mut self, base: Base) {
        let mut pending = VecDeque::from([base]);
        while let Some(base) = pending.pop_front() {
            let through = |&base: &Base| match self.definition(base) {
                Some(&Definition::Read(from, _)) => Some(from),
                _ => None,
            };
            let is_new = |base: &Base| {
                matches!(base, Base::Node(_) | Base::Object(_))
                    && global(*base).is_none()
                    && !self.numbers.contains_key(base)
            };
            let chain: Vec<Base> = std::iter::successors(Some(base), through)
                .take(self.graph.order.len() + 1)
                .take_while(is_new)
                .collect();
            for base in chain.into_iter().rev() {
                self.numbers.insert(base, self.numbered.len());
                self.numbered.push(base);
                if let Some(Definition::Any(words)) = self.definition(base) {
                    let mut words = words.clone();
                    words.sort_by_key(|&word| self.key(word));
                    pending.extend(words.iter().map(|word| word.base));
                }
            }
        }
    }

    fn word(&self, word: Word) -> String {
        let base = match (word.base, global(word.base)) {
            (_, Some(id)) => self.names[id.index()].clone(),
            (Base::Nothing, _) => "null".into(),
            (Base::Small, _) => "small".into(),
            (base, _) => {
                return self
                    .numbers
                    .get(&base)
                    .map_or("?".into(), |number| format!("%{number}{}", offsets(word.shift)));
            }
        };
        base + &offsets(word.shift)
    }

    fn region(&self, base: Base, region: Region) -> String {
        format!(
            "{} {}{}",
            self.word(Word { base, shift: region.starts }),
            region.size,
            if region.aligned { "a" } else { "" }
        )
    }

    fn defining_line(&self, base: Base) -> Option<String> {
        let text = match self.definition(base) {
            None => "object".into(),
            Some(Definition::Given(Given::Variadic)) => "variadic".into(),
            Some(Definition::Given(_) | Definition::Same(_)) => return None,
            Some(&Definition::Read(from, region)) => format!("read {}", self.region(from, region)),
            Some(Definition::Any(words)) => {
                let words: BTreeSet<String> = words.iter().map(|&word| self.word(word)).collect();
                format!("any {}", Vec::from_iter(words).join(" "))
            }
        };
        Some(format!("{} = {text}", self.word(base.into())))
    }

    fn effect_lines(&self) -> BTreeSet<String> {
        // For each base: what is read as bytes, written as bytes, clobbered, and written as words.
        let (mut lines, mut regions) = (BTreeSet::new(), FxHashMap::<Base, [Vec<Region>; 4]>::default());
        for &(pointer, effect) in &self.graph.effects {
            let mut note = |kind: usize, region| regions.entry(pointer.base).or_default()[kind].push(region);
            match effect {
                // Whether a loop counts up or down is to make no difference.
                Effect::ReadBytes(region)
                    if region.is_solid()
                        && region.extent().contains(&0)
                        && !Span::is_bound(*region.extent().end()) =>
                {
                    note(0, Region::ALL)
                }
                Effect::ReadBytes(region) => note(0, region),
                Effect::WriteBytes(region) => note(1, region),
                Effect::Clobber(region) => note(2, region),
                Effect::Write(region, value) => {
                    note(3, region);
                    lines.insert(format!("write {} {}", self.region(pointer.base, region), self.word(value)));
                }
                Effect::Escape => _ = lines.insert(format!("escape {}", self.word(pointer))),
                Effect::Lend => _ = lines.insert(format!("lend {}", self.word(pointer))),
                Effect::Subtract(other) => {
                    _ = lines.insert(format!("subtract {} {}", self.word(pointer), self.word(other)))
                }
            }
        }
        for (base, [read, written, mut clobbered, words]) in regions {
            let all = joined([&written[..], &words].concat());
            clobbered.retain(|&region| !all.iter().any(|&outer| covers(outer, region)));
            for (kind, regions) in [("read-bytes", read), ("write-bytes", written), ("clobber", clobbered)] {
                lines.extend(
                    joined(regions).into_iter().map(|region| format!("{kind} {}", self.region(base, region))),
                );
            }
        }
        lines
    }
}

/// `is_shared` tells the variables that the library's users can name.
pub(super) fn spell(
    graph: &Graph,
    calls: &[CallId],
    names: &[String],
    is_shared: &dyn Fn(GlobalId) -> bool,
) -> Flows {
    let (hashes, numbers, numbered) = Default::default();
    let mut speller = Speller { graph, names, hashes, numbers, numbered };
    speller.hash_nodes(&calls.iter().copied().zip(0..).collect());
    let by_id: FxHashMap<CallId, _> = graph.calls.iter().map(|call| (call.id, call)).collect();
    let passed = calls
        .iter()
        .filter_map(|id| by_id.get(id))
        .flat_map(|call| [&call.callee].into_iter().chain(&call.args));
    passed.chain([&graph.returned]).for_each(|word| speller.number(word.base));

    let mut rest: Vec<(Word, Option<Word>, Option<Region>)> = Vec::new();
    for &(pointer, effect) in &graph.effects {
        rest.push(match effect {
            Effect::Write(region, value) => (pointer, Some(value), Some(region)),
            Effect::Subtract(other) => (pointer, Some(other), None),
            _ => (pointer, None, None),
        });
    }
    // A variable of the user's may be annotated, so a read of it counts even if no pointer comes of it.
    let is_of_user = |node: &&_| matches!(graph.definitions[*node], Definition::Read(base, _) if global(base).is_some_and(is_shared));
    rest.extend(graph.order.iter().filter(is_of_user).map(|&node| (node.into(), None, None)));
    rest.sort_by_cached_key(|&(pointer, other, region)| {
        (speller.key(pointer), region, other.map(|it| speller.key(it)))
    });
    rest.iter()
        .flat_map(|entry| [Some(entry.0), entry.1])
        .flatten()
        .for_each(|word| speller.number(word.base));

    let mut lines: Vec<String> =
        speller.numbered.iter().filter_map(|&base| speller.defining_line(base)).collect();
    lines.extend(speller.effect_lines());
    lines.extend(
        (graph.returned != Word::UNKNOWN).then(|| format!("return {}", speller.word(graph.returned))),
    );
    let parameter = |&base: &Base| match speller.definition(base) {
        Some(&Definition::Given(Given::Parameter(position))) => Some((position, speller.word(base.into()))),
        _ => None,
    };
    let call = |id| {
        let Some(call) = by_id.get(id) else { return CallFlows::default() };
        let args = call.args.iter().copied().chain(call.forwards.then_some(Word::UNKNOWN));
        let result = call.result.filter(|&node| speller.numbers.contains_key(&Base::Node(node)));
        CallFlows {
            callee: speller.word(call.callee),
            args: args.map(|arg| speller.word(arg)).collect(),
            result: result.map(|node| speller.word(node.into())),
            marks: Vec::new(),
        }
    };
    Flows {
        params: speller.numbered.iter().filter_map(parameter).collect(),
        lines,
        calls: calls.iter().map(call).collect(),
    }
}
