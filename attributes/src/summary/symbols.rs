//! The lines of a summary that are no outlines: declarations, variables, aliases, and the lists that a linker keeps.

use std::collections::BTreeSet;
use std::fmt::Write;

use attrium_frontend::link::handles_interrupts;
use attrium_frontend::text::{spell_attribute, spell_type};
use attrium_ir::{
    AttrKind, AttrSet, EntityRef, GlobalId, GlobalKind, Linkage, Module, SecondaryMap, ThreadLocal, Through,
    Type, TypeId,
};
use attrium_pointers::Outliner;
use attrium_program::function_attributes;
use attrium_program::models::is_from_compiler;
use attrium_program::summary::{quote, symbol};

use crate::annotations::{AnnotationCall, global_annotations, has_annotations};
use crate::why::aborts;

/// The attributes of a declaration or a call that decide which model holds there, or what the call may do.
const OF_CALLS: [AttrKind; 10] = {
    use AttrKind::*;
    [Builtin, NoBuiltin, NoCallback, NoFree, NoRecurse, NoReturn, NoSync, NoUnwind, ReturnsTwice, WillReturn]
};

/// The lists of the IR, each with the word for a member.
const LISTS: [(&str, &str); 4] = [
    ("llvm.global_ctors", "constructor"),
    ("llvm.global_dtors", "destructor"),
    ("llvm.used", "used"),
    ("llvm.compiler.used", "compiler-used"),
];

pub(super) struct Symbols<'s> {
    module: &'s Module,
    outliner: &'s Outliner<'s>,
    linkages: &'s SecondaryMap<GlobalId, Option<Linkage>>,
    /// By global, with the `@`.
    pub names: Vec<String>,
    /// The globals that the summary has, by name.
    pub sorted: Vec<GlobalId>,
    /// Outlines have pointers of one address space.
    pub has_outlines: bool,
}

pub(super) fn flags_of_call(set: &AttrSet) -> impl Iterator<Item = String> {
    OF_CALLS.into_iter().filter(|&kind| set.has(kind)).map(|kind| kind.keyword().into())
}

/// Each mark, after a space.
pub(super) fn spaced(marks: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    marks.into_iter().flat_map(|mark| [" ".into(), mark.as_ref().to_owned()]).collect()
}

/// A type without the names of its structs, which mean nothing in another module.
fn literal_type(module: &Module, ty: TypeId) -> String {
    match (module.pools.struct_body(ty), module.pools.ty(ty)) {
        (Some(body), _) => {
            let fields =
                body.fields.iter().map(|&field| literal_type(module, field)).collect::<Vec<_>>().join(", ");
            if body.packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
        }
        (_, &Type::Array { element, len }) => format!("[{len} x {}]", literal_type(module, element)),
        _ => spell_type(&module.pools, ty),
    }
}

impl<'s> Symbols<'s> {
    pub fn new(
        module: &'s Module,
        outliner: &'s Outliner<'s>,
        linkages: &'s SecondaryMap<GlobalId, Option<Linkage>>,
    ) -> Self {
        let is_kept = |id: GlobalId| {
            let name = module.name(id);
            (!name.starts_with(b"llvm.") || aborts(name) || name == b"llvm.debugtrap")
                && !outliner.is_left_out(id)
                && (module.pools.bytes(module[id].section) != b"llvm.metadata"
                    || module[id].linkage.is_local())
        };
        // The names that a compiler gives to constants change with every edit.
        let mut nameless = 0..;
        let name = |id: GlobalId| match (&module[id], module.name(id)) {
            _ if !is_kept(id) => "?".into(),
            (global, name)
                if name.is_empty()
                    || global.variable().is_some()
                        && global.linkage == Linkage::Private
                        && name.starts_with(b".") =>
            {
                format!("@.private.{}", nameless.next().unwrap_or(0))
            }
            (global, name) if matches!(global.kind, GlobalKind::IFunc(_)) && global.linkage.is_local() => {
                symbol(&[name, b".ifunc"].concat())
            }
            (_, name) => symbol(name),
        };
        let names: Vec<String> = module.globals.keys().map(name).collect();
        let mut sorted: Vec<GlobalId> = module.globals.keys().filter(|&id| is_kept(id)).collect();
        sorted.sort_by_key(|id| &names[id.index()]);
        let has_outlines = module.globals.values().all(|global| global.ty == TypeId::PTR);
        Self { module, outliner, linkages, names, sorted, has_outlines }
    }

