//! Calls to functions with a body.
//!
//! A function is one subroutine for all its callers, with variables of its own for the arguments and the result. But
//! one that takes or returns a payload is lowered again for each call, so that it can work in the caller's register.

use attrium_ir::{AttrKind, GlobalId, InstId, Op as IrOp, TypeId, Value, function_attributes};

use super::pointer::{Cells, Space};
use super::promotion::copied;
use super::values::scalars;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Class, Fixed, Op, Shape, Src, Ty};

/// How deeply bodies are lowered in the place of calls.
const MAX_DEPTH: usize = 48;

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, inst: InstId) -> Result<Parts> {
        let module = self.cx.module;
        let direct = self.body.call(inst).and_then(|call| Some((call, call.callee.as_global()?)));
        let Some((call, callee)) = direct.filter(|&(_, id)| module[id].function().is_some()) else {
            return unsupported("an indirect call or inline assembly");
        };
        let Some(body) = module[callee].body() else { return self.builtin(inst, callee, call.args) };
        if module[callee].value_type != call.info.function_type || call.args.len() != body.arg_types().len() {
            return unsupported("a variadic call, or one with another signature than its callee");
        }
        let has_payload =
            self.is_payload(inst.into()) || call.args.iter().any(|&arg| self.is_payload(arg)) || {
                let payloads = self.cx.payloads.function(callee);
                payloads.is_some_and(|payloads| {
                    (0..call.args.len() as u32).any(|position| payloads.name(Value::arg(position)).is_some())
                })
            };
        let storage = &self.shared.storage;
        let may_inline = storage.inlined.contains(&callee) && self.depth < MAX_DEPTH / 2
            || call.args.iter().any(|&arg| self.cells_at(arg).is_some());
        let stays_apart = function_attributes(module, callee).has(AttrKind::NoInline);
        match has_payload || may_inline {
            true if self.depth == MAX_DEPTH => {
                unsupported(format_args!("a payload that goes through more than {MAX_DEPTH} nested calls"))
            }
            true => self.expand(inst, callee, call.args, stays_apart),
            false => self.call_subroutine(callee, call.args),
        }
    }

    fn cells_at(&self, value: Value) -> Option<Cells> {
        if let Space::Registers(cells) = self.space(value) { Some(cells) } else { None }
    }

    /// Lowers the callee's body here, if asked as a subroutine of this call alone.
    fn expand(
        &mut self,
        inst: InstId,
        callee: GlobalId,
        args: &[Value],
        is_subroutine: bool,
    ) -> Result<Parts> {
        let facts = self.cx.payloads.function(callee);
        let is_payload =
            |position: usize| facts.is_some_and(|facts| facts.name(Value::arg(position as u32)).is_some());
        let mut passed = Vec::new();
        for (position, &arg) in args.iter().enumerate() {
            passed.push(if is_payload(position) {
                self.payload_argument(arg)?.into()
            } else {
                self.operand(arg)?
            });
        }
        let cells = (0..)
            .zip(args)
            .filter_map(|(position, &arg)| Some((Value::arg(position), self.cells_at(arg)?)))
            .collect();
        let mut inner = Lowering::new(self.cx, self.shared, self.b, callee, self.serial, self.depth + 1)?;
        inner.in_registers = cells;
        if is_subroutine {
            inner.b.push(Op::Enter, None, &[]);
        }
        let result = inner.enter(passed)?;
        let left: Vec<_> =
            (0..args.len() as u32).map(|position| inner.held_pointer(Value::arg(position))).collect();
        self.b.place = (self.id, Some(inst));
        if is_subroutine {
            self.b.push(Op::Leave, None, &[]);
        }
        for (&arg, payload) in args.iter().zip(left) {
            payload.into_iter().for_each(|payload| self.take_back(inst, arg, payload));
        }
        Ok(result)
    }

    /// Lowers the body with these arguments.
    fn enter(&mut self, passed: Vec<Parts>) -> Result<Parts> {
        for (position, mut parts) in passed.into_iter().enumerate() {
            let arg = Value::arg(position as u32);
            if let Some((size, align)) = copied(self.cx.module, self.id, position) {
                self.values.insert(arg, parts);
                let source = self.pointer(arg, align)?;
                self.in_registers.remove(&arg);
                let slot = self.private_variable(arg);
                self.b.fill(slot, Ok(source), Src::Imm(size, Ty::Q), false)?;
                parts = vec![slot.address];
            }
            self.define(arg, parts)?;
        }
        self.blocks()
    }

    pub(super) fn returns_payload(&self) -> bool {
        let returned = |inst| self.body.operands(inst).first().filter(|_| self.body[inst].op == IrOp::Ret);
        self.payloads.is_some()
            && self
                .body
                .blocks()
                .filter_map(|block| returned(self.body.terminator(block)))
                .any(|&value| self.is_payload(value))
    }

    /// The variables for each argument of the subroutine with this index, and then for its result.
    fn passed(&mut self, index: usize) -> Result<Vec<Vec<(Src, Ty)>>> {
        let (module, id) = (self.cx.module, self.shared.routines[index]);
        let (Some(signature), Some(lanes)) = (module.signature(id), self.cx.uniformity.function(id)) else {
            return unsupported("a function without a body");
        };
        let args =
            (0..).zip(&signature.params).map(|(position, &ty)| (ty, lanes.is_uniform(Value::arg(position))));
        let mut parts = 0;
        let variables = |(ty, is_uniform): (TypeId, bool)| {
            let variable = |ty: Ty| {
                parts += 1;
                (
                    self.b.fixed(
                        Fixed::Passed(index, parts),
                        Shape::scalar(Class::of(is_uniform), ty.container()),
                    ),
                    ty,
                )
            };
            Ok(scalars(module, ty)?.iter().map(|scalar| scalar.ty).map(variable).collect())
        };
        args.chain([(signature.ret, lanes.is_result_uniform())]).map(variables).collect()
    }

    fn pass(&mut self, variables: &[(Src, Ty)], parts: Parts) {
        for (&(variable, _), part) in variables.iter().zip(parts) {
            let part = if variable.is_uniform() { self.b.first_active(part) } else { part };
            self.b.push(Op::Pass, variable.reg(), &[part]);
        }
    }

    fn call_subroutine(&mut self, callee: GlobalId, args: &[Value]) -> Result<Parts> {
        let routines = &mut self.shared.routines;
        let index = routines.iter().position(|&id| id == callee).unwrap_or(routines.len());
        routines.extend((index == routines.len()).then_some(callee));
        let passed = self.passed(index)?;
        for (variables, &arg) in passed.iter().zip(args) {
            let parts = self.operand(arg)?;
            self.pass(variables, parts);
        }
        self.b.push(Op::Call(index), None, &[]);
        Ok(passed[args.len()]
            .iter()
            .map(|&(variable, ty)| self.b.assign(Class::of(variable.is_uniform()), variable).cast(ty))
            .collect())
    }

    /// Lowers the body as the subroutine with this index.
    pub(super) fn subroutine(&mut self, index: usize) -> Result<()> {
        let mut passed = self.passed(index)?;
        let variables = passed.pop().unwrap_or_default();
        let result = self.enter(
            passed.iter().map(|arg| arg.iter().map(|&(variable, ty)| variable.cast(ty)).collect()).collect(),
        )?;
        self.pass(&variables, result);
        Ok(())
    }
}
