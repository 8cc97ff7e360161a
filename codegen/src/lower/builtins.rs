//! Calls to declarations: tells them apart by name, and has the work-item functions and the intrinsics on memory.

use attrium_attributes::uniformity::source_name;
use attrium_ir::{AttrKind, BinaryOp, Flags, GlobalId, InstId, MdKind, Value};

use super::library::of_intrinsic;
use super::subgroup::is_dpas;
use super::values::{Scalar, element, scalars};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Class, Fixed, LANES, Relation, Shape, Src, Ty};

/// The intrinsics that need no code, by the second part of their name.
const HINTS: [&str; 7] = ["lifetime", "assume", "dbg", "donothing", "prefetch", "var", "sideeffect"];

/// Whether the first of these mangled parameters is a signed integer, a vector of such or a pointer to one.
fn is_signed(mut parameters: &str) -> bool {
    loop {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let qualified = parameters
            .strip_prefix('U')
            .and_then(|rest| rest.get(digits(rest) + rest[..digits(rest)].parse::<usize>().ok()?..));
        let element = parameters.strip_prefix("Dv").and_then(|rest| rest.get(digits(rest) + 1..));
        match parameters.strip_prefix(['P', 'V', 'K']).or(qualified).or(element) {
            Some(rest) => parameters = rest,
            None => return !parameters.starts_with(['h', 't', 'j', 'm', 'y', 'b']),
        }
    }
}

impl Builder {
    /// One of vISA's own variables, as a dword.
    pub(super) fn predefined(&mut self, name: &'static str) -> Src {
        let variable = self.fixed(Fixed::Predefined(name), Shape::scalar(Class::Uniform, Ty::Ud));
        self.alu(Alu::Mov, Ty::D, &[variable])
    }

    fn words(&mut self, fixed: Fixed) -> Src {
        let words = self.fixed(fixed, Shape::scalar(Class::Varying, Ty::Uw));
        self.alu(Alu::Mov, Ty::D, &[words])
    }

    pub(super) fn lane(&mut self) -> Src {
        self.words(Fixed::Lane)
    }

    fn extent(&mut self, fixed: Fixed, dimension: usize) -> Src {
        let first = self.fixed(fixed, Shape { class: Class::Uniform, ty: Ty::D, components: 3 });
        self.components(first, Ty::D, 3)[dimension]
    }

    /// A work-item function of one dimension, as a dword.
    fn in_dimension(&mut self, name: &str, dimension: usize) -> Option<Src> {
        let size = self.extent(Fixed::LocalSize, dimension);
        Some(match name {
            "local_id" => self.words(Fixed::LocalId(dimension)),
            "group_id" => self.predefined(["%group_id_x", "%group_id_y", "%group_id_z"][dimension]),
            "local_size" | "enqueued_local_size" => size,
            "num_groups" => self.extent(Fixed::GroupCount, dimension),
            "global_offset" => self.extent(Fixed::GlobalOffset, dimension),
            "global_size" => {
                let groups = self.extent(Fixed::GroupCount, dimension);
                self.multiply(groups, size)
            }
            "global_id" => {
                let [group, offset, local] =
                    ["group_id", "global_offset", "local_id"].map(|part| self.in_dimension(part, dimension));
                let start = self.multiply(group?, size);
                self.alu(Alu::Add3, Ty::D, &[local?, start, offset?])
            }
            _ => return None,
        })
    }

    /// A work-item function without arguments, as a dword.
    fn overall(&mut self, name: &str) -> Option<Src> {
        let lanes = Src::int(LANES.into(), Ty::D);
        let group_size = (0..3).fold(Src::Imm(1, Ty::D), |product, dimension| {
            let size = self.extent(Fixed::LocalSize, dimension);
            self.multiply(product, size)
        });
        Some(match name {
            "work_dim" => self.fixed(Fixed::WorkDim, Shape::scalar(Class::Uniform, Ty::D)),
            "sub_group_local_id" => self.lane(),
            "max_sub_group_size" => lanes,
            "sub_group_id" => {
                let header = self.fixed(
                    Fixed::Predefined("%r0"),
                    Shape { class: Class::Uniform, ty: Ty::Ud, components: 8 },
                );
                self.alu(Alu::And, Ty::D, &[self.components(header, Ty::Ud, 3)[2], Src::Imm(0xff, Ty::Ud)])
            }
            "sub_group_size" => {
                let index = self.overall("sub_group_id")?;
                let before = self.multiply(index, lanes);
                let rest = self.subtract(group_size, before);
                self.alu(Alu::Min, Ty::D, &[rest, lanes])
            }
            "num_sub_groups" | "enqueued_num_sub_groups" => {
                let rounded = self.add(group_size, Src::int((LANES - 1).into(), Ty::D));
                self.binary(BinaryOp::LShr, 32, rounded, Src::int(LANES.ilog2().into(), Ty::D))
            }
            "local_linear_id" | "global_linear_id" => {
                let scope = name.strip_suffix("linear_id")?;
                let mut linear = Src::Imm(0, Ty::D);
                for dimension in (0..3).rev() {
                    let [size, mut id] = [
                        self.in_dimension(&format!("{scope}size"), dimension)?,
                        self.in_dimension(&format!("{scope}id"), dimension)?,
                    ];
                    if let Some(offset) = self.in_dimension(&format!("{scope}offset"), dimension) {
                        id = self.subtract(id, offset);
                    }
                    let scaled = self.multiply(linear, size);
                    linear = self.add(scaled, id);
                }
                linear
            }
            _ => return None,
        })
    }
}