    pub fn name(&self, id: GlobalId) -> &str {
        &self.names[id.index()]
    }

    pub fn ty(&self, ty: TypeId) -> String {
        let text = literal_type(self.module, ty);
        if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') { text } else { quote(text) }
    }

    pub fn linkage(&self, id: GlobalId) -> &'static str {
        match self.linkages[id].unwrap_or(self.module[id].linkage) {
            linkage if linkage.is_local() => "internal",
            Linkage::AvailableExternally => "available_externally",
            linkage if linkage.is_odr() => "linkonce_odr",
            _ if self.module.is_interposable(id) => "weak",
            _ => "external",
        }
    }

    /// `RESULT @NAME(TYPE, ...)`, with what `named` adds to each parameter.
    pub fn signature(&self, id: GlobalId, named: impl Fn(u32) -> Option<String>) -> String {
        let Some(signature) = self.module.pools.function_type(self.module[id].value_type) else {
            return format!("void {}()", self.name(id));
        };
        let params =
            signature.params.iter().zip(0..).map(|(&ty, position)| self.ty(ty) + &spaced(named(position)));
        let params: Vec<String> = params.chain(signature.variadic.then(|| "...".into())).collect();
        format!("{} {}({})", self.ty(signature.ret), self.name(id), params.join(", "))
    }

    /// The mark of a global that can be found by its section.
    pub fn section(&self, id: GlobalId) -> Option<String> {
        let name = Some(self.module.pools.bytes(self.module[id].section)).filter(|name| !name.is_empty());
        self.module.has_section(id).then(|| format!("section={}", quote(name.unwrap_or(b".data"))))
    }

    fn declaration(&self, id: GlobalId) -> String {
        let (module, set) = (self.module, function_attributes(self.module, id));
        let mut marks: Vec<String> = flags_of_call(set).collect();
        marks.extend((module[id].linkage == Linkage::ExternWeak).then(|| "weak".into()));
        marks.extend(is_from_compiler(set).then(|| "compiled".into()));
        marks.extend(
            set.get(AttrKind::Memory).map(|it| format!("has={}", quote(spell_attribute(&module.pools, it)))),
        );
        format!("declare {}{}\n", self.signature(id, |_| None), spaced(marks))
    }

    /// Adds to `lists` what has to be taken for used, since the line cannot say how it is.
    fn variable(
        &self,
        id: GlobalId,
        variable: &attrium_ir::Variable,
        lists: &mut BTreeSet<String>,
    ) -> String {
        let (global, name) = (&self.module[id], self.name(id));
        let contents = self.outliner.contents(id, &self.names);
        let marks = [
            (global.linkage == Linkage::ExternWeak, "weak"),
            (variable.constant && (contents.is_some() || global.is_declaration()), "constant"),
            (global.thread_local != ThreadLocal::No, "thread-local"),
            (variable.externally_initialized && !global.is_declaration(), "initialised-outside"),
            (contents.as_ref().is_some_and(|contents| contents.is_table), "table"),
        ];
        let marks = spaced(marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1));
        if global.is_declaration() {
            return format!("import {name}{marks}\n");
        }
        let align = global.align.map_or(1, |align| align.bytes());
        let mut text =
            format!("variable {} {name} {align}{marks}{} =", self.linkage(id), spaced(self.section(id)));
        let Some(contents) = contents else {
            // What is used may hold anything that has escaped.
            self.use_all(self.outliner.mentioned_by(id).into_iter().chain([id]), lists);
            let size = self.module.layout.alloc_size(&self.module.pools, global.value_type);
            return format!("{text} 0*{}\n", size.unwrap_or(1));
        };
        _ = writeln!(text, "{}", spaced(contents.pieces));
        contents
            .classes
            .iter()
            .for_each(|(offset, class)| _ = writeln!(text, "    class {offset} {}", quote(class)));
        text
    }

    fn use_all(&self, ids: impl IntoIterator<Item = GlobalId>, lists: &mut BTreeSet<String>) {
        lists.extend(
            ids.into_iter().filter(|&id| self.name(id) != "?").map(|id| format!("used {}\n", self.name(id))),
        );
    }

    fn global(&self, id: GlobalId, lists: &mut BTreeSet<String>) -> String {
        let (module, global, name) = (self.module, &self.module[id], self.name(id));
        match &global.kind {
            _ if !self.has_outlines && global.is_declaration() => format!("import {name}\n"),
            _ if !self.has_outlines => format!("defines {} {name}\n", self.linkage(id)),
            GlobalKind::Variable(variable) => self.variable(id, variable, lists),
            GlobalKind::Function(_) if global.is_declaration() => self.declaration(id),
            GlobalKind::Function(function) => {
                // The unwinder calls its personality, and hardware or a host may call the function itself.
                let named =
                    self.outliner.mentioned_by(id).into_iter().filter(|&it| {
                        Some(it.into()) != function.personality || !module[it].is_declaration()
                    });
                let set = function_attributes(module, id);
                let has = |key| module.pools.find_symbol(key).is_some_and(|key| set.string(key).is_some());
                let is_entry = function.calling_conv.is_entry_point()
                    || handles_interrupts(module, id)
                    || has("cmse_nonsecure_entry")
                    || has("wasm-export-name");
                self.use_all(named.chain(is_entry.then_some(id)), lists);
                String::new()
            }
            &GlobalKind::Alias(target)
                if let Some(address) =
                    self.outliner.address(module.pointer_base(None, target, Through::CASTS), &self.names) =>
            {
                let local = if global.thread_local == ThreadLocal::No { "" } else { " thread-local" };
                format!("alias {} {name} {address}{local}\n", self.linkage(id))
            }
            // It is left unknown which code or data this is.
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {
                // In a long chain of aliases, the line of the next one sees to the rest.
                let is_kept_alias = |&next: &GlobalId| {
                    matches!(module[next].kind, GlobalKind::Alias(_)) && self.name(next) != "?"
                };
                let next = global.operands().next().and_then(|it| it.as_global()).filter(is_kept_alias);
                self.use_all(next.map_or_else(|| self.outliner.mentioned_by(id), |next| vec![next]), lists);
                lists.insert("finds-code\n".into());
                format!("declare {}\n", self.signature(id, |_| None))
            }
        }
    }

    fn annotations(&self, lists: &mut BTreeSet<String>) {
        let (module, has_any) = (self.module, has_annotations(self.module));
        let in_bodies = module.definitions().filter(|_| has_any).flat_map(|(_, body)| {
            body.calls().filter_map(move |(inst, _)| AnnotationCall::read(module, body, inst)?.annotation)
        });
        let all = global_annotations(module).into_iter().map(|entry| entry.1).chain(in_bodies);
        lists.extend(all.map(|it| format!("annotation {} {} {}\n", quote(it.text), quote(it.file), it.line)));
    }

    pub fn text(&self) -> String {
        let (module, mut lists) = (self.module, BTreeSet::new());
        let mut lines: Vec<String> = self.sorted.iter().map(|&id| self.global(id, &mut lists)).collect();
        lines.sort_unstable();
        for (list, word) in LISTS {
            let members =
                module.find_global(list).into_iter().flat_map(|list| self.outliner.mentioned_by(list));
            let members = members.filter(|&id| {
                self.name(id) != "?" && (word.ends_with("used") || module[id].variable().is_none())
            });
            lists.extend(members.map(|id| format!("{word} {}\n", self.name(id))));
        }
        lists.extend(self.outliner.finds_code().then(|| "finds-code\n".into()));
        self.annotations(&mut lists);
        let assembly = module.asm.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.extend(
            lists
                .into_iter()
                .chain(assembly.map(|line| format!("assembly {}\n", quote(line))))
                .filter(|_| self.has_outlines),
        );
        lines.concat()
    }
}
