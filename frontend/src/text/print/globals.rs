//! The head of a module, its globals and its attribute groups.

use attrium_ir::{
    AttrKind, AttrSetId, Attribute, EntityRef, Function, Global, GlobalId, GlobalKind, Linkage, ThreadLocal,
    Value, Variable, Visibility,
};

use super::Printer;
use super::slots::Locals;
use crate::text::{SANITIZER_WORDS, is_implicitly_local};

impl<'m> Printer<'_, 'm> {
    pub(super) fn head(&mut self) {
        let (module, pools, out) = (self.module, self.pools, &mut self.out);
        let settings = [
            ("source_filename = ", pools.bytes(module.source_filename)),
            ("target datalayout = ", module.layout.text().as_bytes()),
            ("target triple = ", pools.bytes(module.triple)),
        ];
        for (key, value) in settings.into_iter().filter(|setting| !setting.1.is_empty()) {
            out.text(key).quoted(value).text("\n");
        }
        for (index, (text, properties)) in module.asm_parts().enumerate() {
            out.text_if(index == 0, "\n");
            let start = if properties.is_empty() { "module asm " } else { "    " };
            for (index, (key, value)) in properties.iter().enumerate() {
                out.text_if(index == 0, "module asm(").comma(index).raw(key).text(": ").quoted(value);
            }
            out.text_if(!properties.is_empty(), ")\n");
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                out.text(start).quoted(line.strip_suffix(b"\n").unwrap_or(line)).text("\n");
            }
        }

        let survey = self.slots.survey();
        let (numbered, named): (Vec<_>, Vec<_>) =
            survey.structs.iter().partition(|ty| survey.type_numbers.contains_key(ty));
        for (index, ty) in numbered.into_iter().chain(named).enumerate() {
            out.text_if(index == 0, "\n").ty(ty).text(" = type ");
            match pools.struct_body(ty) {
                Some(body) => out.struct_body(body).text("\n"),
                None => out.text("opaque\n"),
            };
        }

        let mut printed = vec![false; module.comdats.len()];
        let users = |functions| {
            module.globals.values().filter(move |global| global.function().is_some() == functions)
        };
        for id in users(true).chain(users(false)).filter_map(|global| global.comdat) {
            if !std::mem::replace(&mut printed[id.index()], true) {
                let comdat = module.comdats[id];
                out.text("\n$")
                    .name(pools.bytes(comdat.name))
                    .text(" = comdat ")
                    .text(comdat.kind.keyword())
                    .text("\n");
            }
        }
    }

    pub(super) fn attribute_groups(&mut self) {
        for (&set, number) in self.slots.survey().groups.iter().zip(0u32..) {
            self.out.text_if(number == 0, "\n").text("attributes #").number(number).text(" = {");
            for attribute in self.pools.attr_set(set).as_slice() {
                match *attribute {
                    Attribute::Int(kind @ (AttrKind::Alignment | AttrKind::StackAlignment), bytes) => {
                        self.out.text(" ").text(kind.keyword()).text("=").number(bytes)
                    }
                    _ => self.out.text(" ").attribute(attribute),
                };
            }
            self.out.text(" }\n");
        }
    }

    /// ` #N`, unless the set is empty.
    #[inline]
    pub(super) fn group(&mut self, set: AttrSetId) {
        if set != AttrSetId::EMPTY {
            self.out.text(" #").number(self.slots.survey().group_numbers[&set]);
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) {
        let global = &self.module[id];
        if let Some(function) = global.function() {
            return self.function(id, global, function);
        }
        self.global_name(id);
        self.out
            .text(" =")
            .text_if(global.is_declaration() && global.linkage == Linkage::External, " external");
        self.linkage_and_visibility(global);
        match global.thread_local {
            ThreadLocal::No => &mut self.out,
            ThreadLocal::GeneralDynamic => self.out.text(" thread_local"),
            model => self.out.text(" thread_local(").text(model.keyword()).text(")"),
        }
        .word(global.unnamed_addr.keyword());
        match global.kind {
            GlobalKind::Variable(ref variable) => self.variable(global, variable),
            GlobalKind::Alias(target) => self.indirect_global(global, " alias ", target),
            GlobalKind::IFunc(target) => self.indirect_global(global, " ifunc ", target),
            GlobalKind::Function(_) => {}
        }
        self.out.text("\n");
    }

    fn linkage_and_visibility(&mut self, global: &Global) {
        if global.linkage != Linkage::External {
            self.out.word(global.linkage.keyword());
        }
        self.out.text_if(global.dso_local && !is_implicitly_local(global), " dso_local");
        if global.visibility != Visibility::Default {
            self.out.word(global.visibility.keyword());
        }
        self.out.word(global.dll_storage.keyword());
    }

    fn indirect_global(&mut self, global: &Global, keyword: &str, target: Value) {
        use attrium_ir::{CastOp, ConstantKind, Op};
        self.out.text(keyword).ty(global.value_type).text(", ");
        // These spell their own type. LLVM can read no other expression without one.
        let untyped = matches!(self.pools.constant_kind(target), Some(ConstantKind::Expr(expression))
            if matches!(expression.op, Op::Gep(_) | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::IntToPtr)));
        if untyped {
            self.constant(target)
        } else {
            self.typed_constant(target)
        }
        self.out.optional_string(", partition ", global.partition);
        self.global_attachments(global, ", ");
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        self.out.address_space(self.pools.address_space(global.ty).unwrap_or(0));
        self.out.text_if(variable.externally_initialized, " externally_initialized");
        self.out.text(if variable.constant { " constant " } else { " global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.out.text(" ");
            self.constant(initializer);
        }
        self.out
            .optional_string(", section ", global.section)
            .optional_string(", partition ", global.partition);
        self.out.optional_string(", code_model ", variable.code_model);
        for (word, _) in SANITIZER_WORDS.iter().filter(|entry| variable.sanitizer.contains(entry.1)) {
            self.out.text(", ").text(word);
        }
        self.comdat_and_alignment(global, ", ");
        self.global_attachments(global, ", ");
        self.group(variable.attributes);
    }

    fn comdat_and_alignment(&mut self, global: &Global, separator: &str) {
        if let Some(name) = global.comdat.map(|id| self.module.comdats[id].name) {
            self.out.text(separator).text("comdat");
            if name != global.name || name.is_empty() {
                self.out.text("($").name(self.pools.bytes(name)).text(")");
            }
        }
        if let Some(align) = global.align {
            self.out.text(separator).text("align ").number(align.bytes());
        }
    }

    fn global_attachments(&mut self, global: &Global, separator: &str) {
        for attachment in super::metadata::in_order(&global.attachments) {
            self.out.text(separator);
            self.attachment(attachment);
        }
    }

    /// The address space of code, which is spelled even when it is zero if the default is another.
    pub(super) fn code_address_space(&mut self, pointer: attrium_ir::TypeId) {
        let space = self.pools.address_space(pointer).unwrap_or(0);
        self.out
            .address_space(space)
            .text_if(space == 0 && self.module.layout.program_address_space != 0, " addrspace(0)");
    }

    fn function(&mut self, id: GlobalId, global: &'m Global, function: &Function) {
        let Some(signature) = self.module.signature(id) else { return };
        let (locals, attributes) = (Locals::of(self.module, id), self.pools.attr_list(function.attributes));
        self.out.text(if locals.is_some() { "define" } else { "declare" });
        if locals.is_none() {
            self.global_attachments(global, " ");
        }
        self.linkage_and_visibility(global);
        self.out
            .calling_convention(function.calling_conv)
            .attributes(attributes.ret)
            .text(" ")
            .ty(signature.ret)
            .text(" ");
        self.global_name(id);
        self.out.text("(");
        for (position, &ty) in signature.params.iter().enumerate() {
            self.out.comma(position).ty(ty).attributes(attributes.param(position));
            if let Some(locals) = &locals {
                self.out.text(" ").local(locals, Value::arg(position as u32));
            }
        }
        if signature.variadic {
            self.out.comma(signature.params.len()).text("...");
        }
        self.out.text(")").word(global.unnamed_addr.keyword());
        self.code_address_space(global.ty);
        self.group(attributes.function);
        self.out
            .optional_string(" section ", global.section)
            .optional_string(" partition ", global.partition);
        self.comdat_and_alignment(global, " ");
        if let Some(align) = function.preferred_align {
            self.out.text(" prefalign(").number(align.bytes()).text(")");
        }
        self.out.optional_string(" gc ", function.gc);
        let Function { prefix, prologue, personality, .. } = *function;
        for (word, operand) in
            [(" prefix ", prefix), (" prologue ", prologue), (" personality ", personality)]
        {
            if let Some(operand) = operand {
                self.out.text(word);
                self.typed_constant(operand);
            }
        }
        if let Some(locals) = locals {
            self.global_attachments(global, " ");
            self.body(&locals);
        }
        self.out.text("\n");
    }
}