impl Lowering<'_, '_> {
    pub(super) fn builtin(&mut self, inst: InstId, callee: GlobalId, args: &[Value]) -> Result<Parts> {
        let (name, parameters) = source_name(self.cx.module.name(callee));
        let (is_signed, ty) = (is_signed(parameters), self.body[inst].ty);
        let lowered = if is_dpas(name) {
            self.dpas(name, args)?
        } else if let Some(name) = name.strip_prefix("llvm.") {
            self.intrinsic(inst, name, args)?
        } else if self.synchronise(name, args) {
            Some(Vec::new())
        } else if let Some(name) = name.trim_start_matches("intel_").strip_prefix("sub_group_") {
            self.subgroup(name, is_signed, args, ty)?
        } else if let Some(name) = name.strip_prefix("get_") {
            self.work_item(inst, name, args)?
        } else if let Some(name) = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_")) {
            self.atomic_builtin(name, is_signed, args, ty)?
        } else {
            self.library(inst, name, is_signed, args)?
        };
        lowered.map_or_else(
            || {
                unsupported(format_args!(
                    "a call to `{:.200}`, which has no body and is no known built-in",
                    name.escape_debug().to_string()
                ))
            },
            Ok,
        )
    }

    fn work_item(&mut self, inst: InstId, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let id = match *args {
            [] => self.b.overall(name),
            [dimension] => {
                let dimension = self.integer_as(dimension, Ty::Ud)?;
                let beyond = Src::Imm((name.ends_with("size") || name == "num_groups").into(), Ty::D);
                let all: Option<Parts> =
                    (0..3).map(|dimension| self.b.in_dimension(name, dimension)).collect();
                all.map(|all| self.b.pick(&all, dimension, beyond))
            }
            _ => None,
        };
        let bits = element(self.cx.module, self.body[inst].ty)?.bits;
        Ok(id.map(|id| vec![self.b.resize(id, 32, bits, false)]))
    }

    fn intrinsic(&mut self, inst: InstId, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let mut words = name.split('.');
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        Ok(match (first, args) {
            _ if HINTS.contains(&first) || name.starts_with("experimental.noalias.") => Some(Vec::new()),
            ("expect" | "annotation" | "ptr", &[value, ..]) => Some(self.operand(value)?),
            ("memcpy" | "memmove" | "memset", &[target, source, length, _]) => {
                let pools = &self.cx.module.pools;
                let attributes = self.body.call(inst).map(|call| pools.attr_list(call.info.attributes));
                let align = |position| {
                    attributes
                        .and_then(|list| pools.attr_set(list.param(position)).int(AttrKind::Alignment))
                        .unwrap_or(1)
                };
                let (target, length) = (self.pointer(target, align(0))?, self.integer_as(length, Ty::Uq)?);
                let source = if first == "memset" {
                    Err(self.integer(source)?)
                } else {
                    Ok(self.pointer(source, align(1))?)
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
                let is_rough = self.body.attachment(inst, MdKind::FPMATH).is_some()
                    || self.body[inst].flags.contains(Flags::AFN);
                let (name, is_signed) =
                    if stem == "sqrt" && is_rough { (stem, true) } else { of_intrinsic(stem) };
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
        let is_half = name.contains("_half");
        Ok(match (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), args) {
            ("vload" | "vload_half", &[index, base]) => {
                let (count, wanted) = (scalars(module, ty)?.len(), element(module, ty)?.ty);
                let stored = if is_half { Ty::Hf } else { wanted };
                let pointer = self.vector_at(base, index, count, stored.bytes())?;
                let parts = self.b.load_run(pointer, stored, count)?;
                Some(
                    parts
                        .into_iter()
                        .map(|part| if is_half { self.b.alu(Alu::Mov, wanted, &[part]) } else { part })
                        .collect(),
                )
            }
            ("vstore" | "vstore_half", &[value, index, base]) => {
                let (from, mut parts) = (self.element_of(value)?, self.operand(value)?);
                let half = Scalar { ty: Ty::Hf, bits: 16 };
                parts
                    .iter_mut()
                    .filter(|_| is_half)
                    .for_each(|part| *part = self.b.convert(*part, from, half, [true; 2]));
                let pointer = self.vector_at(base, index, parts.len(), parts[0].ty().bytes())?;
                self.b.store_run(pointer, &parts)?;
                Some(Vec::new())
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
                let first = self.b.alu(Alu::Mul, left[0].ty(), &[left[0], right[0]]);
                Some(vec![
                    left.iter()
                        .zip(&right)
                        .skip(1)
                        .fold(first, |sum, (&a, &b)| self.b.alu(Alu::Mad, sum.ty(), &[a, b, sum])),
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
        let each = |index: usize| {
            let srcs: Parts = args.iter().map(|parts| parts[index % parts.len()]).collect();
            let result = match scalar.ty.is_float() {
                true => self.b.float_function(name, &srcs)?,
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
