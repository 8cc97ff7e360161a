//! The chains of a page, as lists that share their tails.

use attrium_attributes::why::{Forest, Step};
use attrium_ir::{GlobalId, SecondaryMap};
use rustc_hash::FxHashMap;

use super::sources::Sources;
use crate::{Place, Source};

/// The most steps that are kept of a chain that shares none.
const MAX_UNSHARED: usize = 12;

/// The number of a text, a function or a link; -1 for none.
pub(super) type Index = i32;
pub(super) const NONE: Index = -1;

/// The function, its text, the other function, the file, the line and the next link.
pub(super) type Link = [Index; 6];

pub(super) struct Chains<'c> {
    source: &'c Source<'c>,
    numbers: &'c SecondaryMap<GlobalId, Index>,
    texts: FxHashMap<String, Index>,
    links: FxHashMap<Link, Index>,
    /// All of a step's link but the next.
    steps: FxHashMap<Step, [Index; 5]>,
    sources: Sources,
}

/// The keys of a map, each at its number.
fn in_order<T>(map: FxHashMap<T, Index>) -> Vec<T> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by_key(|entry| entry.1);
    entries.into_iter().map(|entry| entry.0).collect()
}

impl<'c> Chains<'c> {
    /// `numbers` are those that the page gives the functions.
    pub fn new(source: &'c Source<'c>, numbers: &'c SecondaryMap<GlobalId, Index>) -> Self {
        let (texts, links, steps, sources) = Default::default();
        Self { source, numbers, texts, links, steps, sources }
    }

    pub fn text(&mut self, text: &str) -> Index {
        let next = self.texts.len() as Index;
        self.texts.get(text).copied().unwrap_or_else(|| *self.texts.entry(text.into()).or_insert(next))
    }

    pub fn place(&mut self, place: Option<Place>) -> [Index; 2] {
        place
            .inspect(|place| self.sources.want(place))
            .map_or([NONE, 0], |place| [self.text(&place.file), place.line as Index])
    }

    fn describe(&mut self, step: &Step) -> [Index; 5] {
        let source = self.source;
        let site = source.site(&[*step]).expect("there is a step");
        let mut text = String::from(if step.text.is_empty() { "calls {}" } else { step.text });
        if let Some(absent) = source.other(step).filter(|_| step.symbol.is_some()) {
            text = text.replace("{}", absent.short());
        }
        if site.within != source.name(step.function).plain() {
            text += &format!(" (in {}, inlined)", site.within);
        }
        let ([file, line], other) = (self.place(site.place), step.other.filter(|_| step.symbol.is_none()));
        [
            self.numbers[step.function],
            self.text(&text),
            other.map_or(NONE, |other| self.numbers[other]),
            file,
            line,
        ]
    }

    /// The first link of these steps, after which `tail` follows.
    pub fn add(&mut self, steps: &[Step], tail: Index) -> Index {
        steps.iter().rfold(tail, |next, step| {
            let known = self.steps.get(step).copied();
            let [function, text, other, file, line] = known.unwrap_or_else(|| {
                let described = self.describe(step);
                *self.steps.entry(*step).or_insert(described)
            });
            let number = self.links.len() as Index;
            *self.links.entry([function, text, other, file, line, next]).or_insert(number)
        })
    }

    /// The same for a chain of a forest. `known` has the links of that forest that have been added.
    pub fn add_tail(
        &mut self,
        forest: &Forest,
        first: Option<u32>,
        known: &mut FxHashMap<u32, Index>,
    ) -> Index {
        let (mut new, mut at) = (Vec::new(), first);
        while let Some(link) = at.filter(|link| !known.contains_key(link)) {
            new.push(link);
            at = forest.links[link as usize].1;
        }
        new.into_iter().rfold(at.map_or(NONE, |link| known[&link]), |tail, link| {
            *known.entry(link).or_insert(self.add(&[forest.links[link as usize].0], tail))
        })
    }

    /// The same for the start of a chain. It says so if there is more.
    pub fn add_start<'s>(&mut self, steps: impl Iterator<Item = &'s Step>) -> Index {
        let mut steps: Vec<Step> = steps.take(MAX_UNSHARED + 1).copied().collect();
        if let Some(last) = steps.get_mut(MAX_UNSHARED) {
            *last = Step {
                text: "leads on from there; its own page has the next steps",
                inst: None,
                other: None,
                ..*last
            };
        }
        self.add(&steps, NONE)
    }

    /// The texts, the links, and the lines of source that they mention.
    pub fn finish(self) -> (Vec<String>, Vec<Link>, Sources) {
        (in_order(self.texts), in_order(self.links), self.sources)
    }
}
