//! How a call gets its callee, as far as the code around it shows.

use attrium_frontend::link::names;
use attrium_ir::{Call, CastOp, Flags, GlobalId, InstId, MdKind, MdRef, Module, Op, Through, Value};
use attrium_program::outline::{Marks, is_outline};
use attrium_program::{Program, View};
use rustc_hash::FxHashSet;

use super::classes::{Classes, Tag};

/// The most values that a callee may be chosen from.
const MAX_SOURCES: usize = 32;

/// A slot is an offset in bytes from where the vtable's pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dispatch {
    /// Nothing can be said of it.
    Opaque,
    /// From an ordinary pointer to a function.
    Plain,
    /// From a table, which may be a vtable.
    Table,
    /// From inside a `std::function`.
    StdFunction,
    /// From a slot of a C++ vtable, with the class if that is known.
    Virtual(Option<MdRef>, i64),
    /// From a slot of a Rust vtable.
    Trait(i64),
}

/// A class, as a summary names it. Those that have no name outside their file are all taken for one.
pub fn class_word(module: &Module, class: MdRef) -> String {
    class
        .as_string()
        .map_or("_ZTS_GLOBAL__N".into(), |name| String::from_utf8_lossy(module.pools.bytes(name)).into())
}

impl Dispatch {
    const WORDS: [(Self, &str); 4] = [
        (Self::Opaque, "opaque"),
        (Self::Plain, "plain"),
        (Self::Table, "table"),
        (Self::StdFunction, "std-function"),
    ];

    /// What the call in an outline has in the place of the code around it.
    pub fn mark(self, module: &Module) -> String {
        let is_word =
            |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        match self {
            Self::Trait(slot) => format!("via=trait:{slot}"),
            Self::Virtual(class, slot) => {
                format!(
                    "via=virtual:{slot}:{}",
                    class.map(|class| class_word(module, class)).filter(is_word).unwrap_or_default()
                )
            }
            _ => format!(
                "via={}",
                Self::WORDS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.1)
            ),
        }
    }

    fn from_mark(module: &Module, value: &str) -> Option<Self> {
        Some(match value.split(':').collect::<Vec<_>>()[..] {
            ["trait", slot] => Self::Trait(slot.parse().ok()?),
            ["virtual", slot, class] => Self::Virtual(
                (!class.is_empty()).then(|| module.pools.intern_symbol(class).into()),
                slot.parse().ok()?,
            ),
            _ => Self::WORDS.iter().find(|entry| entry.1 == value)?.0,
        })
    }
}

pub(super) struct Dispatches<'a> {
    module: &'a Module,
    pub classes: Classes<'a>,
}

/// The values that `value` is one of, through phis and selects; `None` if they are too many.
pub(super) fn sources(view: &View<'_>, value: Value) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut found) = (vec![value], FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.as_inst().map(|inst| (inst, view.body[inst].op)) {
            _ if seen.len() == MAX_SOURCES => return None,
            _ if !seen.insert(value) => {}
            Some((inst, Op::Phi)) => pending.extend(view.body.incoming(inst).map(|incoming| incoming.0)),
            Some((inst, Op::Select)) => pending.extend(&view.body.operands(inst)[1..]),
            Some((inst, Op::Freeze | Op::Cast(CastOp::IntToPtr | CastOp::BitCast))) => {
                pending.push(view.body.operands(inst)[0])
            }
            _ => found.push(value),
        }
    }
    Some(found)
}

impl<'a> Dispatches<'a> {
    pub fn new(program: &'a Program<'a>, assumes_types: bool) -> Self {
        Self { module: program.module, classes: Classes::new(program, assumes_types) }
    }

    fn of_load(&self, function: GlobalId, view: &View<'_>, load: InstId, call: &Call<'_>) -> Vec<Dispatch> {
        let (module, body) = (self.module, &*view.body);
        let (name, address, tag) =
            (module.name(function), body.operands(load)[0], Tag::of(module, body, load));
        // Such a pointer is there to keep the optimiser from knowing the callee.
        if body[load].flags.contains(Flags::VOLATILE) {
            return vec![Dispatch::Opaque];
        }
        let is_in = |name: &[u8], start: &str| {
            ["St8functionI", "St14_Function_base"]
                .iter()
                .any(|class| name.starts_with(format!("{start}{class}").as_bytes()))
        };
        let is_own_field =
            view.base(address).0.as_arg().is_some() && (is_in(name, "_ZN") || is_in(name, "_ZNK"));
        if tag.map_or(is_own_field, |tag| is_in(tag.base, "_ZTS")) {
            return vec![Dispatch::StdFunction];
        }
        let is_invariant = body.attachment(load, MdKind::INVARIANT_LOAD).is_some();
        let of_address = |address: Value| {
            let (table, slot, _) = view.base(address);
            let is_start =
                |value: &Value| module.pointer_base(Some(body), *value, Through::OFFSETS) == *value;
            let tables = sources(view, table).filter(|tables| tables.iter().all(is_start));
            let is_vtable = |table: &Value| {
                table
                    .as_inst()
                    .and_then(|load| Tag::of(module, body, load))
                    .is_some_and(|tag| tag.access == b"vtable pointer")
            };
            match (tables, self.classes.tested(view, table, view.site(call.id).inst)) {
                (_, Some(class)) => Dispatch::Virtual(Some(class), slot),
                (Some(_), _) if is_invariant && names::is_rust(name) => Dispatch::Trait(slot),
                (Some(tables), _) if tables.iter().all(is_vtable) => {
                    let class =
                        |table: &Value| self.classes.of_object(function, body.operands(table.as_inst()?)[0]);
                    Dispatch::Virtual(
                        tables.iter().map(class).reduce(|a, b| a.filter(|_| a == b)).flatten(),
                        slot,
                    )
                }
                _ => {
                    let base = module.pointer_base(Some(body), address, Through::OFFSETS | Through::CASTS);
                    let is_fixed =
                        base.as_inst().is_none_or(|inst| matches!(body[inst].op, Op::Alloca { .. }));
                    // Clang gives the load from a vtable no tag.
                    if is_fixed || tag.is_some_and(|tag| tag.base != tag.access) {
                        Dispatch::Plain
                    } else {
                        Dispatch::Table
                    }
                }
            }
        };
        sources(view, address).map_or(vec![Dispatch::Table], |all| all.into_iter().map(of_address).collect())
    }

    pub fn of(&self, function: GlobalId, view: &View<'_>, call: &Call<'_>) -> Vec<Dispatch> {
        if !view.site(call.id).plain {
            return vec![Dispatch::Opaque];
        }
        if is_outline(self.module, function) {
            let all = Marks::of_call(self.module, call)
                .values("via")
                .map(|value| Dispatch::from_mark(self.module, value));
            return all
                .collect::<Option<Vec<_>>>()
                .filter(|all| !all.is_empty())
                .unwrap_or(vec![Dispatch::Opaque]);
        }
        let Some(sources) = sources(view, call.callee) else { return vec![Dispatch::Table] };
        let of_source = |source: Value| match source.as_inst().map(|inst| (inst, view.body[inst].op)) {
            Some((inst, Op::Load(_))) => self.of_load(function, view, inst, call),
            Some((_, Op::Call(call) | Op::Invoke(call))) if view.site(call).intrinsic.is_none() => {
                vec![Dispatch::Plain]
            }
            Some(_) => vec![Dispatch::Table],
            None => vec![Dispatch::Plain],
        };
        let mut all: Vec<Dispatch> = sources.into_iter().flat_map(of_source).collect();
        all.dedup();
        all
    }
}
