//! Copies a body, with other instructions in the place of some.
//!
//! Nearly every body of an older release needs this, and one pass is much faster than the general editor in `ir`.

use attrium_ir::{
    Body, BodyBuilder, Bundle, DebugRecord, EntityRef, Inst, InstId, MdOperand, Op, Value, ValueKind,
};
use rustc_hash::FxHashMap;

/// Builds the copy. Operands name old instructions by their old ids, and new ones as [`Self::push`] says.
pub(super) struct Rewriter<'a> {
    old: &'a Body,
    pub builder: BodyBuilder,
    /// The new instruction that stands for each old one so far.
    results: Vec<InstId>,
    /// Where the name of an old instruction goes, if not to the one that stands for it.
    moved_names: FxHashMap<Value, Option<Value>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(old: &'a Body) -> Self {
        let mut builder = BodyBuilder::default();
        builder.start(old.arg_types());
        Self {
            old,
            builder,
            results: Vec::with_capacity(old.inst_count()),
            moved_names: FxHashMap::default(),
        }
    }

    /// Starts on the next old instruction. The last one pushed for it takes over its uses and its name.
    pub fn begin(&mut self, inst: InstId) {
        self.results.push(self.builder.next_inst());
        for record in self.old.debug_records(inst) {
            self.builder.add_debug_record(DebugRecord { before: self.builder.next_inst(), ..record.clone() });
        }
    }

    fn current(&self) -> InstId {
        InstId::new(self.results.len() - 1)
    }

    /// Gives the current instruction's name to this new one, or to none.
    pub fn move_name(&mut self, to: Option<Value>) {
        self.moved_names.insert(self.current().into(), to);
    }

    /// Adds an instruction at the current one's source location, and returns the operand that names it.
    pub fn push(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let (current, id) = (self.current(), self.builder.push(inst, operands));
        let location = self.old.location(current);
        if !location.is_null() {
            self.builder.set_location(id, location);
        }
        self.results[current.index()] = id;
        InstId::new(self.old.inst_count() + id.index()).into()
    }

    /// Gives the last instruction pushed the attachments of the current one.
    pub fn keep_attachments(&mut self) {
        let current = self.current();
        for attachment in self.old.attachments(current) {
            self.builder.attach(self.results[current.index()], attachment);
        }
    }

    /// Adds the current instruction as it is.
    pub fn copy(&mut self) {
        let (old, current) = (self.old, self.current());
        let mut inst = old[current];
        if let (Some(call), Op::Call(id) | Op::Invoke(id) | Op::CallBr(id)) =
            (old.call(current), &mut inst.op)
        {
            let bundles: Vec<Bundle> =
                call.bundles().map(|(tag, operands)| Bundle { tag, len: operands.len() as u32 }).collect();
            *id = self.builder.add_call(*call.info, &bundles);
        }
        let operands = old.operands(current);
        if operands.iter().any(|operand| operand.as_metadata().is_some()) {
            let copy = |&operand: &Value| match operand.as_metadata() {
                Some(id) => self.builder.add_md_operand(MdOperand::clone(old.md_operand(id))),
                None => operand,
            };
            let operands: Vec<Value> = operands.iter().map(copy).collect();
            self.push(inst, &operands);
        } else {
            self.push(inst, operands);
        }
        if !old.all_attachments().is_empty() {
            self.keep_attachments();
        }
    }

    pub fn finish(mut self) -> Body {
        let results = &self.results;
        let map = |value: Value| match value.kind() {
            ValueKind::Inst(id) => match id.index().checked_sub(results.len()) {
                Some(new) => InstId::new(new).into(),
                None => results[id.index()].into(),
            },
            _ => value,
        };
        self.builder.map_values(map);
        for (value, name) in self.old.names() {
            if let Some(value) = *self.moved_names.get(&value).unwrap_or(&Some(value)) {
                self.builder.set_name(map(value), name);
            }
        }
        self.builder.finish()
    }
}
