//! The facts of a module by name, so that the results of two analyses can be compared.

use std::collections::{BTreeMap, BTreeSet};

use attrium_attributes::Facts;
use attrium_ir::{Align, AttrKind, AttrListId, Attribute, Body, EntityRef, InstId, MdKind, Module, Op};
use attrium_oracle::interpret::Position;

/// A function's name, an instruction in it if any, and a position there.
pub type Place = (String, Option<usize>, Position);

/// A fact's payload, by the way that it gets stronger.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Strength {
    Present,
    AtLeast(u64),
    /// More members say more.
    Includes(BTreeSet<String>),
    /// Fewer members say more.
    Within(BTreeSet<String>),
    /// The first value and the number of values.
    Range(u64, u64),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    facts: BTreeMap<Place, Vec<(&'static str, Strength)>>,
    dead: BTreeSet<(String, usize)>,
    /// The function that a direct call names.
    callees: BTreeMap<(String, usize), String>,
    returned: BTreeMap<String, BTreeSet<String>>,
}

fn bits(mask: u64) -> BTreeSet<String> {
    (0..64).filter(|bit| mask >> bit & 1 == 1).map(|bit| format!("bit {bit}")).collect()
}

/// An attribute, and those that it implies.
fn facts_of(module: &Module, attribute: &Attribute) -> Vec<(&'static str, Strength)> {
    let Some(kind) = attribute.kind() else { return Vec::new() };
    let strength = match *attribute {
        Attribute::Int(AttrKind::Memory | AttrKind::Captures, mask) => Strength::Within(bits(mask)),
        Attribute::Int(AttrKind::NoFPClass, mask) => Strength::Includes(bits(mask)),
        Attribute::Int(_, number) => Strength::AtLeast(number),
        Attribute::Initializes(ref spans) => Strength::Includes(
            spans.iter().flat_map(|span| span.0..span.1).map(|byte| byte.to_string()).collect(),
        ),
        Attribute::Range(low, high) => {
            let width =
                module.constant_type(low).and_then(|ty| module.pools.int_bits(ty)).unwrap_or(64).min(64);
            let [low, high] = [low, high].map(|bound| module.pools.as_unsigned(bound).unwrap_or(0));
            Strength::Range(low, high.wrapping_sub(low) & u64::MAX >> (64 - width))
        }
        _ => Strength::Present,
    };
    let implied: &[&str] = match kind {
        AttrKind::Convergent => return Vec::new(),
        AttrKind::ReadNone => &["readonly", "writeonly"],
        AttrKind::WillReturn => &["mustprogress"],
        AttrKind::Dereferenceable => &["dereferenceable_or_null", "nonnull", "noundef"],
        AttrKind::DereferenceableOrNull => &["noundef"],
        _ => &[],
    };
    let own =
        |name: &str| if matches!(name, "nonnull" | "noundef") { Strength::Present } else { strength.clone() };
    let mut facts: Vec<_> = implied.iter().chain([&kind.keyword()]).map(|&name| (name, own(name))).collect();
    // A call and its callee may each say a part of it.
    facts.retain(|fact| fact.0 != "dereferenceable");
    if *attribute == Attribute::Int(AttrKind::Alignment, Align::MAX.bytes()) {
        // That is how null is aligned.
        facts.push(("dereferenceable_or_null", Strength::AtLeast(u64::MAX)));
    }
    facts
}

impl Strength {
    /// What both say together.
    fn and(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Includes(own), Self::Includes(other)) => Self::Includes(own | other),
            (Self::Within(own), Self::Within(other)) => Self::Within(own & other),
            _ if self.implies(&other) => self,
            _ => other,
        }
    }

    fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::Present) => true,
            (Self::AtLeast(own), Self::AtLeast(other)) => own >= other,
            (Self::Includes(own), Self::Includes(other)) => own.is_superset(other),
            (Self::Within(own), Self::Within(other)) => own.is_subset(other),
            // A set of values has several ranges around it, of which the shortest is written.
            (Self::Range(_, own), Self::Range(_, other)) => own <= other,
            _ => false,
        }
    }
}

