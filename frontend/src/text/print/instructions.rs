//! A function's body.

use attrium_ir::{
    Access, AtomicOrdering, Attachment, BlockId, Call, DebugRecord, DebugRecordKind, Inst, InstId, MdKind,
    MdOperand, Op, SyncScope, TailKind, Type, TypeId, Value, ValueKind,
};

use super::Printer;
use super::slots::{Label, Locals};

/// Starts a line that goes on with the same instruction.
const CONTINUATION: &str = "\n          ";

impl Printer<'_, '_> {
    pub(super) fn body(&mut self, locals: &Locals<'_>) {
        let body = locals.body;
        let mut records = body.all_debug_records().iter().peekable();
        let mut attachments = body.all_attachments().iter().peekable();
        self.out.text(" {");
        for block in body.blocks() {
            match locals.label(block.into()) {
                Label::Name(name) => self.out.text("\n").name(name).text(":\n"),
                Label::Number(number) if block != BlockId::ENTRY => {
                    self.out.text("\n").number(number).text(":\n")
                }
                _ => self.out.text("\n"),
            };
            for inst in body.block_insts(block) {
                while let Some(record) = records.next_if(|record| record.before == inst) {
                    self.debug_record(locals, record);
                }
                self.out.text("  ");
                self.instruction(locals, inst, true);
                if let Some(node) = body.location(inst).as_node() {
                    self.out.text(", ");
                    self.attachment(Attachment { kind: MdKind::DBG, node });
                }
                while let Some(&(_, attachment)) = attachments.next_if(|entry| entry.0 == inst) {
                    self.out.text(", ");
                    self.attachment(attachment);
                }
                self.out.text("\n");
            }
        }
        self.out.text("}");
    }

    fn debug_record(&mut self, locals: &Locals<'_>, record: &DebugRecord) {
        self.out.text("    #").text(record.kind.keyword()).text("(");
        if record.kind != DebugRecordKind::Label {
            self.metadata_operand(locals, &record.value);
            self.out.text(", ");
        }
        self.reference(record.variable);
        if record.kind != DebugRecordKind::Label {
            self.out.text(", ");
            self.reference(record.expression);
        }
        if let Some((id, address, expression)) = record.assignment.as_deref() {
            for operand in [&MdOperand::Ref(*id), address, &MdOperand::Ref(*expression)] {
                self.out.text(", ");
                self.metadata_operand(locals, operand);
            }
        }
        self.out.text(", ");
        self.reference(record.location);
        self.out.text(")\n");
    }

    fn metadata_operand(&mut self, locals: &Locals<'_>, operand: &MdOperand) {
        match operand {
            MdOperand::Ref(reference) => self.reference(*reference),
            MdOperand::Value(value) => self.typed_operand(locals, *value),
            MdOperand::List(values) => self.typed_operands(locals, "!DIArgList(", values, ")"),
        }
    }

    #[inline]
    pub fn operand(&mut self, locals: &Locals<'_>, value: Value) {
        match value.kind() {
            ValueKind::Inst(_) | ValueKind::Arg(_) | ValueKind::Block(_) => self.out.local(locals, value),
            ValueKind::Global(_) | ValueKind::Const(_) => self.constant(value),
            ValueKind::Metadata(id) => self.metadata_operand(locals, locals.body.md_operand(id)),
            ValueKind::Index(index) => _ = self.out.number(index),
        }
    }

    pub fn typed_operand(&mut self, locals: &Locals<'_>, value: Value) {
        if value.as_index().is_none() {
            self.out.ty(self.module.type_of(locals.body, value)).text(" ");
        }
        self.operand(locals, value);
    }

    #[inline]
    fn typed_operands(&mut self, locals: &Locals<'_>, before: &str, values: &[Value], after: &str) {
        self.out.text(before);
        for (index, &value) in values.iter().enumerate() {
            self.out.comma(index);
            self.typed_operand(locals, value);
        }
        self.out.text(after);
    }

