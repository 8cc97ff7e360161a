//! The step that says where the pointer of a call with unknown targets was lost.

use attrium_ir::{Flags, GlobalId, InstId, Op};
use attrium_pointers::Loss;

use super::{Examiner, Step, Unknown};
use crate::options::Deduction;

impl Examiner<'_> {
    fn loss_at(&self, function: GlobalId, inst: InstId) -> Option<Step> {
        let (module, body) = (self.module(), self.module()[function].body()?);
        let callee =
            body.call(inst).map(|call| (module.direct_callee(call.callee), call.callee.is_constant()));
        let text = match (body[inst].op, callee) {
            (_, Some((Some(callee), _))) if module.has_exact_definition(callee) => {
                "loses sight of that pointer, in a call of {}"
            }
            (_, Some((Some(_), _))) => {
                "loses sight of that pointer: {} may supply it, or change the memory that holds it"
            }
            (_, Some((None, true))) => "loses sight of that pointer, in assembly",
            (_, Some(_)) => "loses sight of that pointer, in a call through another",
            _ if body[inst].flags.contains(Flags::VOLATILE) => {
                "loses sight of that pointer, in a volatile access"
            }
            (Op::Load(_), _) => "loses sight of that pointer, in a read of bytes or of unknown memory",
            (Op::Store(_), _) => "loses sight of that pointer, in a write of bytes or to unknown memory",
            _ => "loses sight of that pointer, in arithmetic",
        };
        Some(Step { other: callee.and_then(|callee| callee.0), ..Step::new(function, Some(inst), text) })
    }

    /// The step after one that calls through a pointer whose targets are not known. The first such question solves
    /// the pointers once more.
    pub fn loss(&self, step: &Step) -> Option<Step> {
        let Some(Unknown::Call(function, inst)) = step.unknown else { return None };
        let (program, module) = (&self.stage.program, self.module());
        let call = module[function].body()?.call(inst).filter(|call| !call.callee.is_constant())?;
        self.stage.options.runs(Deduction::Callees).then_some(())?;
        let here = |text| Step::new(function, Some(inst), text);
        let step =
            match *self.losses.get_or_init(|| attrium_pointers::losses(program)).get(&(function, call.id))? {
                Loss::At(function, inst) => self.loss_at(function, inst)?,
                Loss::Global(id) if module[id].body().is_some() => {
                    Step::new(id, None, "may be called by outside code, which can supply that pointer")
                }
                Loss::Global(id) => Step {
                    symbol: Some(module[id].name),
                    ..here("may get that pointer from outside code, by way of {}")
                },
                Loss::Overlap | Loss::Limit => return None,
            };
        Some(step.in_doubt())
    }
}
