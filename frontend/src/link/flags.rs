//! Merges named metadata: lists are joined without repeats, and each module flag follows its behaviour.

use std::sync::Arc;

use attrium_ir::metadata::NamedMetadata;
use attrium_ir::{MdId, MdRef, Metadata, Module, Symbol, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Linked, quoted};
use crate::Error;
use crate::limits::{MAX_CONSTANT_DEPTH, MAX_NODE_OPERANDS};

// The behaviours of module flags.
const ERROR: u64 = 1;
const WARNING: u64 = 2;
const REQUIRE: u64 = 3;
const OVERRIDE: u64 = 4;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

/// Makes equal tuples equal references.
#[derive(Default)]
struct Uniquer {
    done: FxHashMap<MdId, MdId>,
    by_operands: FxHashMap<Vec<MdRef>, MdId>,
}

impl Uniquer {
    fn reference(&mut self, metadata: &Metadata, reference: MdRef, depth: usize) -> MdRef {
        reference.as_node().map_or(reference, |id| self.node(metadata, id, depth).into())
    }

    fn node(&mut self, metadata: &Metadata, id: MdId, depth: usize) -> MdId {
        let is_plain = !metadata.node(id).is_distinct() && depth < MAX_CONSTANT_DEPTH;
        let Some(operands) = metadata.tuple(id).filter(|_| is_plain) else { return id };
        if let Some(&done) = self.done.get(&id) {
            return done;
        }
        self.done.insert(id, id);
        let operands = operands.iter().map(|&operand| self.reference(metadata, operand, depth + 1)).collect();
        let first = *self.by_operands.entry(operands).or_insert(id);
        self.done.insert(id, first);
        first
    }
}

/// `named` has each unit's named metadata, whose nodes are in the linked module already.
pub(super) fn merge_named_metadata(
    named: Vec<Vec<NamedMetadata>>,
    units: &[Arc<str>],
    linked: &mut Linked,
) -> Result<(), Error> {
    let Linked { module, warnings } = linked;
    let flags_name = module.pools.intern_symbol("llvm.module.flags");
    let mut flags = Flags { units, list: Vec::new(), by_key: FxHashMap::default(), modules: 0 };
    let (mut uniquer, mut seen, mut positions) =
        (Uniquer::default(), FxHashSet::default(), FxHashMap::default());
    for (unit, lists) in named.into_iter().enumerate() {
        for NamedMetadata { name, nodes } in lists {
            let position = *positions.entry(name).or_insert_with(|| {
                module.metadata.named.push(NamedMetadata { name, nodes: Vec::new() });
                module.metadata.named.len() - 1
            });
            flags.modules += usize::from(name == flags_name);
            for node in nodes {
                let node = uniquer.node(&module.metadata, node, 0);
                let is_new = seen.insert((name, node));
                if name != flags_name {
                    module.metadata.named[position].nodes.extend(is_new.then_some(node));
                } else if let Some(flag) = Flag::read(module, node, unit, &mut uniquer)
                    && (is_new || flag.behaviour != REQUIRE)
                {
                    flags.add(flag, module, warnings)?;
                }
            }
        }
    }
    if let Some(&position) = positions.get(&flags_name) {
        module.metadata.named[position].nodes = flags.finish(module, &mut uniquer)?;
    }
    Ok(())
}

struct Flag {
    behaviour: u64,
    key: Symbol,
    value: MdRef,
    /// The operands of a value that is a tuple.
    items: Vec<MdRef>,
    /// The unit that the value comes from.
    unit: usize,
    /// How many units have the flag.
    count: usize,
    warned: bool,
}

impl Flag {
    fn read(module: &Module, node: MdId, unit: usize, uniquer: &mut Uniquer) -> Option<Self> {
        let metadata = &module.metadata;
        let &[behaviour, key, value] = metadata.tuple(node)? else { return None };
        let items = value.as_node().and_then(|node| metadata.tuple(node)).unwrap_or_default();
        Some(Self {
            behaviour: number(module, behaviour)?,
            key: key.as_string()?,
            value: uniquer.reference(metadata, value, 0),
            items: items.iter().map(|&item| uniquer.reference(metadata, item, 0)).collect(),
            unit,
            count: 1,
            warned: false,
        })
    }
}