    /// An instruction without its attachments. The numbers of attribute groups take a survey of the module.
    pub fn instruction(&mut self, locals: &Locals<'_>, inst: InstId, with_group: bool) {
        let (Inst { op, ty, flags }, operands) = (locals.body[inst], locals.body.operands(inst));
        if ty != TypeId::VOID {
            self.out.local(locals, inst.into());
            self.out.text(" = ");
        }
        if let Some(call) = locals.body.call(inst) {
            self.out.text(call.info.tail.keyword()).text_if(call.info.tail != TailKind::None, " ");
            self.out.text(op.keyword()).flags(op, flags);
            self.call(locals, &call, with_group);
            let (normal, others) = call.destinations.split_at(call.destinations.len().min(1));
            if !normal.is_empty() {
                self.out.text(CONTINUATION);
                self.typed_operands(locals, "to ", normal, " ");
                let (before, after) = if matches!(op, Op::Invoke(_)) { ("unwind ", "") } else { ("[", "]") };
                self.typed_operands(locals, before, others, after);
            }
            return;
        }
        let is_atomic = matches!(op, Op::Load(access) | Op::Store(access) if access.ordering != AtomicOrdering::NotAtomic);
        self.out.text(op.keyword()).text_if(is_atomic, " atomic").flags(op, flags);
        match op {
            Op::Ret if operands.is_empty() => _ = self.out.text(" void"),
            Op::Unreachable => {}
            Op::Binary(_) => self.binary(locals, "", operands),
            Op::ICmp(predicate) => self.binary(locals, predicate.keyword(), operands),
            Op::FCmp(predicate) => self.binary(locals, predicate.keyword(), operands),
            Op::Cast(_) | Op::VaArg => {
                self.typed_operands(locals, " ", operands, if op == Op::VaArg { ", " } else { " to " });
                self.out.ty(ty);
            }
            Op::Gep(source) => {
                self.out.text(" ").ty(source);
                self.typed_operands(locals, ", ", operands, "");
            }
            Op::Alloca { allocated, align } => {
                self.out.text(" ").ty(allocated);
                if operands != [self.pools.int(TypeId::I32, 1)] {
                    self.typed_operands(locals, ", ", operands, "");
                }
                let space = self.pools.address_space(ty).unwrap_or(0);
                self.out.text(", align ").number(align.bytes()).text_if(space != 0, ",").address_space(space);
            }
            Op::Load(access) => {
                self.out.text(" ").ty(ty).text(",");
                self.access(locals, operands, access, AtomicOrdering::NotAtomic);
            }
            Op::Store(access) => self.access(locals, operands, access, AtomicOrdering::NotAtomic),
            Op::CmpXchg(access, failure) => self.access(locals, operands, access, failure),
            Op::AtomicRmw(operation, access) => {
                self.out.word(operation.keyword());
                self.access(locals, operands, access, AtomicOrdering::NotAtomic);
            }
            Op::Fence(ordering, scope) => self.ordering(ordering, scope),
            Op::Phi => {
                self.out.text(" ").ty(ty).text(" ");
                for (index, pair) in operands.chunks_exact(2).enumerate() {
                    self.out.comma(index).text("[ ");
                    self.operand(locals, pair[0]);
                    self.out.text(", ").local(locals, pair[1]);
                    self.out.text(" ]");
                }
            }
            Op::Switch => {
                self.typed_operands(locals, " ", &operands[..2], " [");
                operands[2..].chunks(2).for_each(|case| self.typed_operands(locals, "\n    ", case, ""));
                self.out.text("\n  ]");
            }
            Op::IndirectBr => {
                self.typed_operands(locals, " ", &operands[..1], ", ");
                self.typed_operands(locals, "[", &operands[1..], "]");
            }
            Op::LandingPad { cleanup } => {
                self.out.text(" ").ty(ty).text_if(cleanup, CONTINUATION).text_if(cleanup, "cleanup");
                for &clause in operands {
                    let is_filter =
                        matches!(self.pools.ty(self.module.type_of(locals.body, clause)), Type::Array { .. });
                    self.out.text(CONTINUATION).text(if is_filter { "filter " } else { "catch " });
                    self.typed_operand(locals, clause);
                }
            }
            Op::CleanupRet | Op::CatchRet | Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad => {
                self.funclet_operands(locals, op, operands);
            }
            _ => self.typed_operands(locals, " ", operands, ""),
        }
    }

