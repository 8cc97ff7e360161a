//! The vtables of a module, and the functions in their slots.
//!
//! A C++ vtable lists the classes that it serves in `!type`, if it was compiled for link-time optimisation. Otherwise
//! its run-time type information has the hierarchy. A Rust vtable starts with a destructor, a size and an alignment.

use attrium_ir::{ConstantKind, GlobalId, MdKind, MdRef, Module, Through, Value};
use attrium_program::initializers::element;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outside::Supplies;

/// The most bases of one class.
const MAX_BASES: usize = 256;

/// How the classes of the standard library start of which only the program's own code makes objects.
const MADE_BY_PROGRAM: [&str; 5] = [
    "NSt6thread6_StateE",
    "NSt13__future_base",
    "St16_Sp_counted_base",
    "NSt3__110__function6__base",
    "NSt3__119__shared_weak_count",
];

/// A vtable, and an offset in it to which an object's pointer may point.
type AddressPoint = (GlobalId, u64);

pub(super) struct Vtables<'m> {
    module: &'m Module,
    by_class: FxHashMap<MdRef, Vec<AddressPoint>>,
    of_classes: Vec<AddressPoint>,
    /// Whether the classes of each vtable are known.
    has_all_classes: bool,
    /// Whether each vtable has the layout that is expected.
    has_all_points: bool,
    of_traits: Vec<GlobalId>,
    /// The class that declares each virtual method.
    pub owners: FxHashMap<GlobalId, MdRef>,
}

/// The scalar or the run of bytes in a constant that has the byte at `offset`, and that byte's offset in it.
fn piece_at(module: &Module, mut constant: Value, mut offset: u64) -> Option<(Value, u64)> {
    while let Some(ConstantKind::Aggregate(elements)) = module.pools.constant_kind(constant) {
        let ty = module.constant_type(constant)?;
        let starts = (0..module.pools.element_count(ty)?)
            .map_while(|index| Some((index, element(module, ty, index)?.0)));
        let (index, start) = starts.take_while(|start| start.1 <= offset).last()?;
        (constant, offset) = (elements[index as usize], offset - start);
    }
    Some((constant, offset))
}

fn initializer(module: &Module, id: GlobalId) -> Option<Value> {
    module[id].variable()?.initializer
}

/// Whether a constant starts as Rust's vtables do: its third word is an alignment.
fn is_trait_vtable(module: &Module, constant: Value, word: u64) -> bool {
    match piece_at(module, constant, 2 * word)
        .map(|(piece, at)| (module.pools.constant_kind(piece), at as usize))
    {
        Some((Some(ConstantKind::Data(bytes)), at)) => bytes
            .get(at..at + word as usize)
            .is_some_and(|bytes| bytes.iter().map(|byte| byte.count_ones()).sum::<u32>() == 1),
        Some((Some(ConstantKind::Int(align)), 0)) => align.is_power_of_two(),
        _ => false,
    }
}

/// A class's type information, and that of all its bases as far as the module has it.
fn ancestors(module: &Module, class: GlobalId) -> Option<Vec<GlobalId>> {
    let (mut all, mut seen, mut next) = (vec![class], FxHashSet::default(), 0);
    while let Some(&class) = all.get(next) {
        let fields = initializer(module, class).and_then(|info| module.pools.constant_kind(info));
        let named = fields.iter().flat_map(ConstantKind::operands).filter_map(|field| field.as_global());
        all.extend(named.filter(|&id| module.name(id).starts_with(b"_ZTI") && seen.insert(id)));
        next += 1;
        (all.len() <= MAX_BASES).then_some(())?;
    }
    Some(all)
}

/// The name of a class's type information, without the suffix that the linker gives one of several.
fn class_name(module: &Module, info: GlobalId) -> &[u8] {
    module.name(info)[4..].split(|&byte| byte == b'.').next().unwrap_or_default()
}

impl<'m> Vtables<'m> {
    pub fn new(module: &'m Module) -> Self {
        let word = u64::from(module.layout.pointer_bits(0) / 8);
        let (by_class, of_classes, of_traits, owners) = Default::default();
        let mut this = Self {
            module,
            by_class,
            of_classes,
            has_all_classes: true,
            has_all_points: true,
            of_traits,
            owners,
        };
        for (id, global) in module.globals.iter() {
            let (name, Some(variable)) = (module.name(id), global.variable()) else { continue };
            let Some(contents) = variable.initializer else { continue };
            let has_types = global.attachments.iter().any(|attachment| attachment.kind == MdKind::TYPE);
            if has_types || name.starts_with(b"_ZTV") || name.starts_with(b"_ZTC") {
                this.add_class_vtable(id, contents, word);
            } else if variable.constant && is_trait_vtable(module, contents, word) {
                this.of_traits.push(id);
            }
        }
        this
    }

