//! Calls to declarations: tells them apart by name, and has the intrinsics and the functions on vectors.

use attrium_attributes::uniformity::source_name;
use attrium_ir::{BinaryOp, Flags, GlobalId, InstId, Value};

use super::block::Published;
use super::library::{of_intrinsic, rounding_named};
use super::pointer::Pointer;
use super::promotion::alignment_at;
use super::subgroup::is_dpas;
use super::values::{Scalar, element, scalars};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::libclc;
use crate::mir::{Alu, Relation, Src, Ty};

/// The intrinsics that need no code, by the second part of their name.
const HINTS: [&str; 7] = ["lifetime", "assume", "dbg", "donothing", "prefetch", "var", "sideeffect"];

/// The element of the first of these mangled parameters, or of what that points to; and the number of such elements.
fn first_element(mut parameters: &str) -> (&str, u32) {
    let mut count = 1;
    loop {
        fn number(text: &str) -> Option<(u32, &str)> {
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            Some((digits.parse().ok()?, rest))
        }
        let qualified = parameters
            .strip_prefix('U')
            .and_then(number)
            .and_then(|(length, rest)| rest.get(length as usize..));
        let vector = parameters
            .strip_prefix("Dv")
            .and_then(number)
            .and_then(|(length, rest)| Some((length, rest.get(1..)?)));
        count = vector.map_or(count, |vector| vector.0);
        match parameters.strip_prefix(['P', 'V', 'K']).or(qualified).or(vector.map(|vector| vector.1)) {
            Some(rest) => parameters = rest,
            None => return (parameters, count),
        }
    }
}

/// The size of such an element.
fn element_bytes(element: &str) -> Option<u32> {
    let sizes: [(&[&str], u32); 4] = [
        (&["c", "a", "h"], 1),
        (&["s", "t", "Dh", "DF16_"], 2),
        (&["i", "j", "f"], 4),
        (&["l", "m", "x", "y", "d"], 8),
    ];
    sizes
        .into_iter()
        .find(|(codes, _)| codes.iter().any(|code| element.starts_with(code)))
        .map(|known| known.1)
}