    fn binary(&mut self, locals: &Locals<'_>, predicate: &str, operands: &[Value]) {
        self.out.word(predicate);
        self.typed_operands(locals, " ", &operands[..1], ", ");
        self.operand(locals, operands[1]);
    }

    fn access(&mut self, locals: &Locals<'_>, operands: &[Value], access: Access, failure: AtomicOrdering) {
        self.typed_operands(locals, " ", operands, "");
        if access.ordering != AtomicOrdering::NotAtomic {
            self.ordering(access.ordering, access.scope);
            self.out.word(failure.keyword());
        }
        self.out.text(", align ").number(access.align.bytes());
    }

    fn ordering(&mut self, ordering: AtomicOrdering, scope: SyncScope) {
        if scope != SyncScope::SYSTEM {
            self.out.text(" syncscope(").string(self.module.sync_scopes[usize::from(scope.0)]).text(")");
        }
        self.out.word(ordering.keyword());
    }

    fn funclet_operands(&mut self, locals: &Locals<'_>, op: Op, operands: &[Value]) {
        self.out.text(if matches!(op, Op::CleanupRet | Op::CatchRet) { " from " } else { " within " });
        self.operand(locals, operands[0]);
        let rest = &operands[1..];
        let unwind = match op {
            Op::CatchRet => return self.typed_operands(locals, " to ", rest, ""),
            Op::CatchPad | Op::CleanupPad => return self.typed_operands(locals, " [", rest, "]"),
            Op::CatchSwitch { unwinds_to_caller } => {
                let (handlers, unwind) = rest.split_at(rest.len() - usize::from(!unwinds_to_caller));
                self.typed_operands(locals, " [", handlers, "]");
                unwind
            }
            _ => rest,
        };
        self.typed_operands(locals, " unwind ", unwind, if unwind.is_empty() { "to caller" } else { "" });
    }

    fn call(&mut self, locals: &Locals<'_>, call: &Call<'_>, with_group: bool) {
        let (info, attributes) = (call.info, self.pools.attr_list(call.info.attributes));
        self.out.calling_convention(info.calling_conv).attributes(attributes.ret);
        self.code_address_space(self.module.type_of(locals.body, call.callee));
        let fixed = self.pools.function_type(info.function_type).filter(|signature| !signature.variadic);
        self.out.text(" ").ty(fixed.map_or(info.function_type, |signature| signature.ret)).text(" ");
        self.operand(locals, call.callee);
        self.out.text("(");
        for (position, &argument) in call.args.iter().enumerate() {
            let ty = self.module.type_of(locals.body, argument);
            self.out.comma(position).ty(ty).attributes(attributes.param(position)).text(" ");
            self.operand(locals, argument);
        }
        if info.tail == TailKind::MustTail
            && self.module.signature(locals.function).is_some_and(|own| own.variadic)
        {
            self.out.comma(call.args.len()).text("...");
        }
        self.out.text(")");
        if with_group {
            self.group(attributes.function);
        }
        for (index, (tag, operands)) in call.bundles().enumerate() {
            self.out.text(if index == 0 { " [ " } else { ", " }).string(tag);
            self.typed_operands(locals, "(", operands, ")");
        }
        self.out.text_if(call.bundles().len() > 0, " ]");
    }
}
