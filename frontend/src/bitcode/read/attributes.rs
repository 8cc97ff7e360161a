//! Reads attributes, and turns those that `memory` and `captures` replaced into these.

use attrium_ir::attributes::{Captures, Location, MemoryEffects, ModRef};
use attrium_ir::{Align, AttrKind, AttrList, AttrListId, AttrSetId, Attribute, Pools, Symbol};
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::constants::read_range;
use super::tables::Tables;
use crate::bitcode::fault::{Result, bail, ensure, fault};
use crate::bitcode::stream::{Fields, unfold_sign};
use crate::codes::{attribute, decode_attribute};
use crate::unknown;

/// The sets of attributes that lists are made of, each with its position.
#[derive(Default)]
pub struct Groups(FxHashMap<u64, (u64, AttrSetId)>);

impl Groups {
    pub fn add(&mut self, code: u32, mut fields: Fields<'_>, pools: &Pools, tables: &Tables) -> Result<()> {
        ensure!(code == attribute::GROUP, "record {code} is unknown");
        let (number, position) = (fields.next()?, fields.next()?);
        let on_function = position == attribute::FUNCTION_POSITION;
        let (mut attributes, mut memory) = (Vec::new(), MemoryEffects::ALL);
        while let Some(form) = fields.optional() {
            let old = fields.rest().first().filter(|_| on_function && form == attribute::FLAG);
            if let Some(effects) = old.and_then(|&code| old_memory_effects(code)) {
                fields.next()?;
                memory = memory & effects;
            } else {
                attributes.push(read_attribute(form, &mut fields, pools, tables)?);
            }
        }
        if memory != MemoryEffects::ALL {
            attributes.push(Attribute::Int(AttrKind::Memory, memory.to_int()));
        }
        for attribute in &attributes {
            let text = match *attribute {
                Attribute::Unknown(text) => pools.bytes(text).to_vec(),
                Attribute::UnknownTyped(name, _) => [pools.bytes(name), b"()"].concat(),
                _ => continue,
            };
            ensure!(is_one_unknown_attribute(&text, position), "`{}` is no attribute", text.escape_ascii());
        }
        upgrade_strings(&mut attributes, pools);
        self.0.insert(number, (position, pools.intern_attr_set(attributes)));
        Ok(())
    }

    pub fn list(&self, code: u32, fields: Fields<'_>, pools: &Pools, budget: &Budget) -> Result<AttrListId> {
        ensure!(code == attribute::LIST, "record {code} is unknown");
        let mut list = AttrList::default();
        for number in fields.rest() {
            match *self.0.get(number).ok_or_else(|| fault!("there is no attribute group {number}"))? {
                (attribute::FUNCTION_POSITION, set) => list.function = set,
                (0, set) => list.ret = set,
                (position, set) => {
                    let added = (position as usize)
                        .saturating_sub(list.params.len())
                        .saturating_mul(size_of::<AttrSetId>());
                    budget.spend(added, "attribute lists")?;
                    list.set_param(position as usize - 1, set);
                }
            }
        }
        Ok(pools.intern_attr_list(list))
    }
}

/// The text of an unknown attribute is printed as it is, so it must read back as that and no more.
fn is_one_unknown_attribute(text: &[u8], position: u64) -> bool {
    let (before, after): (&[u8], &[u8]) = match position {
        attribute::FUNCTION_POSITION => (b"declare i8 @f() #0\nattributes #0 = { ", b" }"),
        0 => (b"declare ", b" i8 @f()"),
        _ => (b"declare i8 @f(i8 ", b")"),
    };
    let Ok(module) = crate::text::parse("", &[before, text, after].concat()) else { return false };
    let (pools, function) = (&module.pools, module.globals.values().find_map(|global| global.function()));
    function.is_some_and(|function| {
        let list = pools.attr_list(function.attributes);
        let mut read = [list.function, list.ret, list.param(0)]
            .into_iter()
            .flat_map(|set| pools.attr_set(set).as_slice());
        matches!(read.next(), Some(&Attribute::Unknown(only)) if pools.bytes(only) == text)
    })
}

/// LLVM keeps these old string attributes in text, and replaces them when it reads bitcode.
fn upgrade_strings(attributes: &mut Vec<Attribute>, pools: &Pools) {
    let (mut all_frames, mut non_leaf, mut null_is_valid) = (None, false, false);
    attributes.retain(|attribute| {
        let Attribute::String(key, value) = *attribute else { return true };
        match pools.bytes(key) {
            b"no-frame-pointer-elim" => all_frames = Some(pools.bytes(value) == b"true"),
            b"no-frame-pointer-elim-non-leaf" => non_leaf = true,
            b"null-pointer-is-valid" => null_is_valid = pools.bytes(value) == b"true",
            _ => return true,
        }
        false
    });
    attributes.extend(null_is_valid.then_some(Attribute::Flag(AttrKind::NullPointerIsValid)));
    let frames = match (all_frames, non_leaf) {
        (Some(true), _) => "all",
        (_, true) => "non-leaf",
        (Some(false), false) => "none",
        (None, false) => return,
    };
    attributes.push(Attribute::String(pools.intern_symbol("frame-pointer"), pools.intern_symbol(frames)));
}