impl Snapshot {
    pub fn new(annotated: &Module, facts: &Facts) -> Self {
        let mut snapshot = Self::default();
        let speller = attrium_frontend::text::Speller::new(annotated);
        for (id, global) in &annotated.globals {
            let name = annotated.display_name(id).into_owned();
            if let Some(function) = global.function() {
                snapshot.add_list(annotated, &name, None, function.attributes);
            }
            let (Some(body), Some(facts), Some(speller)) =
                (global.body(), facts.function(id), speller.function(id))
            else {
                continue;
            };
            body.insts().for_each(|inst| snapshot.add_instruction(annotated, &name, body, inst));
            snapshot.dead.extend(crate::dead_code(body, facts).map(|inst| (name.clone(), inst.index())));
            let returned = facts.returned().values.iter().map(|&value| speller.operand(value));
            let unresolved = facts.returned().unresolved.iter().map(|call| call.to_string());
            snapshot.returned.insert(name, returned.chain(unresolved).collect());
        }
        snapshot
    }

    fn add_list(&mut self, module: &Module, name: &str, inst: Option<usize>, list: AttrListId) {
        let list = module.pools.attr_list(list);
        let arguments = list.params.iter().enumerate().map(|(index, &set)| (Position::Argument(index), set));
        for (position, set) in
            arguments.chain([(Position::Function, list.function), (Position::Result, list.ret)])
        {
            let facts = module
                .pools
                .attr_set(set)
                .as_slice()
                .iter()
                .flat_map(|attribute| facts_of(module, attribute));
            self.facts.insert((name.into(), inst, position), facts.collect());
        }
    }

    fn add_instruction(&mut self, module: &Module, name: &str, body: &Body, inst: InstId) {
        let place = (name.to_owned(), Some(inst.index()), Position::Function);
        if let Op::Load(access) | Op::Store(access) = body[inst].op {
            self.facts.insert(place.clone(), vec![("align", Strength::AtLeast(access.align.bytes()))]);
        }
        let Some(call) = body.call(inst) else { return };
        self.add_list(module, name, Some(inst.index()), call.info.attributes);
        if let Some(callee) = module.direct_callee(call.callee) {
            self.callees.insert((name.into(), inst.index()), module.display_name(callee).into());
        }
        if let Some(listed) =
            body.attachment(inst, MdKind::CALLEES).and_then(|node| module.metadata.tuple(node))
        {
            let names = listed
                .iter()
                .filter_map(|callee| Some(module.display_name(callee.as_constant()?.as_global()?).into()));
            self.facts.entry(place).or_default().push(("callees", Strength::Within(names.collect())));
        }
    }

    /// The first place where two snapshots differ.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let mut places = self.facts.keys().chain(other.facts.keys());
        let differs = |place: &&Place| self.facts.get(place) != other.facts.get(place);
        let found = places
            .find(differs)
            .map(|at| format!("{at:?}: {:?} or {:?}", self.facts.get(at), other.facts.get(at)));
        found.or_else(|| (self != other).then(|| "the dead code or the returned values".into()))
    }

    /// What is known of a place: for a call, that includes what its callee says.
    fn known(&self, (name, inst, position): &Place) -> impl Iterator<Item = &(&'static str, Strength)> {
        let callee = inst.and_then(|inst| self.callees.get(&(name.clone(), inst)));
        let places =
            [Some((name.clone(), *inst, *position)), callee.map(|callee| (callee.clone(), None, *position))];
        places.into_iter().flatten().filter_map(|place| self.facts.get(&place)).flatten()
    }

    /// The facts of `other` that this snapshot does not imply: each with its kind, and the place that it is about.
    pub fn lacks(&self, other: &Self) -> Vec<(&'static str, Place, String)> {
        let dead = other.dead.difference(&self.dead);
        let mut lacking: Vec<_> = dead
            .map(|(name, inst)| {
                ("dead", (name.clone(), None, Position::Function), format!("instruction {inst}"))
            })
            .collect();
        for (place @ (name, inst, _), facts) in &other.facts {
            let whole = (name.clone(), *inst, Position::Function);
            for (kind, strength) in facts {
                let is_implied = *kind == "nofree" && self.known(&whole).any(|fact| fact.0 == "nofree");
                let own = self.known(place).filter(|own| own.0 == *kind).map(|own| own.1.clone());
                if !is_implied && !own.reduce(Strength::and).is_some_and(|own| own.implies(strength)) {
                    // These say nothing of a call that does not return.
                    let about =
                        if matches!(*kind, "returned" | "initializes") { Position::Result } else { place.2 };
                    lacking.push((
                        kind,
                        (name.clone(), *inst, about),
                        format!("{strength:?} on {:?}", place.2),
                    ));
                }
            }
        }
        lacking.retain(|(_, (name, inst, _), _)| !self.dead.contains(&(name.clone(), inst.unwrap_or(0))));
        lacking
    }
}
