//! The models of a library's functions, from the attributes that are proved of them.

use std::collections::BTreeMap;

use attrium_frontend::text::{spell_attribute, spell_type};
use attrium_ir::{AttrKind, AttrSet, Attribute, GlobalId, Linkage, Module, TypeId};
use attrium_program::declared_attributes;
use attrium_program::models::{fits_function, fits_position, is_plain_name};

use crate::facts::Facts;

/// A model for each function that a library exports, and whose body no other can replace.
pub struct Entries(BTreeMap<GlobalId, Entry>);

struct Entry {
    /// All but the properties.
    head: String,
    properties: String,
}

/// Those of a function's attributes that a model can have.
pub(super) fn properties(module: &Module, set: &AttrSet) -> String {
    let kept = set.as_slice().iter().filter(|attribute| attribute.kind().is_some_and(fits_function));
    let mut words: Vec<String> = kept.map(|attribute| spell_attribute(&module.pools, attribute)).collect();
    words.sort_unstable();
    words.join(" ")
}

/// A parameter or the result. `is_wanted` picks among its attributes.
fn position(
    module: &Module,
    ty: TypeId,
    set: &AttrSet,
    is_param: bool,
    is_wanted: impl Fn(AttrKind) -> bool,
) -> String {
    let is_named =
        [TypeId::I1, TypeId::I8, TypeId::I16, TypeId::I32, TypeId::I64, TypeId::FLOAT, TypeId::DOUBLE]
            .contains(&ty);
    let name = match () {
        () if module.pools.is_pointer(ty) => "ptr".into(),
        () if is_named => spell_type(&module.pools, ty),
        () => "any".into(),
    };
    let fits = |attribute: &&Attribute| {
        attribute.kind().is_some_and(|kind| is_wanted(kind) && fits_position(kind, &name, is_param))
    };
    let spell = |attribute: &Attribute| match *attribute {
        Attribute::Int(AttrKind::Alignment, bytes) => format!("align({bytes})"),
        Attribute::Range(first, end) => {
            let [first, end] = [first, end].map(|bound| module.pools.as_signed(bound).unwrap_or(0));
            // Equal bounds say that there is no value at all, which is not worth a word.
            if first == end { String::new() } else { format!("range({first}, {end})") }
        }
        _ => spell_attribute(&module.pools, attribute),
    };
    let mut words: Vec<String> =
        set.as_slice().iter().filter(fits).map(spell).filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    words.insert(0, name);
    words.join(" ")
}

impl Entry {
    fn of(module: &Module, facts: &Facts, id: GlobalId) -> Option<Self> {
        let function = module.direct_callee(id.into()).filter(|_| module[id].linkage == Linkage::External)?;
        let (pools, proved) = (
            &module.pools,
            facts.function(function).filter(|it| it.is_exact && is_plain_name(module.name(id)))?,
        );
        let (list, signature) = (pools.attr_list(proved.written), module.signature(function)?);
        let params = signature
            .params
            .iter()
            .enumerate()
            .map(|(at, &ty)| position(module, ty, pools.attr_set(list.param(at)), true, |_| true));
        let params: Vec<String> = params.chain(signature.variadic.then(|| "...".into())).collect();
        let mut head = format!("{}({})", module.display_name(id), params.join(", "));
        if signature.ret != TypeId::VOID {
            // A user's call may make poison of the result, which a `noundef` that it has not seen would make undefined.
            let declared = pools.result_attrs(declared_attributes(module, function));
            let is_safe = |kind| {
                !matches!(
                    kind,
                    AttrKind::NoUndef | AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull
                ) || declared.has(kind)
            };
            head +=
                &format!(" -> {}", position(module, signature.ret, pools.attr_set(list.ret), false, is_safe));
        }
        Some(Self { head, properties: properties(module, pools.attr_set(list.function)) })
    }
}

impl Entries {
    /// `facts` must not rest on the one-definition rule, since a model is used to rewrite code too.
    pub fn new(module: &Module, facts: &Facts) -> Self {
        Self(module.globals.keys().filter_map(|id| Some((id, Entry::of(module, facts, id)?))).collect())
    }

    /// The functions that have a model, themselves or under another name.
    pub fn functions(&self, module: &Module) -> Vec<GlobalId> {
        let mut functions: Vec<GlobalId> =
            self.0.keys().filter_map(|&id| module.direct_callee(id.into())).collect();
        functions.sort_unstable();
        functions.dedup();
        functions
    }

    pub(super) fn has(&self, id: GlobalId) -> bool {
        self.0.contains_key(&id)
    }

    pub(super) fn properties(&self, id: GlobalId) -> Option<&str> {
        self.0.get(&id).map(|entry| &*entry.properties)
    }

    pub(super) fn text(&self, module: &Module, sets: &BTreeMap<GlobalId, Vec<String>>) -> String {
        let line = |(&id, Entry { head, properties }): (&GlobalId, &Entry)| {
            let reached = module.direct_callee(id.into()).and_then(|function| sets.get(&function));
            let comment = reached.map(|sets| format!("  # reaches {}", sets.join(" "))).unwrap_or_default();
            format!("{head}{}{properties}{comment}\n", if properties.is_empty() { "" } else { ": " })
        };
        let mut lines: Vec<String> = self.0.iter().map(line).collect();
        lines.sort_unstable();
        lines.concat()
    }
}