fn old_memory_effects(code: u64) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::all());
    Some(match (code, decode_attribute(code)) {
        (_, Some(AttrKind::ReadNone)) => MemoryEffects::NONE,
        (_, Some(AttrKind::ReadOnly)) => MemoryEffects::everywhere(ModRef::READ),
        (_, Some(AttrKind::WriteOnly)) => MemoryEffects::everywhere(ModRef::WRITE),
        (attribute::ARG_MEM_ONLY, _) => only(Location::Argument),
        (attribute::INACCESSIBLE_MEM_ONLY, _) => only(Location::Inaccessible),
        (attribute::INACCESSIBLE_OR_ARG_MEM_ONLY, _) => {
            only(Location::Argument) | only(Location::Inaccessible)
        }
        _ => return None,
    })
}

fn memory_effects(payload: u64) -> MemoryEffects {
    if payload >> attribute::MEMORY_VERSION_SHIFT != 0 {
        return MemoryEffects::from_int(payload);
    }
    // Before `errnomem` there were three locations, and the third took in `errno`.
    let places =
        [(Location::Argument, 0), (Location::Inaccessible, 2), (Location::Errno, 4), (Location::Other, 4)];
    places.into_iter().fold(MemoryEffects::NONE, |effects, (location, shift)| {
        effects.with(location, ModRef::from_bits_truncate((payload >> shift) as u8))
    })
}

fn read_attribute(form: u64, fields: &mut Fields<'_>, pools: &Pools, tables: &Tables) -> Result<Attribute> {
    /// What a bare `uwtable` means.
    const ASYNCHRONOUS: u64 = 2;

    if matches!(form, attribute::KEY | attribute::KEY_VALUE) {
        let key = read_string(fields, pools)?;
        let value = if form == attribute::KEY { Symbol::EMPTY } else { read_string(fields, pools)? };
        let Some(text) = pools.bytes(key).strip_prefix(unknown::SPELLED) else {
            return Ok(Attribute::String(key, value));
        };
        let text = pools.intern_symbol(text);
        return Ok(match String::from_utf8_lossy(pools.bytes(value)).parse() {
            Ok(ty) => Attribute::UnknownTyped(text, tables.types.get(ty)?),
            Err(_) => Attribute::Unknown(text),
        });
    }
    let code = fields.next()?;
    if (form, code) == (attribute::FLAG, attribute::NO_CAPTURE) {
        return Ok(Attribute::Int(AttrKind::Captures, Captures::NONE.to_int()));
    }
    let Some(kind) = unknown::known_kind(form, code, fields.rest()) else {
        if form == attribute::TYPE {
            let name = pools.intern_symbol(unknown::name_of(code));
            return Ok(Attribute::UnknownTyped(name, tables.types.get(fields.next()?)?));
        }
        let len = unknown::payload_len(form, fields.rest());
        let payload =
            fields.take(len.ok_or_else(|| fault!("attribute {code} has an unknown kind of payload"))?)?;
        return Ok(Attribute::Unknown(pools.intern_symbol(unknown::text_of(form, code, payload))));
    };
    Ok(match (form, kind) {
        (attribute::FLAG, AttrKind::UWTable) => Attribute::Int(kind, ASYNCHRONOUS),
        (attribute::FLAG, _) if kind.is_flag() => Attribute::Flag(kind),
        (attribute::TYPE, _) if kind.takes_type() => Attribute::Type(kind, tables.types.get(fields.next()?)?),
        (attribute::INT, AttrKind::Memory) => Attribute::Int(kind, memory_effects(fields.next()?).to_int()),
        (attribute::INT, AttrKind::DeadOnReturn) => match fields.next()? {
            0 => bail!("`dead_on_return` cannot be 0"),
            attribute::ALL_BYTES => Attribute::Flag(kind),
            bytes => Attribute::Int(kind, bytes),
        },
        (attribute::INT, _) if kind.takes_int() => {
            let payload = fields.next()?;
            let fits = match kind {
                AttrKind::Alignment | AttrKind::StackAlignment => Align::from_bytes(payload).is_some(),
                AttrKind::UWTable => (1..=ASYNCHRONOUS).contains(&payload),
                AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull => payload != 0,
                _ => true,
            };
            ensure!(fits, "`{}` cannot be {payload}", kind.keyword());
            Attribute::Int(kind, payload)
        }
        (attribute::RANGE, AttrKind::Range) => {
            let (lower, upper) = read_range(fields, pools, &tables.budget)?;
            let is_zero = attrium_ir::canonical::is_zero(pools, lower);
            ensure!(lower != upper || is_zero, "the bounds of a range can be equal only if they are zero");
            Attribute::Range(lower, upper)
        }
        (attribute::RANGE_LIST, AttrKind::Initializes) => {
            let (count, bits) = (fields.next()?, fields.next()?);
            ensure!(bits == 64, "`initializes` has offsets of {bits} bits");
            let spans = fields.take(count.saturating_mul(2))?.as_chunks().0;
            Attribute::Initializes(
                spans.iter().map(|&[from, to]| (unfold_sign(from), unfold_sign(to))).collect(),
            )
        }
        _ => bail!("`{}` has the wrong kind of payload", kind.keyword()),
    })
}

fn read_string(fields: &mut Fields<'_>, pools: &Pools) -> Result<Symbol> {
    let len = fields.rest().iter().take_while(|&&byte| byte != 0).count();
    let text = Fields::new(fields.take(len as u64)?).text();
    fields.next()?;
    Ok(pools.intern_symbol(text))
}