fn number(module: &Module, reference: MdRef) -> Option<u64> {
    module.pools.as_unsigned(reference.as_constant()?)
}

struct Flags<'a> {
    units: &'a [Arc<str>],
    list: Vec<Flag>,
    by_key: FxHashMap<Symbol, usize>,
    /// How many units have any flags.
    modules: usize,
}

impl Flags<'_> {
    fn add(&mut self, new: Flag, module: &Module, warnings: &mut Vec<String>) -> Result<(), Error> {
        let next = self.list.len();
        let index = if new.behaviour == REQUIRE { next } else { *self.by_key.entry(new.key).or_insert(next) };
        let Some(old) = self.list.get_mut(index) else {
            self.list.push(new);
            return Ok(());
        };
        old.count += 1;
        let (here, there) = (&self.units[new.unit], &self.units[old.unit]);
        let key = quoted(module.pools.bytes(new.key));
        let differs = |what: &str| format!("the module flag {key} has another {what} in {there}");
        let (ours, theirs) = (number(module, new.value), number(module, old.value));
        let is_different = new.value != old.value;
        if is_different && [new.behaviour, old.behaviour].contains(&WARNING) && !old.warned {
            warnings.push(format!("{here}: {}", differs("value")));
            old.warned = true;
        }
        let (behaviour, replace) = match (new.behaviour, old.behaviour) {
            (ERROR, ERROR) | (OVERRIDE, OVERRIDE) if is_different => {
                return Err(Error::new(&**here, differs("value")));
            }
            (_, OVERRIDE) | (ERROR, ERROR) | (WARNING, WARNING) => (old.behaviour, false),
            (OVERRIDE, _) => (OVERRIDE, true),
            (MAX, MAX | WARNING) | (WARNING, MAX) => (MAX, ours > theirs),
            (MIN, MIN | WARNING) | (WARNING, MIN) => (MIN, ours < theirs),
            (APPEND, APPEND) | (APPEND_UNIQUE, APPEND_UNIQUE) => {
                old.items.extend(&new.items);
                (old.behaviour, false)
            }
            _ => return Err(Error::new(&**here, differs("behaviour"))),
        };
        old.behaviour = behaviour;
        if replace {
            (old.value, old.unit) = (new.value, new.unit);
        }
        Ok(())
    }

    fn finish(mut self, module: &mut Module, uniquer: &mut Uniquer) -> Result<Vec<MdId>, Error> {
        let error = |flag: &Flag, message: String| Err(Error::new(&*self.units[flag.unit], message));
        for flag in &mut self.list {
            if flag.behaviour == APPEND_UNIQUE {
                let mut seen = FxHashSet::default();
                flag.items.retain(|&item| seen.insert(item));
            }
            if matches!(flag.behaviour, APPEND | APPEND_UNIQUE) {
                if flag.items.len() > MAX_NODE_OPERANDS {
                    return error(flag, format!("a module flag grows to over {MAX_NODE_OPERANDS} operands"));
                }
                let joined = module.metadata.add_tuple(&flag.items);
                flag.value = uniquer.node(&module.metadata, joined, 0).into();
            }
            // A module that lacks the flag counts as having it at zero.
            if flag.behaviour == MIN
                && flag.count < self.modules
                && let Some(ty) = flag.value.as_constant().and_then(|value| module.constant_type(value))
            {
                flag.value = MdRef::constant(module.pools.zero(ty));
            }
        }
        for flag in self.list.iter().filter(|flag| flag.behaviour == REQUIRE) {
            if let &[key, wanted] = flag.items.as_slice()
                && let Some(key) = key.as_string()
                && self.by_key.get(&key).is_none_or(|&index| self.list[index].value != wanted)
            {
                let key = quoted(module.pools.bytes(key));
                return error(
                    flag,
                    format!("the module flag {key} does not have the value that this file requires"),
                );
            }
        }
        let node = |flag: &Flag| {
            let behaviour = MdRef::constant(module.pools.int(TypeId::I32, flag.behaviour as i64));
            module.metadata.add_tuple(&[behaviour, flag.key.into(), flag.value])
        };
        Ok(self.list.iter().map(node).collect())
    }
}