    fn add_class_vtable(&mut self, id: GlobalId, contents: Value, word: u64) {
        let module = self.module;
        let mut points = Vec::new();
        for attachment in module[id].attachments.iter().filter(|attachment| attachment.kind == MdKind::TYPE) {
            if let Some(&[offset, class]) = module.metadata.tuple(attachment.node)
                && let Some(offset) = offset.as_constant().and_then(|offset| module.pools.as_unsigned(offset))
                // These are for pointers to members, and name single slots.
                && !class.as_string().is_some_and(|name| module.pools.bytes(name).ends_with(b".virtual"))
            {
                self.by_class.entry(class).or_default().push((id, offset));
                points.push((id, offset));
            }
        }
        let is_marked = !points.is_empty();
        // An address point follows each pointer to the type information.
        let (mut info, mut start, mut methods) = (None, 0, Vec::new());
        for table in module.pools.constant_kind(contents).iter().flat_map(ConstantKind::operands) {
            for (entry, index) in
                module.pools.constant_kind(*table).iter().flat_map(ConstantKind::operands).zip(1..)
            {
                methods.extend(entry.as_global());
                if let Some(named) =
                    entry.as_global().filter(|&named| module.name(named).starts_with(b"_ZTI"))
                {
                    info = Some(named);
                    points.push((id, start + index * word));
                }
            }
            start += module
                .constant_type(*table)
                .and_then(|ty| module.layout.alloc_size(&module.pools, ty))
                .unwrap_or(0);
        }
        // Only a class with no name outside its file has a `!type` that is no string.
        let is_named = |class: GlobalId| !module.name(class).windows(10).any(|part| part == b"_GLOBAL__N");
        match info.and_then(|info| ancestors(module, info)) {
            Some(classes) => {
                for class in classes {
                    let name = module.pools.intern_symbol([b"_ZTS", class_name(module, class)].concat());
                    let path = class_name(module, class);
                    let path =
                        path.strip_prefix(b"N").and_then(|path| path.strip_suffix(b"E")).unwrap_or(path);
                    let is_own = |&&method: &&GlobalId| {
                        [&b"_ZN"[..], b"_ZNK"].iter().any(|start| {
                            module
                                .name(method)
                                .strip_prefix(*start)
                                .is_some_and(|rest| rest.starts_with(path))
                        })
                    };
                    // The classes come derived first, and one may be nested in its base.
                    methods
                        .iter()
                        .filter(is_own)
                        .for_each(|&method| _ = self.owners.entry(method).or_insert(name.into()));
                    if !is_marked || !is_named(class) {
                        self.by_class.entry(name.into()).or_default().extend(&points);
                    }
                }
            }
            None => self.has_all_classes &= is_marked,
        }
        self.has_all_points &= !points.is_empty();
        self.of_classes.extend(points);
    }

    /// The functions in a slot; `None` if some entry is not understood.
    fn in_slot(&self, points: impl IntoIterator<Item = AddressPoint>, slot: i64) -> Option<Vec<GlobalId>> {
        let module = self.module;
        let piece = |(vtable, point): AddressPoint| {
            piece_at(module, initializer(module, vtable)?, point.checked_add_signed(slot)?)
        };
        let mut functions = Vec::new();
        for (entry, _) in points.into_iter().filter_map(piece).filter(|piece| piece.1 == 0) {
            let entry =
                module.pointer_base(None, entry, Through::CASTS | Through::OFFSETS | Through::ALIASES);
            match (entry.as_global(), module.pools.constant_kind(entry)) {
                // Calling one of these is undefined behaviour.
                (Some(id), _)
                    if matches!(module.name(id), b"__cxa_pure_virtual" | b"__cxa_deleted_virtual") => {}
                (Some(id), _) if module[id].function().is_some() => functions.push(id),
                (Some(id), _) if module[id].variable().is_some() => {}
                (
                    _,
                    Some(
                        ConstantKind::Zero
                        | ConstantKind::Undef
                        | ConstantKind::Int(_)
                        | ConstantKind::Data(_),
                    ),
                ) => {}
                (_, Some(ConstantKind::Expr(expr))) if module.pools.as_signed(expr.operands[0]).is_some() => {
                }
                _ => return None,
            }
        }
        Some(functions)
    }

    /// Whether the module has the vtable of every object of a class.
    fn is_sealed(&self, class: MdRef, supplies: Supplies) -> bool {
        let Some(name) = class.as_string().map(|name| self.module.pools.bytes(name)) else { return true };
        let Some(name) = name.strip_prefix(b"_ZTS") else { return false };
        if name.windows(10).any(|part| part == b"_GLOBAL__N") {
            return true;
        }
        if name.starts_with(b"S") || name.starts_with(b"NS") || name.starts_with(b"N9__gnu_cxx") {
            return !supplies.intersects(Supplies::OBJECTS | Supplies::SHARED_OBJECTS)
                && MADE_BY_PROGRAM.iter().any(|start| name.starts_with(start.as_bytes()));
        }
        !supplies.contains(Supplies::OBJECTS)
    }

    /// The functions in a slot of the vtables of a class, if all of those are here.
    pub fn of_class(&self, class: MdRef, slot: i64, supplies: Supplies) -> Option<Vec<GlobalId>> {
        let points =
            self.by_class.get(&class).filter(|_| self.has_all_classes && self.is_sealed(class, supplies))?;
        self.in_slot(points.iter().copied(), slot)
    }

    pub fn of_any_class(&self, slot: i64) -> Option<Vec<GlobalId>> {
        self.has_all_points.then(|| self.in_slot(self.of_classes.iter().copied(), slot))?
    }

    pub fn of_traits(&self, slot: i64) -> Option<Vec<GlobalId>> {
        self.in_slot(self.of_traits.iter().map(|&vtable| (vtable, 0)), slot)
    }
}