impl Lowering<'_, '_> {
    pub(super) fn builtin(&mut self, inst: InstId, callee: GlobalId, args: &[Value]) -> Result<Parts> {
        let (name, parameters) = source_name(self.cx.module.name(callee));
        let ((first, count), ty) = (first_element(parameters), self.body[inst].ty);
        let is_signed = !first.starts_with(['h', 't', 'j', 'm', 'y', 'b']);
        let lowered = if is_dpas(name) {
            self.dpas(name, args)?
        } else if let Some(access) = Published::of(self.cx.module, name, args) {
            Some(self.published_access(&access?, args)?)
        } else if matches!(name, "printf" | "__spirv_ocl_printf") {
            Some(self.printf(args)?)
        } else if let Some(name) = name.strip_prefix("async_work_group_") {
            let bytes = element_bytes(first).filter(|_| (1..=16).contains(&count));
            bytes.map_or(Ok(None), |bytes| {
                self.group_copy(name, Ty::int(bytes, true), count.next_power_of_two(), args)
            })?
        } else if let Some(name) = name.strip_prefix("llvm.") {
            self.intrinsic(inst, name, args)?
        } else if self.synchronise(name, args) {
            Some(Vec::new())
        } else if let Some(name) = name.trim_start_matches("intel_").strip_prefix("sub_group_") {
            self.subgroup(name, is_signed, args, ty)?
        } else if let Some(name) = name.strip_prefix("work_group_") {
            self.work_group(name, is_signed, args)?
        } else if let Some(name) = name.strip_prefix("get_") {
            self.work_item(inst, name, args)?
        } else if let Some(name) = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_")) {
            self.atomic_builtin(name, is_signed, args, ty)?
        } else {
            self.library(inst, name, is_signed, args)?
        };
        let name = name.escape_debug().to_string();
        let why = match libclc::needed(self.cx.module, self.body, inst) {
            Some(_) => libclc::ADVICE,
            None => ", which has no body and is no known built-in",
        };
        lowered.map_or_else(|| unsupported(format_args!("a call to `{name:.200}`{why}")), Ok)
    }

    fn intrinsic(&mut self, inst: InstId, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let mut words = name.split('.');
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        Ok(match (first, args) {
            _ if HINTS.contains(&first) || name.starts_with("experimental.noalias.") => Some(Vec::new()),
            ("trap" | "debugtrap" | "ubsantrap", _) => self.b.trap().map(|()| Some(Vec::new()))?,
            ("expect" | "annotation" | "ptr", &[value, ..]) => Some(self.operand(value)?),
            ("ptrmask", &[pointer, mask]) if self.element_of(mask)?.bits == 64 => {
                let pairs = self.operand(pointer)?.into_iter().zip(self.operand(mask)?);
                Some(pairs.map(|(pointer, mask)| self.b.binary(BinaryOp::And, 64, pointer, mask)).collect())
            }
            ("memcpy" | "memmove" | "memset", &[target, source, length, volatile]) => {
                let (length, is_volatile) =
                    (self.integer_as(length, Ty::Uq)?, self.integer(volatile)?.constant() != Some(0));
                let pointer = |this: &mut Self, value, position| {
                    let pointer =
                        this.pointer(value, alignment_at(this.cx.module, this.body, inst, position));
                    pointer.map(|pointer| Pointer { is_volatile, ..pointer })
                };
                let target = pointer(self, target, 0)?;
                let source = if first == "memset" {
                    Err(self.integer(source)?)
                } else {
                    Ok(pointer(self, source, 1)?)
                };
                self.b.fill(target, source, length, first == "memmove")?;
                Some(Vec::new())
            }
            ("fptosi" | "fptoui", [_]) if second == "sat" => self.library(
                inst,
                if first == "fptosi" { "convert_int_sat" } else { "convert_uint_sat" },
                true,
                args,
            )?,
            (_, &[left, right]) if second == "with" && self.type_of(left) == self.type_of(right) => {
                let (bits, left, right) =
                    (self.element_of(left)?.bits, self.operand(left)?, self.operand(right)?);
                let pairs = left
                    .into_iter()
                    .zip(right)
                    .map(|(left, right)| self.b.with_overflow(first, bits, left, right));
                pairs
                    .collect::<Option<Vec<_>>>()
                    .map(|pairs| (0..2).flat_map(|side| pairs.iter().map(move |pair| pair[side])).collect())
            }
            ("is", &[value, classes]) if second == "fpclass" => {
                let (classes, parts) = (self.cx.module.pools.as_unsigned(classes), self.operand(value)?);
                classes.map(|classes| {
                    parts.into_iter().map(|part| self.b.is_in_classes(part, classes)).collect()
                })
            }
            ("vector", [.., _]) if second == "reduce" => {
                self.reduce_vector(words.next().unwrap_or_default(), args)?
            }
            _ => {
                let stem = if second == "sat" { &name[..first.len() + 4] } else { first };
                let (name, is_signed) = of_intrinsic(stem);
                // The last argument of these tells only when the result is poison.
                let count =
                    if matches!(stem, "abs" | "ctlz" | "cttz") { args.len().min(1) } else { args.len() };
                self.elementwise(inst, name, is_signed, &args[..count])?
            }
        })
    }

    fn reduce_vector(&mut self, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let (scalar, (function, is_signed)) = (self.element_of(args[0])?, of_intrinsic(name));
        let parts = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>>>()?.concat();
        let mut result = parts[0];
        for &part in &parts[1..] {
            let next = match BinaryOp::from_keyword(name) {
                Some(op) if op.is_float() => Some(self.b.float_binary(op, Flags::empty(), result, part)?),
                Some(op) => Some(self.b.binary(op, scalar.bits, result, part)),
                None if scalar.ty.is_float() => self.b.float_function(function, &[result, part])?,
                None => self.b.integer_function(function, is_signed, scalar.bits, &[result, part]),
            };
            let Some(next) = next else { return Ok(None) };
            result = next;
        }
        Ok(Some(vec![result]))
    }

    /// The functions of OpenCL C on scalars and vectors.
    fn library(
        &mut self,
        inst: InstId,
        name: &str,
        is_signed: bool,
        args: &[Value],
    ) -> Result<Option<Parts>> {
        let (module, ty) = (self.cx.module, self.body[inst].ty);
        let (stem, mode) = name.split_once("_rt").map_or((name, None), |(stem, mode)| (stem, Some(mode)));
        let (stem, is_half) =
            (stem.trim_end_matches(|letter: char| letter.is_ascii_digit()), name.contains("_half"));
        // The vectors of `vloada` and `vstorea` are aligned, so three elements take the room of four.
        let vector = |this: &mut Self, base, index, count: usize, ty: Ty| {
            let (count, least) = match stem.contains("a_") {
                true => (count.next_power_of_two(), 2 * count.next_power_of_two() as u32),
                false => (count, ty.bytes()),
            };
            let align = this.vector_alignment(inst, count as u64 * u64::from(ty.bytes()), least);
            this.vector_at(base, index, count, ty.bytes()).map(|pointer| Pointer { align, ..pointer })
        };
        Ok(match (stem, args) {
            ("prefetch", [_, _]) => Some(Vec::new()),
            ("vload" | "vload_half" | "vloada_half", &[index, base]) => {
                let (count, wanted) = (scalars(module, ty)?.len(), element(module, ty)?.ty);
                let stored = if is_half { Ty::Hf } else { wanted };
                let pointer = vector(self, base, index, count, stored)?;
                let parts = self.b.load_run(pointer, stored, count)?.into_iter();
                Some(
                    parts
                        .map(|part| if is_half { self.b.alu(Alu::Mov, wanted, &[part]) } else { part })
                        .collect(),
                )
            }
            ("vstore" | "vstore_half" | "vstorea_half", &[value, index, base]) => {
                let (from, mut parts) = (self.element_of(value)?, self.operand(value)?);
                if is_half {
                    self.b.rounding = rounding_named(mode)
                        .map_or_else(|| self.cx.modes.rounding(module, self.body, inst, 16), Ok)?;
                    let half = Scalar { ty: Ty::Hf, bits: 16 };
                    parts.iter_mut().for_each(|part| *part = self.b.convert(*part, from, half, [true; 2]));
                }
                let pointer = vector(self, base, index, parts.len(), parts[0].ty())?;
                self.b.store_run(pointer, &parts)?;
                Some(Vec::new())
            }
            ("shuffle", &[ref vectors @ .., mask])
                if !vectors.is_empty() && !self.element_of(mask)?.ty.is_float() =>
            {
                let all =
                    vectors.iter().map(|&vector| self.operand(vector)).collect::<Result<Vec<_>>>()?.concat();
                let (indices, last) = (self.operand(mask)?, Src::int(all.len() as i64 - 1, Ty::D));
                let take = |index: Src| {
                    let index = self.b.dword(index);
                    let index = self.b.binary(BinaryOp::And, 32, index, last);
                    self.b.element_at(&all, index, true)
                };
                (all.len().is_power_of_two() && all.iter().all(|part| part.ty() == all[0].ty()))
                    .then(|| indices.into_iter().map(take).collect())
            }
            (_, &[value]) if let Some(name) = name.strip_prefix("convert_") => {
                let types = [self.element_of(value)?, element(module, ty)?];
                Some(
                    self.operand(value)?
                        .into_iter()
                        .map(|part| self.b.convert_by_name(name, part, types, is_signed))
                        .collect::<Result<_>>()?,
                )
            }
            ("dot", &[left, right])
                if self.type_of(left) == self.type_of(right) && self.element_of(left)?.ty.is_float() =>
            {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                let first = self.b.rounded(Alu::Mul, left[0].ty(), &[left[0], right[0]]);
                Some(vec![
                    left.iter()
                        .zip(&right)
                        .skip(1)
                        .fold(first, |sum, (&a, &b)| self.b.rounded(Alu::Mad, sum.ty(), &[a, b, sum])),
                ])
            }
            ("any" | "all", &[value]) if !self.element_of(value)?.ty.is_float() => {
                let (parts, alu) = (self.operand(value)?, if name == "any" { Alu::Or } else { Alu::And });
                let bits =
                    parts[1..].iter().fold(parts[0], |bits, &part| self.b.alu(alu, part.ty(), &[bits, part]));
                let flag = self.b.compare(Relation::Lt, bits, Src::Imm(0, bits.ty()));
                Some(vec![self.b.boolean(flag)])
            }
            ("select", &[otherwise, then, condition])
                if self.type_of(otherwise) == self.type_of(then)
                    && !self.element_of(condition)?.ty.is_float() =>
            {
                let (otherwise, then, conditions) =
                    (self.operand(otherwise)?, self.operand(then)?, self.operand(condition)?);
                // A vector selects by the highest bits.
                let relation = if conditions.len() == 1 { Relation::Ne } else { Relation::Lt };
                let choose = |((otherwise, then), condition): ((Src, Src), Src)| {
                    let flag = self.b.compare(relation, condition, Src::Imm(0, condition.ty()));
                    self.b.select(flag, then, otherwise)
                };
                Some(otherwise.into_iter().zip(then).zip(conditions).map(choose).collect())
            }
            _ => self.elementwise(inst, name, is_signed, args)?,
        })
    }

    /// A function of each element. A scalar among vectors stands for all elements.
    fn elementwise(
        &mut self,
        inst: InstId,
        name: &str,
        is_signed: bool,
        args: &[Value],
    ) -> Result<Option<Parts>> {
        let (module, ty) = (self.cx.module, self.body[inst].ty);
        let types: Option<Vec<_>> = args.iter().map(|&arg| self.element_of(arg).ok()).collect();
        let (Some(&[scalar, ref rest @ ..]), Ok(wanted)) = (types.as_deref(), element(module, ty)) else {
            return Ok(None);
        };
        if rest.iter().any(|other| *other != scalar) {
            return Ok(None);
        }
        let (args, count) = (
            args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>>>()?,
            scalars(module, ty)?.len(),
        );
        // Without `afn` or `!fpmath`, clang's `-cl-fp32-correctly-rounded-divide-sqrt` may have asked for the exact
        // root.
        let may_be_rough =
            self.body[inst].flags.contains(Flags::AFN) || name == "sqrt" && self.tolerance(inst) >= 3.0;
        let native = ["sqrt", "log", "log2", "log10"].contains(&name).then(|| format!("native_{name}"));
        let float_name = native.as_deref().filter(|_| may_be_rough).unwrap_or(name);
        let each = |index: usize| {
            let srcs: Parts = args.iter().map(|parts| parts[index % parts.len()]).collect();
            let result = match scalar.ty.is_float() {
                true => self.b.float_function(float_name, &srcs)?,
                false => self.b.integer_function(name, is_signed, scalar.bits, &srcs),
            };
            // A test gives 1 for a scalar, and all bits for an element of a vector.
            Ok(result.map(|result| match name {
                _ if name.starts_with("is") || name == "signbit" => {
                    self.b.resize(result, 1, wanted.bits, count > 1)
                }
                "cmp" => self.b.resize(result, 32, wanted.bits, true),
                _ => result,
            }))
        };
        (0..count).map(each).collect()
    }
}
