//! Changes to the code, which are listed first and then made together.

use std::collections::BTreeMap;

use attrium_attributes::framework::Raw;
use attrium_ir::{GlobalId, InstId, Module, Op};
use attrium_library::edit::{BodyEditor, Editor};
use attrium_library::{Error, ir};

use crate::{Call, Function, Instruction, Value};

#[derive(Debug)]
enum Edit {
    ReplaceUses(attrium_ir::Value),
    SetOperand(usize, attrium_ir::Value),
    Remove,
}

/// The changes that [`Program::rewrite`](crate::Program::rewrite) is to make. Debug info stays valid through them.
#[derive(Debug)]
pub struct Edits {
    /// The address of the module, to tell its parts from another's.
    module: usize,
    by_function: BTreeMap<GlobalId, Vec<(InstId, Edit)>>,
    mistake: Option<String>,
}

impl Edits {
    pub(super) fn new(module: &Module) -> Self {
        Self { module: std::ptr::from_ref(module).addr(), by_function: BTreeMap::new(), mistake: None }
    }

    fn add(&mut self, inst: Instruction<'_>, edit: Edit, mistake: Option<&str>) {
        let (module, function, id) = inst.raw();
        let is_foreign = std::ptr::from_ref(module).addr() != self.module;
        match mistake.or(is_foreign.then_some("it is in another program")) {
            Some(mistake) => {
                _ = self
                    .mistake
                    .get_or_insert_with(|| format!("cannot edit `{inst}` in {}: {mistake}", inst.function()))
            }
            None => self.by_function.entry(function).or_default().push((id, edit)),
        }
    }

    /// What is wrong with putting `new` in the place of `old`, if anything.
    fn mismatch(old: Option<Value<'_>>, new: Value<'_>) -> Option<&'static str> {
        let Some(old) = old else { return Some("it has no such operand") };
        let ((module, function, old), (other, owner, new)) = (old.raw(), new.raw());
        let body = module[function].body()?;
        if !std::ptr::eq(module, other) || (owner != function && !new.is_constant()) {
            return Some("the new value is another function's");
        }
        (module.type_of(body, old) != module.type_of(body, new)).then_some("the new value has another type")
    }

    /// Makes every use of an instruction's result a use of `value`: a constant, or a value of the same function.
    pub fn replace_uses(&mut self, inst: Instruction<'_>, value: Value<'_>) {
        self.add(inst, Edit::ReplaceUses(value.raw().2), Self::mismatch(Some(inst.result()), value));
    }

    /// Changes the operand at `position` of [`Instruction::operands`].
    pub fn set_operand(&mut self, inst: Instruction<'_>, position: usize, value: Value<'_>) {
        self.add(
            inst,
            Edit::SetOperand(position, value.raw().2),
            Self::mismatch(inst.operands().get(position).copied(), value),
        );
    }

    /// Makes a call name its callee.
    pub fn set_callee(&mut self, call: Call<'_>, callee: Function<'_>) {
        self.set_operand(call.instruction(), 0, callee.address());
    }

    /// Removes an instruction; what still uses it gets poison. An `invoke` leaves a jump to where it returns. No
    /// other terminator can be removed.
    pub fn remove(&mut self, inst: Instruction<'_>) {
        let (module, function, id) = inst.raw();
        let op = module[function].body().map_or(Op::Ret, |body| body[id].op);
        self.add(
            inst,
            Edit::Remove,
            (op.is_terminator() && !matches!(op, Op::Invoke(_))).then_some("it ends its block"),
        );
    }

    pub(super) fn apply(self, module: &mut Module) -> Result<(), Error> {
        if let Some(mistake) = self.mistake {
            return Err(Error::Edit(mistake));
        }
        let before: Vec<_> = self.by_function.keys().map(|&id| (id, module[id].clone())).collect();
        let edit_body = |(id, edits): (GlobalId, Vec<(InstId, Edit)>)| {
            let mut body = BodyEditor::new(module[id].body()?);
            for (inst, edit) in edits {
                match edit {
                    Edit::ReplaceUses(value) => body.replace_uses(inst, value),
                    _ if body.is_removed(inst) => {}
                    Edit::SetOperand(position, value) => body[inst].operands[position] = value,
                    Edit::Remove => {
                        if matches!(body[inst].op, Op::Invoke(_)) {
                            body.invoke_to_call(inst);
                        }
                        body.remove(inst);
                    }
                }
            }
            Some((id, body))
        };
        let bodies = self.by_function.into_iter().filter_map(edit_body).collect();
        Editor::new(module).set_bodies(bodies);
        ir::verify(module)
            .inspect_err(|_| before.into_iter().for_each(|(id, global)| module.globals[id] = global))
    }
}
